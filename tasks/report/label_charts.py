"""Charts of the scores and the labels."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from tasks.report.drawing import BLUE, COLOURS, HEIGHT, ORANGE, WIDTH, Charts
from tasks.summary import DriftSummary, Rules
from tasks.words import printable

NAMED_MODELS = 20
SHOWN_CLASSES = 6


def _log_scale(axes: Any, side: str, form: str) -> None:
    axes.set(**{f"{side}scale": "log"})
    axis = getattr(axes, f"{side}axis")
    axis.set_major_formatter(StrMethodFormatter(form))
    axis.set_minor_formatter(NullFormatter())
    axes.minorticks_off()


def distributions(charts: Charts, histogram: pd.DataFrame, drift: DriftSummary) -> None:
    title = f"The models' mean score (KS distance {drift.ks_distance:.3f})"
    x = f"score for class {printable(drift.class_, 25)}"
    with charts.chart("scores-histogram", title, x, "% of rows") as axes:
        edges = np.append(histogram.low, histogram.high.iloc[-1])
        axes.stairs(
            100 * histogram.labelled, edges, fill=True, color=BLUE, alpha=0.4, label="labelled"
        )
        axes.stairs(100 * histogram.unlabelled, edges, color=ORANGE, lw=1.5, label="unlabelled")
        _log_scale(axes, "y", "{x:g}")
        axes.legend(loc="upper center")


def distances(charts: Charts, drift: pd.DataFrame) -> None:
    worst = drift.groupby("model").ks_distance.max().sort_values()
    shown = worst[-NAMED_MODELS:]
    title = "Labelled against unlabelled"
    if len(shown) < len(worst):
        title += f": top {len(shown)} of {len(worst)}"
    size = WIDTH, max(HEIGHT, 1 + 0.15 * len(shown))
    with charts.chart("scores-distances", title, "KS distance", size=size, left=1.5) as axes:
        axes.barh(range(len(shown)), shown, color=BLUE)
        axes.set_yticks(range(len(shown)), [printable(name, 20) for name in shown.index], size=8)
        axes.margins(y=0.01)


def roc(charts: Charts, curves: list[list[Any]], cutoffs: pd.DataFrame) -> None:
    by_class = list(cutoffs.groupby("class", sort=False)) if "class" in cutoffs else [("", cutoffs)]
    faint = max(0.15, min(0.8, 4 / len(curves)))
    with charts.chart(
        "scores-roc",
        "ROC curves; dots are the cutoffs",
        "false positive rate",
        "true positive rate",
    ) as axes:
        for place, (name, rows) in enumerate(by_class[: len(curves[0])]):
            lines = [np.array(model[place]) for model in curves[:200]]
            axes.add_collection(LineCollection(lines, colors=COLOURS[place], lw=0.8, alpha=faint))
            colour = COLOURS[place] if name else ORANGE
            axes.plot(
                rows.fpr,
                rows.tpr,
                "o",
                ms=4,
                color=colour,
                mec="black",
                mew=0.4,
                label=f"class {printable(name, 20)}",
            )
        axes.set(xlim=(-0.01, 1), ylim=(0, 1.01))
        if "class" in cutoffs:
            axes.legend(loc="lower right")


def votes(charts: Charts, rows: list[int], classes: int) -> None:
    x = "models voting positive" if classes == 2 else "models voting for the row's top class"
    with charts.chart("labels-votes", "Votes on the unlabelled rows", x, "rows") as axes:
        axes.stairs(rows, np.arange(len(rows) + 1) - 0.5, fill=True, color=BLUE)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))


def precision(charts: Charts, curve: pd.DataFrame, rules: Rules) -> None:
    title = "Precision against rows labelled"
    with charts.chart(
        "labels-precision", title, "unlabelled rows given the class", "precision"
    ) as axes:
        for place, name in enumerate(list(rules.vote)[:SHOWN_CLASSES]):
            points = curve[(curve["class"] == name) & (curve.rows > 0)]
            axes.plot(
                points.rows,
                points.precision,
                color=COLOURS[place],
                label=f"class {printable(name, 14)}",
            )
            for found, mark in ((rules.vote[name], "s"), (rules.precision[name], "o")):
                if found.precision is not None:
                    axes.plot(
                        [found.count] * 2, np.array([found.low, found.high]), color="black", lw=0.8
                    )
                    axes.plot(found.count, found.precision, mark, color=COLOURS[place], mec="black")
        for rule, mark in {"vote": "s", "precision": "o"}.items():
            axes.plot([], [], mark, color="white", mec="black", label=f"{rule} rule")
        axes.set(xlim=(max(curve.rows.min(), 1), 1.5 * max(curve.rows.max(), 10)), ylim=(0, 1.04))
        _log_scale(axes, "x", "{x:,.0f}")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="lower left", ncols=2, columnspacing=1)
