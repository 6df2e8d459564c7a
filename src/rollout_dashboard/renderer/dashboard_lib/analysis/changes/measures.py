"""How the pairs differ in what is not wording: score, length, turns and flags."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable
from typing import Any

from ...index.schema import FLAGS
from .evidence import FALSE_ALARMS
from .sample import Drawn, Pair

_Value = Callable[[dict[str, Any]], Any]


def _has(flag: str) -> _Value:
    return lambda row: flag in row["flags"]


_MEASURES: dict[str, _Value] = {
    "score": lambda row: row["score"],
    "length": lambda row: row["chars"],
    "turns": lambda row: row["turns"],
    **{flag: _has(flag) for flag in FLAGS},
}


def compare_measures(pairs: list[Pair], *, with_score: bool) -> list[dict[str, Any]]:
    """Score and length, and whichever others vary. `clear` marks a difference beyond chance."""
    measures: list[dict[str, Any]] = []
    for name, value in _MEASURES.items():
        means = [(_mean(a, value), _mean(b, value)) for a, b in pairs]
        known = [(a, b) for a, b in means if a is not None and b is not None]
        gaps = [b - a for a, b in known]
        spread = math.hypot(*gaps)
        if not known or (name == "score" and not with_score):
            continue
        if spread or name in ("score", "length"):
            # The normal approximation to swapping the halves of each pair at random.
            p = math.erfc(abs(sum(gaps)) / spread / math.sqrt(2)) if spread else 1.0
            a, b = (statistics.fmean(side) for side in zip(*known, strict=True))
            measures.append({"name": name, "a": a, "b": b, "p": p})
    return [{**m, "clear": m["p"] <= FALSE_ALARMS / len(measures)} for m in measures]


def _mean(half: list[Drawn], value: _Value) -> float | None:
    values = [number for drawn in half if (number := value(drawn.row)) is not None]
    return statistics.fmean(values) if values else None
