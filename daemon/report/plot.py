"""A small SVG plot. Its look comes from the page's style sheet, by class."""

from collections.abc import Iterator, Sequence

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike, NDArray

from .axes import Ticks

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 380, 42, 16, 8, 22
_AXIS_NAME = 14

Floats = NDArray[np.float64]


class Plot:
    """Marks are drawn in the order given. A NaN leaves a gap."""

    def __init__(
        self,
        title: str,
        x_ticks: Ticks,
        y_ticks: Ticks,
        x_span: tuple[float, float] | None = None,
        x_name: str = "",
        height: int = 180,
    ) -> None:
        self._title, self._height = title, height + (_AXIS_NAME if x_name else 0)
        first, last = x_span or (x_ticks[0][0], x_ticks[-1][0])
        self._x_span = (first, last) if last > first else (first - 1, first + 1)
        self._y_span = y_ticks[0][0], y_ticks[-1][0]
        self._floor = height - _BOTTOM
        self._marks: list[str] = []
        # Of what has been drawn, for a legend.
        self.styles: list[str] = []
        for value, label in y_ticks:
            y = self._y(value)
            self._marks.append(f'<path class="grid" d="M{_LEFT} {y:.1f}H{_WIDTH - _RIGHT}"/>')
            self._text(_LEFT - 6, float(y) + 4, label, "end")
        for value, label in x_ticks:
            self._text(float(self._x(value)), height - 6, label, "middle")
        if x_name:
            self._text((_LEFT + _WIDTH - _RIGHT) / 2, self._height - 4, x_name, "middle")

    def line(self, xs: ArrayLike, ys: ArrayLike, style: str) -> None:
        x, y = self._x(xs), self._y(ys)
        for run in _runs(np.isfinite(y)):
            self.styles.append(style)
            if len(run) == 1:
                self._marks.append(_dot(x[run].item(), y[run].item(), 2.5, style))
            else:
                self._marks.append(f'<path class="line {style}" d="M{_points(x[run], y[run])}"/>')

    def band(self, xs: ArrayLike, lows: ArrayLike, highs: ArrayLike) -> None:
        x, low, high = self._x(xs), self._y(lows), self._y(highs)
        self.styles.append("band")
        for run in _runs(np.isfinite(low + high)):
            outline = _points(np.append(x[run], x[run][::-1]), np.append(low[run], high[run][::-1]))
            self._marks.append(f'<path class="{"band" if len(run) > 1 else "whisker"}" d="M{outline}Z"/>')

    def whiskers(self, xs: ArrayLike, lows: ArrayLike, highs: ArrayLike) -> None:
        self.styles.append("band")
        ends = zip(self._x(xs), self._y(lows), self._y(highs), strict=True)
        strokes = "".join(f"M{x:.1f} {low:.1f}V{high:.1f}" for x, low, high in ends if np.isfinite(low + high))
        self._marks.append(f'<path class="whisker" d="{strokes}"/>')

    def dots(self, xs: ArrayLike, ys: ArrayLike, style: str, radii: ArrayLike = 2.5) -> None:
        self.styles.append(style)
        spots = zip(*np.broadcast_arrays(self._x(xs), self._y(ys), np.asarray(radii, float)), strict=True)
        self._marks += [_dot(x, y, radius, style) for x, y, radius in spots if np.isfinite(x + y)]

    def bars(self, xs: Sequence[float], ys: Sequence[float], styles: Sequence[str], labels: Sequence[str]) -> None:
        for x, y, style, label in zip(self._x(xs), self._y(ys), styles, labels, strict=True):
            if np.isfinite(y):
                self._marks.append(
                    f'<path class="dot {style}" d="M{x - 28:.1f} {self._floor}V{y:.1f}h56V{self._floor}"/>'
                )
                self._text(x, max(y - 5, _TOP + 2), label, "middle")

    def __html__(self) -> Markup:
        opening = f'<svg viewBox="0 0 {_WIDTH} {self._height}" role="img" aria-label="{escape(self._title)}">'
        return Markup(opening + "".join(self._marks) + "</svg>")

    def _text(self, x: float, y: float, text: str, anchor: str) -> None:
        self._marks.append(f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>')

    def _x(self, values: ArrayLike) -> Floats:
        return _scaled(values, self._x_span, _LEFT, _WIDTH - _RIGHT)

    def _y(self, values: ArrayLike) -> Floats:
        return _scaled(values, self._y_span, self._floor, _TOP)


def _scaled(values: ArrayLike, span: tuple[float, float], start: float, end: float) -> Floats:
    return start + (np.asarray(values, float) - span[0]) / (span[1] - span[0]) * (end - start)


def _runs(is_known: NDArray[np.bool_]) -> Iterator[NDArray[np.intp]]:
    places = np.flatnonzero(is_known)
    return (run for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if len(run))


def _points(xs: Floats, ys: Floats) -> str:
    return " ".join(f"{x:.1f} {y:.1f}" for x, y in zip(xs.tolist(), ys.tolist(), strict=True))


def _dot(x: float, y: float, radius: float, style: str) -> str:
    return f'<circle class="dot {style}" cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}"/>'
