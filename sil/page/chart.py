"""A chart, built up mark by mark and laid out as SVG paths.

The paths stretch with the page while strokes and text keep their size, so that one drawing is
legible on a phone and on a wall."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sil.page.axes import Axis

# A colour is the number of a series, or "ink", "grey", "good", "warn" or "bad".
Colour = int | str
SERIES_COLOURS = 6
GRID = 2000  # paths are whole numbers on a square of this side


@dataclass(frozen=True)
class Mark:
    style: str
    x: NDArray[np.float64]  # a NaN lifts the pen
    y: NDArray[np.float64]
    colour: str
    label: str


@dataclass
class Chart:
    """Each method adds a mark and returns the chart. A mark with a `label` is in the legend."""

    title: str
    x_label: str
    y_label: str
    caption: str = ""
    log_x: bool = False
    log_y: bool = False
    x_span: tuple[float, float] | None = None
    y_span: tuple[float, float] | None = None
    shape: str = "half"  # of the page's width; or "wide", or "sky" for a dark square with no axes
    marks: list[Mark] = field(default_factory=list)
    texts: list[tuple[float, float, str]] = field(default_factory=list)

    def line(
        self, x: ArrayLike, y: ArrayLike, colour: Colour = 0, label: str = "", style: str = "line"
    ) -> Self:
        """`style` is "line", "dashed" or "thin"."""
        name = f"s{colour % SERIES_COLOURS}" if isinstance(colour, int) else colour
        xs, ys = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        self.marks.append(Mark(style, xs.ravel(), ys.ravel(), name, label))
        return self

    def dots(
        self, x: ArrayLike, y: ArrayLike, colour: Colour = 0, label: str = "", big: bool = False
    ) -> Self:
        return self.segments(x, y, x, y, colour, label, "big-dots" if big else "dots")

    def segments(
        self,
        x0: ArrayLike,
        y0: ArrayLike,
        x1: ArrayLike,
        y1: ArrayLike,
        colour: Colour = 0,
        label: str = "",
        style: str = "line",
    ) -> Self:
        """Separate strokes, such as stems or error bars."""
        ends = np.stack(np.broadcast_arrays(x0, x1, np.nan, y0, y1, np.nan), axis=-1)
        return self.line(ends[..., :3], ends[..., 3:], colour, label, style)

    def band(
        self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: Colour = 0, label: str = ""
    ) -> Self:
        xs, lows, highs = np.broadcast_arrays(x, low, high)
        return self.line(np.r_[xs, xs[::-1]], np.r_[lows, highs[::-1]], colour, label, "band")

    def histogram(
        self, edges: ArrayLike, heights: ArrayLike, colour: Colour = 0, label: str = ""
    ) -> Self:
        """With `log_y`, the bars stand on half the lowest that is not empty."""
        tops = np.asarray(heights, float)
        base = tops[tops > 0].min(initial=1.0) / 2 if self.log_y else 0.0
        outline = np.r_[base, np.repeat(np.maximum(tops, base), 2), base]
        return self.line(np.repeat(edges, 2), outline, colour, label, "bars")

    def level(self, y: float, colour: Colour = "grey", label: str = "") -> Self:
        """A dashed line across the whole chart."""
        return self.line([-np.inf, np.inf], y, colour, label, "dashed")

    def upright(self, x: float, colour: Colour = "grey", label: str = "") -> Self:
        """A dashed line up the whole chart."""
        return self.line(x, [-np.inf, np.inf], colour, label, "dashed")

    def text(self, x: float, y: float, words: str) -> Self:
        """A few words beside a point."""
        self.texts.append((x, y, words))
        return self

    def axes(self) -> tuple[Axis, Axis]:
        return (
            _axis(self.x_span, [mark.x for mark in self.marks], self.log_x),
            _axis(self.y_span, [mark.y for mark in self.marks], self.log_y),
        )

    def legend(self) -> list[Mark]:
        return list({mark.label: mark for mark in self.marks if mark.label}.values())


def _axis(span: tuple[float, float] | None, values: list[NDArray[np.float64]], log: bool) -> Axis:
    if span is not None:
        return Axis.spanning(span, log, margin=0)
    return Axis.spanning(np.concatenate([[], *values]), log)


def path_of(mark: Mark, x_axis: Axis, y_axis: Axis) -> str:
    """The mark as an SVG path's `d`, with what lies far outside the chart drawn just outside."""
    shares = [
        np.where(np.isinf(values), values, axis.share(values))
        for values, axis in ((mark.x, x_axis), (mark.y, y_axis))
    ]
    points = np.rint(np.clip([shares[0], 1 - shares[1]], -10, 10) * GRID).T
    drawn = np.isfinite(points).all(axis=1)
    pens = np.where(np.r_[False, drawn][:-1], " ", "M")[drawn].tolist()
    return "".join(
        f"{pen}{x} {y}"
        for pen, (x, y) in zip(pens, points[drawn].astype(int).tolist(), strict=True)
    )
