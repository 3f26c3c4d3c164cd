"""Charts of how cutoffs follow the scores' mean and spread. A point is a model."""

import numpy as np
import pandas as pd

from tasks.labels.regression import Regression
from tasks.report.drawing import BLUE, GREEN, GREY, ORANGE, Charts
from tasks.summary import CurveFit
from tasks.words import printable


def draw(charts: Charts, cutoffs: pd.DataFrame, regression: Regression) -> None:
    """Of several classes, the first is drawn."""
    if not regression.summary.classes:
        return
    name = next(iter(regression.summary.classes))
    chosen = cutoffs.usable & (cutoffs["class"] == name if "class" in cutoffs else True)
    of_class = f" ({printable(name, 8)})" if "class" in cutoffs else ""
    fitted, moved = cutoffs[chosen], regression.table.to_pandas()[chosen]
    cutoff, mean, std = fitted.cutoff, fitted["mean"], fitted["std"]
    statistics = pd.DataFrame(
        {
            "cutoff": cutoff,
            "mean": mean,
            "std": std,
            "mean + std": mean + std,
            "mean - std": mean - std,
            "cutoff - std": cutoff - std,
        }
    )
    correlation = statistics.corr()
    pairs = [("mean", "cutoff"), ("mean + std", "cutoff"), ("mean - std", "cutoff - std")]
    for place, (x, y) in enumerate(pairs):
        r = "" if np.isnan(correlation[x][y]) else f", r = {correlation[x][y]:.2f}"
        with charts.chart(
            f"regression-{place}", f"{y.capitalize()} against {x}{of_class}{r}", x, y
        ) as axes:
            axes.plot(statistics[x], statistics[y], "o", ms=4, color=BLUE)
            if y != "cutoff" and (curves := regression.lines[name]):
                for method, curve in curves.items():
                    axes.plot(*curve, color=ORANGE if method == "xgboost" else GREEN, label=method)
                axes.legend(loc="upper left")
    if len(fitted) > 2:
        _heatmap(charts, correlation)
    moves = {"Means": (mean, moved.unlabelled_mean), "Cutoffs": (cutoff, moved.cutoff)}
    for what, (before, after) in moves.items():
        title = f"{what}: labelled against unlabelled{of_class}"
        with charts.chart(f"regression-{what.lower()}", title, "labelled", "unlabelled") as axes:
            axes.plot(before, after, "o", ms=4, color=BLUE)
            axes.axline((before.mean(), before.mean()), slope=1, color=GREY, lw=0.8, ls="--")
    if fits := regression.summary.classes[name].fits:
        _errors(charts, fits)


def _heatmap(charts: Charts, correlation: pd.DataFrame) -> None:
    with charts.chart("regression-heatmap", "Correlations across models", left=1.0) as axes:
        axes.imshow(correlation, cmap="RdBu", vmin=-1, vmax=1, aspect="auto", interpolation="none")
        places = range(len(correlation))
        axes.set_xticks(places, [name.replace(" ", "\n", 1) for name in correlation], size=8)
        axes.set_yticks(places, list(correlation), size=8)
        for (row, column), r in np.ndenumerate(correlation.to_numpy()):
            text, colour = "–" if np.isnan(r) else f"{r:.2f}", "white" if abs(r) > 0.6 else "black"
            axes.text(column, row, text, ha="center", va="center", size=8, color=colour)


def _errors(charts: Charts, fits: dict[str, CurveFit]) -> None:
    with charts.chart(
        "regression-errors", "Fit beside held-out error", "", "mean error of the cutoff"
    ) as axes:
        places = np.arange(len(fits))
        seen = [(fit.fit_mae, fit.fit_r2) for fit in fits.values()]
        unseen = [(fit.held_out_mae, fit.held_out_r2) for fit in fits.values()]
        for shift, pairs, colour, label in (
            (-0.2, seen, BLUE, "models it saw"),
            (0.2, unseen, ORANGE, "models left out"),
        ):
            errors, r2 = zip(*pairs, strict=True)
            bars = axes.bar(places + shift, errors, 0.4, color=colour, label=label)
            axes.bar_label(
                bars, ["" if value is None else f"R² {value:.2f}" for value in r2], size=8
            )
        axes.set_xticks(places, list(fits))
        axes.margins(y=0.35)
        axes.legend(loc="upper left", ncols=2)
