"""Which files of a folder hold its rows, in the layouts that Hugging Face's `datasets` writes."""

import json
import posixpath
import re
from dataclasses import dataclass
from typing import Any

from tasks.formats.class_labels import CodeNames, names_in_features, shared_names
from tasks.formats.data_cards import README, read_card
from tasks.formats.folders import folder_above_split, parts_in
from tasks.paths import filesystem, is_image
from tasks.problems import DataError, a_few
from tasks.settings.formats import SHARD

# `save_to_disk` writes these two beside a split's rows, and the third beside its splits' folders.
STATE = "state.json"
INFO = "dataset_info.json"
SPLITS = "dataset_dict.json"
# Older repositories have this one, with the information of each config.
INFOS = "dataset_infos.json"
# No table has one of these endings.
DOCUMENTS = (".md", ".rst", ".pdf", ".py", ".ipynb", ".sh", ".cff", ".bib", ".toml")
# These have no ending, or one that tables have too.
PROSE = re.compile(r"(readme|licen[cs]e)(\.txt)?|notice|citation", re.IGNORECASE)


@dataclass(frozen=True)
class FolderContents:
    # The files that hold rows, relative to the folder.
    parts: list[str]
    # Each part's split, if the data set states it. Otherwise the parts' names may show it.
    splits: list[str] | None
    # The class names that are kept beside the parts.
    code_names: CodeNames


def contents_of(folder: str) -> FolderContents:
    files = parts_in(folder)
    saved = [posixpath.dirname(file) for file in files if posixpath.basename(file) == STATE]
    if saved and any(file.endswith(".arrow") for file in files):
        return _saved_contents(folder, files, saved)
    return _published_contents(folder, files)


def _saved_contents(folder: str, files: list[str], saved: list[str]) -> FolderContents:
    """Only listed files count. The folder may also hold caches, and shards of an earlier save."""
    if SPLITS in files:
        saved = list(map(str, _listed_in(f"{folder}/{SPLITS}", "splits")))
    elif "" in saved:
        saved = [""]
    else:
        _refuse_configs(folder, [folder_above_split(f"{name}/{STATE}") for name in saved])
    parts = []
    splits = []
    names_by_file = []
    for name in saved:
        place = posixpath.join(folder, name).rstrip("/")
        for entry in _listed_in(f"{place}/{STATE}", "_data_files"):
            file_name = entry.get("filename") if isinstance(entry, dict) else entry
            part = posixpath.join(name, str(file_name))
            if part not in files:
                raise DataError(f"{place} lacks {file_name}, which its {STATE} lists.")
            parts.append(part)
            splits.append(posixpath.basename(name))
        names_by_file.append((place, _names_in_info(_document(f"{place}/{INFO}"))))
    return FolderContents(parts, splits, shared_names(names_by_file))


def _published_contents(folder: str, files: list[str]) -> FolderContents:
    card = read_card(folder)
    if len(card.configs) > 1:
        raise DataError(
            f"{folder} holds several configs of a data set: {a_few(card.config_names, 20)}. "
            f"Name the folder or the file of one of them. {README} says where each one is."
        )
    code_names = card.code_names() or _names_in_info(_document(f"{folder}/{INFO}"))
    infos = list(_document(f"{folder}/{INFOS}").values())
    if not code_names and len(infos) == 1:
        code_names = _names_in_info(infos[0])
    parts = _without_documents(folder, files)
    listed = card.files_and_splits(parts)
    if listed:
        return FolderContents([part for part, _ in listed], [s for _, s in listed], code_names)
    has_shards = any(map(SHARD.search, parts))
    if has_shards:
        parts = [part for part in parts if not is_image(part)]
    # Elsewhere, `2023/train.csv` and `2024/train.csv` are parts of one table.
    if card.infos or has_shards:
        _refuse_configs(folder, [folder_above_split(part) for part in parts])
    return FolderContents(parts, None, code_names)


def _without_documents(folder: str, files: list[str]) -> list[str]:
    """A file with the name of a README or a licence stays if it begins as another part does."""
    files = [
        file
        for file in files
        if not file.lower().endswith(DOCUMENTS) and posixpath.basename(file) not in (INFO, INFOS)
    ]
    prose = {file for file in files if PROSE.fullmatch(posixpath.basename(file))}
    other = next((file for file in files if file not in prose), None)
    if not other:
        return files
    return [file for file in files if file not in prose or _begin_alike(folder, file, other)]


def _begin_alike(folder: str, *files: str) -> bool:
    paths = [f"{folder}/{file}" for file in files]
    heads = [filesystem(path).head(path) for path in paths if filesystem(path).isfile(path)]
    return len(heads) > 1 and len({head.partition(b"\n")[0].strip() for head in heads}) == 1


def _refuse_configs(folder: str, places: list[str | None]) -> None:
    """Stops if several folders each hold splits of their own."""
    configs = sorted({place for place in places if place})
    if len(configs) > 1:
        raise DataError(
            f"{folder} holds several configs of a data set: {a_few(configs, 20)}. Name one of "
            f"those folders, such as {folder}/{configs[0]}."
        )


def _names_in_info(info: Any) -> CodeNames:
    return names_in_features(info.get("features") if isinstance(info, dict) else None)


def _listed_in(path: str, key: str) -> list[Any]:
    entries = _document(path).get(key)
    if not isinstance(entries, list):
        raise DataError(f"{path} is missing, or has no list {key!r}. Save the data set again.")
    return entries


def _document(path: str) -> dict[str, Any]:
    """The JSON object in that file. It is empty if there is no such file."""
    files = filesystem(path)
    try:
        content = json.loads(files.cat_file(path)) if files.isfile(path) else {}
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is cut short or damaged ({error}). Save it again.") from None
    return content if isinstance(content, dict) else {}
