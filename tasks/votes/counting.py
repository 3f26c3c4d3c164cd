"""Gather the voters' answers into ballots, and say how good each voter is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tasks.io.proportion import too_many
from tasks.io.text import as_text
from tasks.methods.voting import Ballots, accuracies
from tasks.problems import DataError, Notice, a_few, counted
from tasks.votes.parsing import ABSTAINS, UNREAD, read_answers

# An unread answer is shown, and counted, by this many of its first characters.
SHOWN_CHARACTERS = 200


@dataclass
class Count:
    """`classes` are those of the gold rows. Answers may also name the `others`."""

    classes: Sequence[str]
    others: Sequence[str]
    missing: Sequence[str]
    # For each batch of answers: their rows, voters and codes, without abstentions.
    parts: list[np.ndarray] = field(default_factory=list)
    unread: Counter[str] = field(default_factory=Counter)

    def add(self, answers: pa.ChunkedArray, row: np.ndarray, voter: np.ndarray | int) -> None:
        code = read_answers(answers, [*self.classes, *self.others], self.missing)
        cast = np.vstack(np.broadcast_arrays(row, voter, code), dtype=np.int32, casting="same_kind")
        self.parts.append(cast[:, code != ABSTAINS])
        starts = pc.utf8_slice_codeunits(
            as_text(answers.filter(code == UNREAD)), 0, SHOWN_CHARACTERS
        )
        texts, times = pc.value_counts(starts).flatten()
        self.unread.update(dict(zip(texts.to_pylist(), times.to_pylist(), strict=True)))

    def close(
        self, names: list[str], truth: np.ndarray, saw_all: bool
    ) -> tuple[Ballots, pd.DataFrame]:
        """The ballots, and a row for each voter, best first. `truth` is -1 off the gold rows."""
        row, voter, code = np.hstack(self.parts)
        if not (code >= 0).any():
            examples = f" They are such as {a_few(self.unread, 3)}." if self.unread else ""
            raise DataError(
                f"No vote names any of the classes {a_few(self.classes, 10)}.{examples}"
            )
        size = len(self.classes)
        answer = np.where(code < 0, size, code.clip(max=size))
        ballots = Ballots(row, voter, answer, len(truth), len(names), size, saw_all)
        voters = pd.DataFrame(
            {
                "voter": names,
                "votes": np.bincount(voter[code >= 0], minlength=len(names)),
                "unread": np.bincount(voter[code < 0], minlength=len(names)),
            }
        )
        voters[["accuracy", "low", "high"]] = accuracies(ballots, truth)
        # By the low end, so that a worker with one lucky vote doesn't come first.
        return ballots, voters.sort_values(["low", "voter"], ascending=[False, True])

    def notices(self, voters: pd.DataFrame) -> list[Notice]:
        if not (unread := int(voters.unread.sum())):
            return []
        total, worst = (
            unread + int(voters.votes.sum()),
            voters.nlargest(3, "unread").query("unread > 0"),
        )
        message = (
            f"{counted(unread, 'answer')} of {total:,} named no class, such as "
            f"{a_few((text for text, _ in self.unread.most_common(3)), 3)}; most came from "
            f"{a_few(worst.voter)}."
        )
        action = (
            "Ask the voters for the class's name alone, or list further classes in data.classes."
        )
        return [
            Notice(
                "unread-votes",
                message,
                action=action,
                severity="medium" if too_many(unread, total) else "low",
            )
        ]


def confusions(
    ballots: Ballots, truth: np.ndarray, names: list[str], classes: Sequence[str]
) -> pd.DataFrame:
    """How often each voter gave each wrong class to a class's gold rows, commonest first."""
    true = truth[ballots.row]
    wrong = (true >= 0) & (ballots.answer != true) & (ballots.answer < ballots.classes)
    spelt = np.array(classes, object)
    mistakes = pd.DataFrame(
        {
            "voter": np.array(names, object)[ballots.voter[wrong]],
            "label": spelt[true[wrong]],
            "vote": spelt[ballots.answer[wrong]],
        }
    )
    counts = mistakes.groupby(list(mistakes)).size().reset_index(name="rows")
    return counts.sort_values("rows", ascending=False, kind="stable")
