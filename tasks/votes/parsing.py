"""Read an answer, which may be a whole paragraph, as the class that it names."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.io.text import TEXT, as_names, as_text, positions
from tasks.methods.texts.copies import UNSPACED

ABSTAINS, UNREAD = -1, -2
NEGATIONS = ("not", "non", "no", "never", "neither", "nor", "isn t", "rather than")
HEDGES = "(?:(?:a|an|very|really|clearly|necessarily|be) )*"
VERDICT = "(?:answer|label|verdict|conclusion|classification)(?: is)?"


def read_answers(
    cells: pa.ChunkedArray, classes: Sequence[str], missing: Sequence[str]
) -> np.ndarray:
    """Each cell's index among the classes, or ABSTAINS, or UNREAD if it names none.

    The words in `missing`, and -1, are abstentions unless a class is called that.
    """
    coded = as_text(cells).combine_chunks().dictionary_encode()
    answers = pa.chunked_array([coded.dictionary], TEXT)
    names = as_names(answers, missing=[])
    label = positions(names, pa.chunked_array([classes], TEXT))
    silent = (
        pc.is_in(names, pa.array([*missing, "-1"], TEXT)).to_numpy() | names.is_null().to_numpy()
    )
    if len(prose := np.flatnonzero((label < 0) & ~silent)):
        label[prose] = _named_in(answers.take(prose), classes)
    return np.append(label, ABSTAINS)[coded.indices.fill_null(-1).to_numpy()]


def _named_in(answers: pa.ChunkedArray, classes: Sequence[str]) -> np.ndarray:
    given = pa.chunked_array([classes], TEXT)
    plain = _plain(given).to_pylist()
    # Classes such as C++ and C# differ only in punctuation, so prose can't name them.
    uses = Counter(plain)
    known = pa.chunked_array([[name if uses[name] == 1 else None for name in plain]], TEXT)
    names = sorted((name.strip() for name in uses if uses[name] == 1 and name.strip()), key=len)
    # What a model thinks aloud is not its answer.
    answers = pc.replace_substring_regex(answers, r"(?s)<think>.*?(</think>|$)", " ")
    label = positions(_lower(answers), _lower(given))
    if not names:
        return np.where(label < 0, UNREAD, label)

    text, any_name = _without_denials(_plain(answers), names), "|".join(reversed(names))
    # A lone letter or a number is too common in prose to count wherever it stands.
    words = "|".join(name for name in reversed(names) if _is_a_word(name)) or "$^"
    patterns = (
        f"^ (?P<name>{any_name}) $",
        f"(?s).* final {VERDICT} (?P<name>{any_name}) ",
        f"^ (?P<name>{words}) ",
        f"(?s).* {VERDICT} (?P<name>{any_name}) ",
    )
    for pattern in patterns:
        label = _filled(label, text, pattern, known)
    # A name such as card_arrival, spelt so, is no quotation of the row's own words.
    if joined := [name for name in classes if "_" in name and name.replace("_", "").isalnum()]:
        spelt = "|".join(sorted(map(str.lower, joined), key=len, reverse=True))
        bare = pc.replace_substring(_lower(answers), "\\_", "_")
        label = _filled(label, bare, rf"\b(?P<name>{spelt})\b", known)
    label = _filled(label, text, f" (?P<name>{words}) ", known)
    return np.where(label < 0, UNREAD, label)


def _filled(
    label: np.ndarray, text: pa.ChunkedArray, pattern: str, known: pa.ChunkedArray
) -> np.ndarray:
    """`label`, with the class that the pattern finds wherever there was none."""
    if len(still_open := np.flatnonzero(label < 0)):
        names = pc.struct_field(pc.extract_regex(text.take(still_open), pattern), "name")
        label[still_open] = positions(_plain(names.fill_null("?")), known)
    return label


def _without_denials(text: pa.ChunkedArray, names: list[str]) -> pa.ChunkedArray:
    """ "Not positive" does not name the class positive, unless a class is called just that."""
    for negation in (word for word in NEGATIONS if word not in names):
        denied = [name for name in reversed(names) if f"{negation} {name}" not in names]
        pattern = f" {negation} {HEDGES}(?:{'|'.join(denied)})(?: or (?:{'|'.join(denied)}))* "
        text = pc.replace_substring_regex(text, pattern, " - ")
    return text


def _is_a_word(name: str) -> bool:
    return not name.isdigit() and (len(name) > 1 or not name.isascii())


def _lower(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(pc.utf8_lower(text))


def _plain(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Lower case words, with one space between them and at each end."""
    spaced = pc.replace_substring_regex(pc.utf8_lower(text), f"([{UNSPACED}])", r" \1 ")
    space = pa.scalar(" ", TEXT)
    padded = pc.binary_join_element_wise(space, spaced, space, pa.scalar("", TEXT))
    return pc.replace_substring_regex(padded, r"[^\pL\pN\pM]+", " ")
