"""When two sets share too few tasks, pair rollouts whose prompts are at least alike."""

from __future__ import annotations

import random
from dataclasses import dataclass

from .documents import Documents
from .sample import Drawn, Pair, evened
from .screen import screen
from .tokens import Vocabulary

_MOST_MARKERS = 8
_FEWEST_KEPT = 0.2  # of the pairs; below this, the sets were simply asked different things


@dataclass(frozen=True)
class Balance:
    pairs: list[Pair]
    differed: bool  # whether wording told the two sets' prompts apart
    is_fair: bool  # whether that is no longer so within `pairs`


def balance_prompts(pairs: list[Pair], rng: random.Random) -> Balance:
    """Find the wording that best tells the prompts apart, pair within it, and look again."""
    vocabulary = Vocabulary()
    prompts = {id(half[0]): vocabulary.encode(half[0].prompt) for pair in pairs for half in pair}
    halves = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    markers: list[str] = []
    paired = list(zip(*halves, strict=True))
    while len(markers) <= _MOST_MARKERS and len(paired) >= _FEWEST_KEPT * len(pairs):
        documents = Documents([[(prompts[id(a[0])], prompts[id(b[0])])] for a, b in paired], rng)
        seeds, cuts = screen(documents)
        tallies = {seed: documents.tally(seed).p for seed in seeds[:50]}
        marker = min(tallies, key=tallies.__getitem__, default=None)
        # Once the mix is known to differ, weaker signs of it are worth removing too.
        if marker is None or tallies[marker] > (cuts.lead / 5 if markers else cuts.sure * 5):
            return Balance([evened(a, b) for a, b in paired], bool(markers), is_fair=True)
        markers.append(marker)
        alike: dict[tuple[bool, ...], tuple[list[list[Drawn]], list[list[Drawn]]]] = {}
        for side in 0, 1:
            for half in halves[side]:
                kind = tuple(marker in prompts[id(half[0])] for marker in markers)
                alike.setdefault(kind, ([], []))[side].append(half)
        paired = [pair for a, b in alike.values() for pair in zip(a, b, strict=False)]
    return Balance(pairs, differed=True, is_fair=False)
