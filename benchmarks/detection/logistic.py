"""Fit a logistic regression on sparse, named features. The result does not depend on chance."""

from __future__ import annotations

import math
import random
from collections import defaultdict
from typing import NamedTuple

from rollout_dashboard.detect.fitted import INTERCEPT

_RATE = 0.25


class Example(NamedTuple):
    """One row to learn from."""

    features: dict[str, float]
    is_positive: bool
    weight: float = 1


def chance(log_odds: float) -> float:
    """The logistic function."""
    return 1 / (1 + math.exp(-max(-30, min(30, log_odds))))


def fit(examples: list[Example], *, penalty: float, epochs: int) -> dict[str, float]:
    """By AdaGrad, with `penalty` times half the squared weights added to the summed loss."""
    uses: dict[str, int] = defaultdict(int)
    for example in examples:
        for name in example.features:
            uses[name] += 1
    # Each row that has a feature bears an equal share of that feature's penalty.
    shrinkage = {name: penalty / count for name, count in uses.items()} | {INTERCEPT: 0}
    weights, squares = dict.fromkeys(shrinkage, 0.0), dict.fromkeys(shrinkage, 1.0)
    rows = [(sorted(e.features.items()), e) for e in examples]
    shuffle = random.Random(0).shuffle
    for _ in range(epochs):
        shuffle(rows)
        for features, example in rows:
            odds = weights[INTERCEPT] + sum(weights[name] * x for name, x in features)
            error = (chance(odds) - example.is_positive) * example.weight
            for name, amount in (*features, (INTERCEPT, 1)):
                gradient = error * amount + shrinkage[name] * weights[name]
                squares[name] += gradient * gradient
                weights[name] -= _RATE * gradient / math.sqrt(squares[name])
    return weights
