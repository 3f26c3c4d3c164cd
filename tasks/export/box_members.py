"""Which images and boxes each fold of a finished run trains and validates on."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from tasks.dataset.boxes import PLACE, BoxClasses, BoxImages, BoxTable
from tasks.export.members import fold_members
from tasks.export.target import FinishedRun
from tasks.labels.box_tables import BoxesByFoldTable, PseudoBoxTable
from tasks.problems import SettingsError

BOX_COLUMNS = ["id", "label", *PLACE, "crowd", "polygon"]


@dataclass(frozen=True)
class Part:
    """A fold's `train` or `val` images, and their boxes. A `crowd` box is one to ignore."""

    ids: list[str]
    pseudo_images: int
    boxes: pd.DataFrame


@dataclass(frozen=True)
class BoxSet:
    run: FinishedRun
    # By id: `width`, `height`, `pixels` and `number`.
    images: pd.DataFrame
    # Each class's number, in their order.
    classes: dict[str, int]
    labelled: pd.DataFrame

    @staticmethod
    def of(run: FinishedRun, format_name: str) -> "BoxSet":
        boxes, images, classes = map(run.read, (BoxTable, BoxImages, BoxClasses))
        if boxes is None or images is None or classes is None:
            raise SettingsError(
                f"--format {format_name} needs boxes, and this run has none. In a table, name "
                "their column in data.boxes. For images in classes, use --format folders."
            )
        numbers = classes.to_pandas().sort_values("number").set_index("label").number.to_dict()
        return BoxSet(
            run, images.to_pandas().set_index("id"), numbers, boxes.to_pandas()[BOX_COLUMNS]
        )

    def folds(self) -> Iterator[dict[str, Part]]:
        """Where each fold has pseudo-boxes of its own, those stand in for the whole run's."""
        by_fold = self.run.read(BoxesByFoldTable)
        table = self.run.read(PseudoBoxTable) if by_fold is None else by_fold
        pseudo = None if table is None else table.to_pandas()
        for fold, parts in enumerate(fold_members(self.run)):
            boxes = self.labelled
            if pseudo is not None:
                own = pseudo if by_fold is None else pseudo[pseudo.fold == fold]
                own = own.assign(crowd=own.status == "ignore", polygon=None)
                boxes = pd.concat([boxes, own[BOX_COLUMNS]], ignore_index=True)
            yield {
                name: Part(
                    rows.id.tolist(),
                    int((rows.source != "labelled").sum()),
                    boxes[boxes.id.isin(rows.id)],
                )
                for name, rows in parts.items()
            }


def fold_line(fold: int, parts: dict[str, Part]) -> str:
    train, val = parts["train"], parts["val"]
    return (
        f"fold-{fold}: {len(train.ids):,} images to train on ({train.pseudo_images:,} newly "
        f"labelled), {len(val.ids):,} to validate on"
    )
