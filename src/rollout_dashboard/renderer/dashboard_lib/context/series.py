"""One metric's points in bounded memory."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

POINTS_SHOWN = 1_000
_POINTS_KEPT = 2 * POINTS_SHOWN


class Series:
    """Points in order of x. Thinning keeps real points: the ends, and each stretch's extremes.

    Consecutive values at one x all stay. A value at an x that the run had already left replaces
    the earlier one, as after a restart.
    """

    def __init__(self) -> None:
        self._xs, self._ys = array("d"), array("d")
        self._latest_x: float | None = None
        self._count = 0
        self.replaced_at: float | None = None  # the first x whose value was replaced

    @property
    def is_constant(self) -> bool:
        return len(self._ys) > 1 and min(self._ys) == max(self._ys)

    def extend(self, xs: Sequence[float], ys: Sequence[float], *, ascending: bool) -> None:
        """Add finite points, in the order they were logged."""
        self._count += len(xs)
        if ascending and (not self._xs or xs[0] > self._xs[-1]):
            stride = self._count // (POINTS_SHOWN // 2)
            if stride > 4 and len(xs) > 4:
                kept = _extremes(ys, [*range(0, len(ys), stride), len(ys)])
                xs, ys = [xs[at] for at in kept], [ys[at] for at in kept]
            self._xs.extend(xs)
            self._ys.extend(ys)
            self._latest_x = xs[-1]
        else:
            for x, y in zip(xs, ys, strict=True):
                self._insert(x, y)
        if len(self._xs) > _POINTS_KEPT:
            self._xs, self._ys = (array("d", values) for values in self._thinned())

    def shown(self) -> dict[str, Any]:
        """`x` and `y` for a chart, and `points`: how many there were before thinning."""
        xs, ys = self._thinned()
        return {"x": [int(x) if x.is_integer() else x for x in xs], "y": ys, "points": self._count}

    def _insert(self, x: float, y: float) -> None:
        high = bisect_right(self._xs, x)
        low = high if x == self._latest_x else bisect_left(self._xs, x)
        if low < high and self.replaced_at is None:
            self.replaced_at = x
        self._count -= high - low
        self._xs[low:high], self._ys[low:high] = array("d", [x]), array("d", [y])
        self._latest_x = x

    def _thinned(self) -> tuple[list[float], list[float]]:
        xs, ys = self._xs.tolist(), self._ys.tolist()
        if len(xs) <= POINTS_SHOWN:
            return xs, ys
        stretches = POINTS_SHOWN // 2 - 1
        width = xs[-1] / stretches - xs[0] / stretches
        edges = [bisect_left(xs, xs[0] + width * number) for number in range(1, stretches)]
        kept = _extremes(ys, [0, *edges, len(xs)])
        return [xs[at] for at in kept], [ys[at] for at in kept]


def _extremes(ys: Sequence[float], edges: Iterable[int]) -> list[int]:
    """The places of the first and last value, and of the least and greatest between edges."""
    kept = {0, len(ys) - 1}
    for start, end in pairwise(edges):
        if stretch := ys[start:end]:
            kept.add(start + stretch.index(min(stretch)))
            kept.add(start + stretch.index(max(stretch)))
    return sorted(kept)
