"""Which annotation format a path holds, if any."""

import posixpath
from typing import Literal

from tasks.paths import LITTER, files_under, filesystem, is_split_name, some_files

Format = Literal["coco", "yolo", "voc"]
HEAD = 2**16


def format_of(path: str) -> Format | None:
    name = path.lower()
    if name.endswith((".parquet", ".pq", ".csv")):
        return None
    files = filesystem(path)
    if not files.isdir(path):
        return (
            "coco"
            if name.endswith(".json")
            else "yolo"
            if name.endswith((".yaml", ".yml"))
            else None
        )
    if files.isfile(f"{path}/data.yaml"):
        return "yolo"
    if coco_files(path):
        return "coco"
    heads = (files.head(f"{path}/{name}", HEAD) for name in some_files(path, is_xml))
    return "voc" if any(b"<annotation>" in h or b"<annotation " in h for h in heads) else None


def is_xml(name: str) -> bool:
    steps = name.split("/")
    return name.lower().endswith(".xml") and not any(s[0] == "." or s in LITTER for s in steps)


def coco_files(folder: str) -> list[str]:
    """Those named as Roboflow, CVAT and COCO itself name them, or after a split."""

    def is_coco(name: str) -> bool:
        last = posixpath.basename(name)
        if last.endswith(".coco.json") or last.startswith("instances_"):
            return True
        return is_split_name(last[:-5]) and any(
            key in filesystem(folder).head(f"{folder}/{name}", HEAD)
            for key in (b'"bbox"', b'"file_name"')
        )

    if not any(some_files(folder, lambda name: name.endswith(".json"))):
        return []
    return [name for name in files_under(folder, 2) if name.endswith(".json") and is_coco(name)]
