"""Weights that were fitted on real runs. `python -m benchmarks.detection.fit` writes the tables.

Each is a logistic regression: a line holds a weight, a tab and the name of a feature.
"""

from __future__ import annotations

from functools import cache
from importlib import resources

TEXT_MODEL, RISK = "text_model.tsv", "risk.tsv"
INTERCEPT = "intercept"


@cache
def weights_in(table: str) -> dict[str, float]:
    """By feature."""
    text = resources.files(__package__).joinpath(table).read_text(encoding="utf-8")
    rows = (line.split("\t") for line in text.splitlines())
    return {name: float(weight) for weight, name in rows}


def log_odds_of(features: dict[str, float], weights: dict[str, float]) -> float:
    """A feature that has no weight counts for nothing."""
    return weights[INTERCEPT] + sum(weights.get(name, 0) * x for name, x in features.items())
