"""Comparing any two sides in one way, so that the verdict and the overview agree."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..intervals import rounded
from .pairing import Cell, Pairing, cells_of, pair
from .sides import Side, in_steps
from .significance import Test
from .verdict import outcome

_MOST_CELLS_KEPT = 50_000


class Comparison(NamedTuple):
    a: Side  # as narrowed to a source and steps
    b: Side
    pairing: Pairing
    test: Test | None  # None if a side has no value

    def figures(self) -> dict[str, Any]:
        """The difference and its test, as answers give them."""
        test = self.test
        return {
            "difference": test and rounded(test.difference),
            "interval": test and test.interval and [rounded(end) for end in test.interval],
            "p": test and test.p,
            "outcome": outcome(test, self.pairing.replicate_test()) if test else "unknown",
        }


@dataclass
class SideCache:
    """What was found of single sides, by query and column. The next pair can use it again."""

    cells: dict[tuple[str, str], list[Cell]] = field(default_factory=dict)
    rows: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)  # the overview's

    def trim(self) -> None:
        """Call this after a comparison, so that a large run's cells do not stay in memory."""
        if sum(map(len, list(self.cells.values()))) > _MOST_CELLS_KEPT:
            self.cells = {}


@dataclass
class Comparer:
    of: str
    steps: str
    replicate_column: str
    same_as: dict[str, str]  # for a run, the earlier one with identical rollouts
    known: SideCache
    _first: Comparison | None = None  # the verdict's, which the overview asks for again

    def compare(self, a: Side, b: Side, stem: str | None) -> Comparison:
        """`stem` is the one kind of source to use, if any."""
        if stem is not None:
            a, b = a.on(stem), b.on(stem)
        a, b = in_steps(a, b, self.steps)
        if self._first and (self._first.a.query, self._first.b.query) == (a.query, b.query):
            return self._first
        pairing = pair(a, b, (self.cells(a), self.cells(b)), set(self.same_as))
        found = Comparison(a, b, pairing, pairing.test())
        self._first = self._first or found
        return found

    def cells(self, side: Side) -> list[Cell]:
        known, key = self.known.cells, (side.query, self.of)
        if key not in known:
            known[key] = cells_of(side, self.of, self.replicate_column)
        return known[key]
