"""Turn batches of rows into series."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import repeat
from typing import Any

from ..files.record import Problem
from ..manifest import suggestion
from ..values import to_number
from .rows import ROW_NUMBER, Row
from .series import Series

SERIES_LIMIT = 10_000
_DEEPEST = 8
_CLOCKS = ("timestamp", "_timestamp", "ts", "wall_time", "walltime", "created_at", "time_stamp")
_NOT_FINITE = ("nan", "inf", "-inf", "infinity", "-infinity")


def columns_of(rows: list[Row], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each name with its value in every row. Nested names are joined by slashes."""
    names: Row = {}
    for row in rows:
        names.update(row)
    for name in names:
        column = list(map(dict.get, rows, repeat(name)))
        yield prefix + name, column
        if type(names[name]) in (dict, type(None)) and prefix.count("/") < _DEEPEST:
            inner = [value if type(value) is dict else {} for value in column]
            yield from columns_of(inner, f"{prefix}{name}/")


class Columns:
    """Every numeric series of the rows added so far, against one x axis."""

    def __init__(self, x_axis: str) -> None:
        self.x_axis = x_axis
        self.series: dict[str, Series] = {}
        self._rows = 0
        self._latest_x: float | None = None
        self._stepless = 0  # rows drawn at the step before them
        self._unplaced = 0  # rows that precede any step
        self._unplaced_names: list[str] = []
        self._not_finite: dict[str, float] = {}  # the first x at which a series is NaN or infinite
        self._is_full = False

    def add(self, rows: list[Row]) -> None:
        columns = list(columns_of(rows))
        axis = next((name for name, _ in columns if name == self.x_axis), None)
        axis = axis or next((name for name, _ in columns if _same_name(name, self.x_axis)), None)
        xs = self._positions(dict(columns)[axis] if axis else [None] * len(rows))
        if not (skipped := len(rows) - len(xs)) < len(rows):
            self._unplaced_names = self._unplaced_names or [name for name, _ in columns]
            return
        ascending = xs == sorted(xs)
        for name, column in columns:
            if name and name != axis and name.lower() not in _CLOCKS:
                self._add_column(name, xs, column[skipped:] if skipped else column, ascending)

    def problems(self) -> Iterator[Problem]:
        """Where the charts differ from the rows as written."""
        axis = self.x_axis
        if self._unplaced and self._latest_x is None:
            advice = suggestion(axis, self._unplaced_names)
            yield Problem(f"No row has {axis!r}. Correct metrics.x_axis in run.json.{advice}")
        elif self._unplaced:
            yield Problem(f"Rows before the first {axis} are not drawn ({self._unplaced:,}).")
        if self._stepless:
            yield Problem(f"Rows with no {axis} are drawn at the one before ({self._stepless:,}).")
        repeats = [s.replaced_at for s in self.series.values() if s.replaced_at is not None]
        if repeats:
            yield Problem(
                f"The log goes back to {axis} {min(repeats):.15g}, as after a restart. "
                "Where it repeats itself, the later values are drawn."
            )
        for name, x in list(self._not_finite.items())[:10]:
            yield Problem(
                f"{name} is NaN or infinite, first at {axis} {x:.15g}. Those are not drawn."
            )
        if self._is_full:
            yield Problem(f"Only the first {SERIES_LIMIT:,} series are drawn. Split the file.")

    def _positions(self, steps: list[Any]) -> list[float]:
        """The x of each row, from the first row that has one."""
        xs = []
        for step in steps:
            x = to_number(step)
            if x is None and self.x_axis == ROW_NUMBER:
                x = self._rows
            self._rows += 1
            if x is not None:
                self._latest_x = x
            if self._latest_x is None:
                self._unplaced += 1
            else:
                self._stepless += x is None
                xs.append(self._latest_x)
        return xs

    def _add_column(self, name: str, xs: list[float], ys: list[Any], ascending: bool) -> None:
        if not _all_finite(ys):
            xs, ys = self._numbers(name, xs, ys)
        if not ys:
            return
        if name not in self.series:
            if len(self.series) >= SERIES_LIMIT:
                self._is_full = True
                return
            self.series[name] = Series()
        self.series[name].extend(xs, ys, ascending=ascending)

    def _numbers(self, name: str, xs: list[float], ys: list[Any]) -> tuple[list[float], list[Any]]:
        kept_xs, kept_ys = [], []
        for x, value in zip(xs, ys, strict=True):
            if value is None or value == "":
                continue
            if type(value) is list and len(value) == 1:
                value = value[0]
            if (y := to_number(value)) is not None:
                kept_xs.append(x)
                kept_ys.append(y)
            elif isinstance(value, (float, str)) and str(value).lower() in _NOT_FINITE:
                self._not_finite.setdefault(name, x)
        return kept_xs, kept_ys


def _all_finite(values: list[Any]) -> bool:
    try:
        return math.isfinite(sum(values, 0.0))
    except (TypeError, OverflowError):
        return False


def _same_name(name: str, wanted: str) -> bool:
    return name.strip().lower() == wanted.lower().replace(".", "/")
