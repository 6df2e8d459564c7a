"""95% intervals for pass rates, means, and differences on shared tasks."""

from __future__ import annotations

import math

_Z = 1.96
_SMALL_T = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78}


def rate_interval(passed: int, trials: int) -> list[float] | None:
    """Wilson's interval, which stays honest for few trials and for rates of 0 or 1."""
    if not trials:
        return None
    centre = (passed + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * math.sqrt(passed * (trials - passed) / trials + _Z**2 / 4) / (trials + _Z**2)
    return _bounds(centre, reach, 0)


def mean_interval(scores: list[float]) -> list[float] | None:
    """Student's interval for scores between 0 and 1."""
    count = len(scores)
    if count < 2:
        return None
    centre = sum(scores) / count
    variance = sum((score - centre) ** 2 for score in scores) / (count - 1)
    return _bounds(centre, _student(count - 1) * math.sqrt(variance / count), 0)


def difference_interval(differences: list[float]) -> list[float] | None:
    """For per-task differences in pass rate.

    Half a win, half a loss and one tie are added first, as in Agresti and Min's interval for
    matched pairs. Without them, three wins out of three would look certain.
    """
    if len(differences) < 2:
        return None
    count = len(differences) + 2
    centre = sum(differences) / count
    variance = (sum(difference**2 for difference in differences) + 1) / count - centre**2
    return _bounds(centre, _student(len(differences) - 1) * math.sqrt(variance / count), -1)


def _student(freedom: int) -> float:
    """The 97.5th percentile of Student's t, to within 0.01."""
    return _SMALL_T.get(freedom) or _Z + 2.37 / freedom + 3.4 / freedom**2


def _bounds(centre: float, reach: float, least: float) -> list[float]:
    return [round(max(least, centre - reach), 4), round(min(1, centre + reach), 4)]
