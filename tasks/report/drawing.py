"""The charts' common look. A chart is an SVG image, so users' text in it can only be text."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tasks.engine.tables import File

logging.getLogger("matplotlib").setLevel(logging.ERROR)

import matplotlib  # noqa: E402
from matplotlib.axes import Axes  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

# Okabe and Ito's palette, which stays distinct with every common kind of colour blindness.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000"]
BLUE, ORANGE, GREEN = COLOURS[:3]
GREY = "#777777"
WIDTH, HEIGHT = 4.1, 3.0
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "labelfold",
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
}


class Charts:
    def __init__(self) -> None:
        self.images: dict[str, File] = {}
        self.titles: dict[str, str] = {}

    @contextmanager
    def chart(
        self,
        name: str,
        title: str,
        x: str = "",
        y: str = "",
        size: tuple[float, float] = (WIDTH, HEIGHT),
        left: float = 0.75,
    ) -> Iterator[Axes]:
        """Sizes are in inches."""
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            # The browser draws the text, with fonts for every script.
            warnings.filterwarnings("ignore", "Glyph")
            (width, height), figure = size, Figure(figsize=size)
            # Fixed margins: measuring the labels would double the drawing time.
            box = left / width, 0.55 / height, 1 - (left + 0.2) / width, 1 - 0.95 / height
            axes = figure.add_axes(box, xlabel=x, ylabel=y)
            axes.locator_params(nbins=5)
            figure.text(0.1 / width, 1 - 0.2 / height, title, size=10)
            yield axes
            figure.savefig(
                image := io.BytesIO(),
                format="svg",
                metadata={"Date": None, "Creator": None, "Type": None, "Format": None},
            )
        self.images[name], self.titles[name] = File(image.getvalue(), ".svg"), title
