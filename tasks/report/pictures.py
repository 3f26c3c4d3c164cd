"""The images that a report shows: copies, suspects, and the least sure labels."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from pydantic import BaseModel

from tasks.dataset.rows import Rows
from tasks.duplicates.result import Duplicates
from tasks.engine.results import Result
from tasks.engine.tables import File
from tasks.images.previews import preview
from tasks.images.scanning import Images
from tasks.io.text import positions
from tasks.report.charts import Drawn
from tasks.targets.one_class.publishing import Labels
from tasks.targets.one_class.suspects import Suspects
from tasks.words import percent

SIDE = 160
CLUSTERS, IN_A_CLUSTER, SINGLES = 4, 6, 12


class Picture(BaseModel):
    image: File
    name: str
    caption: str


class Gallery(BaseModel):
    # The report's section that shows it.
    section: str
    title: str
    strips: list[list[Picture]]


class Galleries(Result):
    stage = Drawn.stage
    galleries: list[Gallery]


def draw_pictures(
    rows: Rows,
    images: Images,
    duplicates: Duplicates,
    labels: Labels | None,
    suspects: Suspects | None,
) -> Galleries:
    ids, files = rows.table.id, images.table.file

    def strip(chosen: Iterable[int], captions: Iterable[str]) -> list[Picture]:
        return [
            Picture(image=File(content, ".jpg"), name=ids[int(row)].as_py(), caption=caption)
            for row, caption in zip(chosen, captions, strict=True)
            if (content := preview(files[int(row)].as_py(), SIDE))
        ]

    galleries = [
        Gallery(
            section="duplicates", title=title, strips=[strip(c.row, c.caption) for c in members]
        )
        for title, members in _clusters(rows, duplicates).items()
    ]
    if labels:
        table = labels.table.to_pandas().dropna(subset="label")
        p = table[[f"p_{name}" for name in rows.classes]].to_numpy()
        p_label = p[np.arange(len(p)), pd.Index(rows.classes).get_indexer(table.label)]
        least = table.assign(p=p_label).sort_values(["p", "id"])[:SINGLES]
        captions = (f"{row.label}, {percent(row.p, 0)}" for row in least.itertuples())
        shown = strip(least.index + rows.counts.labelled, captions)
        galleries.append(Gallery(section="labels", title="The least sure labels", strips=[shown]))
    if suspects:
        first = suspects.table.to_arrow()[:SINGLES]
        captions = (f"{row['label']}, or {row['likely_label']}?" for row in first.to_pylist())
        shown = strip(positions(first["id"], ids), captions)
        title = "Labelled images that are most likely mislabelled"
        galleries.append(Gallery(section="labels", title=title, strips=[shown]))
    return Galleries(galleries=[gallery for gallery in galleries if any(gallery.strips)])


def _clusters(rows: Rows, duplicates: Duplicates) -> dict[str, list[pd.DataFrame]]:
    members = duplicates.table.to_pandas().sort_values("id")
    labelled = members.row < rows.counts.labelled
    members["label"] = np.array([*rows.classes, ""])[rows.table.label[members.row]]
    members["split"] = np.where(labelled, "", "unlabelled")
    if "split" in rows.copies[rows.paths["labelled"]].columns:
        split = rows.own_table("labelled").column("split").to_pandas().fillna("").astype(str)
        members.loc[labelled, "split"] = split.to_numpy()[members.row[labelled]]
    members["caption"] = (members.split + " " + members.label).str.strip()
    # A cluster's first few rows should show how its rows differ.
    members = members.assign(turn=members.groupby(["cluster", "caption"]).cumcount())
    sizes = members.cluster.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    splits = members[labelled].groupby("cluster").split.nunique()
    kinds = {
        "The largest clusters": sizes.index,
        "Copies that cross your split": splits.index[splits > 1],
        "Copies whose labels differ": members.cluster[members.labels_differ].unique(),
    }
    return {
        title: [
            members[members.cluster == cluster].sort_values("turn", kind="stable")[:IN_A_CLUSTER]
            for cluster in clusters[:CLUSTERS]
        ]
        for title, clusters in kinds.items()
    }
