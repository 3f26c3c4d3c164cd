"""A COCO, YOLO or Pascal VOC set as a table of images, with their boxes."""

import json
import posixpath
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from tasks import limits
from tasks.engine.results import digest_json
from tasks.io.annotations.coco import CocoFile, list_coco, read_coco
from tasks.io.annotations.found import Annotations
from tasks.io.annotations.voc import list_voc, read_voc
from tasks.io.annotations.yolo import Labelled, YoloSet, list_yolo, read_yolo
from tasks.io.sheet import Sheet
from tasks.io.text import TEXT
from tasks.paths import Source, digest_file, filesystem, is_remote, shown_path, stamps_of
from tasks.problems import DataError
from tasks.settings.data import DataSettings


@dataclass(frozen=True)
class AnnotationSet:
    """Its files are listed before ingestion, whose key then covers all that it reads."""

    path: str
    coco: list[CocoFile]
    yolo: YoloSet | None
    voc: list[Labelled]
    sources: list[Source]
    # Of the label files' content, and of the images' sizes and times.
    digest: str

    @staticmethod
    def at(path: str, data: DataSettings) -> "AnnotationSet":
        kind = data.format if path == data.labelled else "coco"
        coco = list_coco(path, data.encoding, data.unlabelled) if kind == "coco" else []
        yolo = list_yolo(path, data.encoding, data.unlabelled) if kind == "yolo" else None
        voc = list_voc(path, data.encoding) if kind == "voc" else []
        if kind == "coco" and not coco:
            raise DataError(f"{path} holds no COCO file but that of data.unlabelled.")
        entries = yolo.entries if yolo else voc
        images = [entry.image for entry in entries if entry.image]
        images += [image for file in coco for image in file.images.values()]
        labels = [digest_file(entry.label) for entry in entries if entry.label]
        named = [file.path for file in coco] or [path] * filesystem(path).isfile(path)
        digest = digest_json([labels, sorted(stamps_of(images).items())])
        return AnnotationSet(path, coco, yolo, voc, [*map(Source, named)], digest)

    def read(self, data: DataSettings) -> tuple[Sheet, Annotations]:
        if self.coco:
            found = read_coco(self.coco, data.encoding, labelled=self.path == data.labelled)
        else:
            found = (
                read_yolo(self.yolo, data.encoding)
                if self.yolo
                else read_voc(self.voc, data.encoding)
            )
            top = posixpath.dirname(self.path) if self.sources else self.path
            if self.yolo and not is_remote(top):  # As its entries' paths are.
                top = posixpath.normpath(top)
            found.names = [shown_path(name, data.root, top) for name in found.names]
            if len(set(found.names)) < len(found.names):  # They lie outside both folders.
                paths = [
                    str(e.image or e.label) for e in (self.yolo.entries if self.yolo else self.voc)
                ]
                shared = len(posixpath.commonpath(paths)) + 1
                found.names = [posixpath.normpath(path)[shared:] for path in paths]
        keys = dict.fromkeys(key for record in found.records for key in record)
        limits.require_at_most(len(keys), limits.IMAGE_KEYS, f"Keys of the images in {self.path}")
        columns = {str(data.id): pa.array(found.names, TEXT)}
        for key in keys:
            cells = _column([record.get(key) for record in found.records])
            if cells.null_count < len(cells):
                columns[key] = cells
        found.records = []
        return Sheet(self.path, pa.table(columns), data, {name: name for name in columns}), found


def _column(values: list[Any]) -> pa.Array:
    """Plain values of one type keep it, as do lists of them. Anything else becomes text."""
    try:
        cells = pa.array(values)
        if "struct" not in str(cells.type):
            return cells
    except (pa.ArrowException, OverflowError, UnicodeError):
        pass
    texts = (
        v if v is None or (isinstance(v, str) and v.isprintable()) else json.dumps(v)
        for v in values
    )
    return pa.array(texts, TEXT)
