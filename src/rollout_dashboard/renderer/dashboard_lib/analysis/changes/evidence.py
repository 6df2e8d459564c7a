"""The sign test over pairs, and how strict it must be when many phrases are tried."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

FALSE_ALARMS = 0.01  # the chance that any phrase is reported when nothing differs
FEWEST_PAIRS = 5  # with fewer, even unanimity is a matter of chance


@dataclass(frozen=True)
class Cuts:
    tried: int
    sure: float  # the largest p of a phrase
    lead: float  # the largest p of a lead: chance alone gives about one

    @property
    def votes_needed(self) -> int:
        """The fewest pairs that can establish a phrase, if none disagrees."""
        return math.ceil(1 - math.log2(self.sure))


def cuts_for(votes_cast: Iterable[int], pairs: int) -> Cuts:
    """Bonferroni's correction, counting only phrases common enough to pass it (Tarone, 1990)."""
    counts = Counter(votes_cast)

    def divisor(chance: float) -> int:
        tried = sum(counts.values())
        for votes in sorted(counts):
            if sign_test(votes, 0) <= chance / tried:
                break
            # Stopping short of the next count must not let this one back in.
            tried = max(tried - counts[votes], 1)
            if sign_test(votes, 0) <= chance / tried:
                return math.floor(chance / sign_test(votes, 0)) + 1
        return max(tried, 1)

    sure = FALSE_ALARMS / divisor(FALSE_ALARMS)
    unanimous = sign_test(max(pairs, FEWEST_PAIRS), 0)
    return Cuts(sum(counts.values()), sure, max(min(FALSE_ALARMS, 1 / divisor(1)), unanimous, sure))


@functools.lru_cache(maxsize=65_536)
def sign_test(agree: int, disagree: int) -> float:
    """The exact two-sided p; 1 unless most agree."""
    if agree <= disagree:
        return 1.0
    total = agree + disagree
    tail = term = 1.0
    for fewer in range(disagree, 0, -1):
        term *= fewer / (total - fewer + 1)
        tail += term
        if term < 1e-9:
            break
    ways = math.lgamma(total + 1) - math.lgamma(agree + 1) - math.lgamma(disagree + 1)
    return min(1.0, 2 * tail * math.exp(ways - total * math.log(2)))


def effect(rate_a: float, rate_b: float) -> float:
    """The gap in rates, weighted by Cohen's h: none to a third outranks a third to two thirds."""
    h = 2 * (math.asin(math.sqrt(rate_b)) - math.asin(math.sqrt(rate_a)))
    return math.sqrt(h * (rate_b - rate_a))
