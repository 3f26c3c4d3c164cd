"""Charts of the folds."""

import numpy as np
import pandas as pd
from matplotlib import colormaps, colors
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tasks.report.drawing import BLUE, COLOURS, GREY, ORANGE, WIDTH, Charts
from tasks.summary import FoldSummary
from tasks.words import printable

QUANTITIES = {
    "rows": "Rows",
    "objects": "Objects",
    "objects_per_frame": "Objects a frame",
    "rarest_class": "Rows of the rarest class",
}
MOST_LANES = 500
TIME_STEPS = 900


def totals(charts: Charts, table: pd.DataFrame) -> None:
    methods = [m for m in ("this run", "round-robin", "group-k-fold") if m in set(table.method)]
    for column in (name for name in QUANTITIES if name in table):
        with charts.chart(f"folds-{column}", f"{QUANTITIES[column]} in each fold", "fold") as axes:
            width = 0.8 / len(methods)
            for place, method in enumerate(methods):
                rows = table[table.method == method]
                left = rows.fold - 0.4 + place * width
                axes.bar(
                    left, rows[column], width, align="edge", color=COLOURS[place], label=method
                )
            axes.axhline(
                table[column][table.method == "this run"].mean(), color=GREY, lw=0.8, ls="--"
            )
            axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
            axes.margins(x=0.02, y=0.2)
            axes.legend(ncols=3, loc="upper left", columnspacing=1, handlelength=1)


def counts(charts: Charts, table: pd.DataFrame, folds: FoldSummary) -> None:
    with charts.chart("folds-counts", "Imbalance by number of folds", "folds") as axes:
        axes.plot(table["count"], table.imbalance, "o-", color=BLUE, label="balanced")
        axes.plot(folds.count, folds.imbalance, "D", color=ORANGE, label="this run")
        if folds.method != "time":
            axes.plot(folds.count, folds.floor, "_", ms=16, color="black", label="floor")
        axes.set_ylim(0, max(1.2 * axes.get_ylim()[1], 0.001))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
        axes.legend(ncols=3, loc="upper left", columnspacing=1)


def timeline(charts: Charts, frames: pd.DataFrame, count: int) -> None:
    """Drawn as a picture, so that its size doesn't grow with the number of frames."""
    # Sequences that count their frames afresh can't share their video's lane.
    overlap = frames.drop_duplicates(["sequence", "frame"]).duplicated(["video", "frame"]).any()
    lane = pd.factorize(
        frames.sequence
        if overlap
        else frames.groupby("video", observed=True).sequence.transform("min"),
        sort=True,
    )[0]
    lanes = min(lane.max() + 1, MOST_LANES)
    title = "Sub-sequences by fold" + (f" (first {lanes} videos)" if lane.max() >= lanes else "")
    frames = frames.assign(lane=lane)[lane < lanes].sort_values(["lane", "frame"])
    time = (frames.frame - frames.groupby("lane").frame.transform("min")).to_numpy()
    length = time.max() + 1
    steps = min(TIME_STEPS, length)
    step = (time / length * steps).astype(int)

    palette = colors.to_rgba_array(COLOURS)[:count]
    if count > len(COLOURS):
        palette = colormaps["viridis"](np.linspace(0, 1, count))
    image = np.ones((lanes, 4, steps, 4))  # Each lane is three stripes and a gap.
    lane, fold, annotated = (
        frames.lane.to_numpy(),
        frames.fold.to_numpy(),
        frames.objects.to_numpy() > 0,
    )
    image[lane, :3, step] = (0.65 + 0.35 * palette[fold])[:, None]
    image[lane[annotated], :3, step[annotated]] = palette[fold[annotated]][:, None]
    starts = (np.diff(frames.unit, prepend=-1) != 0) & (step > 0)
    image[lane[starts], 0, step[starts]] = (0, 0, 0, 1)

    size = 3 * WIDTH, 1.5 + min(0.3 * lanes, 4 + 0.04 * lanes)
    x = "frames from the start (strong colour: objects; pale: background; tick: a new unit)"
    with charts.chart("timeline-folds", title, x, size=size, left=1.2) as axes:
        extent = 0, length, lanes - 0.375, -0.375
        axes.imshow(image.reshape(-1, steps, 4), aspect="auto", interpolation="none", extent=extent)
        named = frames.groupby("lane").video.first()[:: int(np.ceil(lanes * 0.2 / (size[1] - 1)))]
        axes.set_yticks(named.index, [printable(name, 14) for name in named])
        keys = [
            Patch(color=palette[k], label=f"fold {k}") for k in range(0, count, -(-count // 10))
        ]
        axes.legend(
            handles=keys,
            ncols=10,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            handlelength=1,
            columnspacing=0.8,
            borderaxespad=0,
        )
