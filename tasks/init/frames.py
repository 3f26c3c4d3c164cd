"""Are a detection set's images frames of videos? Its columns or its file names may tell."""

import math
import re

import pandas as pd

from tasks.dataset.naming import with_name_columns
from tasks.init.box_sets import BoxData
from tasks.init.columns import LEAST_GROUPS, LEAST_SITES
from tasks.init.guesses import Draft
from tasks.init.survey import Table
from tasks.init.video import video_settings
from tasks.problems import counted

# The first is Roboflow's, and the last but one CVAT's.
PATTERNS = {
    r"_(mp4|mov|avi|mkv|webm)-\d+_": "{{video}}_{}-{{frame}}_*",
    r"/(img1)/\d+\.": "{{video}}/{}/{{frame}}",
    r"/(frame[_-]?)\d+[._][^/]*$": "{{video}}/{}{{frame}}*",
    r".([_-]frame[_-]?)\d+[._][^/]*$": "{{video}}{}{{frame}}*",
    r"^frame([_-])\d+[._][^/]*$": "{{video}}{}{{frame}}*",
    r"(?:video|clip|seq)[^/]*([/_-])\d+\.\w+$": "{{video}}{}{{frame}}",
}
# Enough blocks for five folds to be balanced.
BLOCKS, EMBARGO = 15, 30


def guess_frames(draft: Draft, labelled: BoxData, taken: set[str | None], has_new: bool) -> bool:
    table, pattern = labelled.table, None
    video = video_settings(table, taken - {*(labelled.data.boxes or [])})
    if not video and labelled.data.id and (pattern := _name_pattern(table, labelled.data.id)):
        table = Table(table.name, with_name_columns(table.sheet, labelled.data.id, pattern, False))
        video = {"keys": ["video"], "frame": "frame"} if table.distinct("video") else {}
    if not video:
        return False
    if pattern:
        draft.set("data.name_pattern", pattern, "the file names hold a video and a frame")
    key, frame = video["keys"][0], table.sheet.numbers(video["frame"])
    # Estimates for new videos need whole videos held out, even at some cost in balance.
    if table.distinct(key) >= (LEAST_SITES if has_new else LEAST_GROUPS) or pd.isna(frame).any():
        draft.set("data.groups", [key], f"each of {table.distinct(key):,} videos stays in one fold")
        return True
    few = f"{counted(table.distinct(key), 'video')}, too few to keep whole, so cut into stretches"
    draft.set("sequences.keys", video["keys"], few)
    draft.set("sequences.frame", video["frame"], "the frame's number")
    if labelled.data.boxes and video.get("objects") == labelled.data.boxes[0]:
        draft.set("sequences.objects", video["objects"], "each frame's objects")
    frames = pd.DataFrame({"video": table.sheet.names(key).to_pandas(), "frame": frame})
    # Where most frames have objects, there are no quiet spells to cut in.
    if len({*labelled.annotations.boxes.image}) > len(frames) / 2:
        steps = frames.drop_duplicates().sort_values("frame").groupby("video").frame.diff()
        step = int(steps.median()) if steps.notna().any() else 1
        block = max(math.ceil(steps.sum() / BLOCKS), 4 * step)
        near = max(min(EMBARGO, block // 4), step)
        draft.set("sequences.block", block, "longer stretches are cut into blocks of this length")
        draft.set("sequences.gap", near, "objects this few frames apart may be the same")
        draft.set("sequences.embargo", near, "no training so near to validation; more is safer")
    return True


def _name_pattern(table: Table, id_column: str) -> str | None:
    if table.sheet.find("video") or table.sheet.find("frame"):
        return None
    ids = table.sheet.text(id_column).to_pandas().fillna("")
    # The folders of a split say nothing of videos.
    names = ids.str.replace(
        r"^(.*/)?(images|labels|annotations)/((train|val\w*|test)/)?", "", regex=True, flags=re.I
    )
    for sign, pattern in PATTERNS.items():
        spelt = names.str.extract(sign, re.IGNORECASE)[0].value_counts()
        if len(spelt) and spelt.iloc[0] >= len(ids) / 4:
            return pattern.format(spelt.index[0])
    return None
