"""Try every short run of tokens, and keep those that lean to one set."""

from __future__ import annotations

import itertools
import operator
from collections import Counter
from collections.abc import Iterable

from .documents import Documents
from .evidence import FEWEST_PAIRS, Cuts, cuts_for, effect, sign_test
from .tokens import BREAK

_LONGEST_SEED = 4
_FEW_SEEDS = 200


def screen(documents: Documents) -> tuple[list[str], Cuts]:
    """The seeds of phrases, the likeliest first, and the cuts that trying them all calls for."""
    grams = _common_grams(documents.texts)
    up, down = documents.count_votes(grams)
    cast = {gram: up[gram] + down[gram] for gram in up.keys() | down.keys()}
    cuts = cuts_for(cast.values(), documents.pair_count)
    chances = {
        gram: p
        for gram, votes in cast.items()
        if votes >= FEWEST_PAIRS
        and (p := sign_test(*sorted((up[gram], down[gram]), reverse=True))) <= cuts.lead
    }
    leaning = set(chances)
    if len(leaning) > _FEW_SEEDS:  # what length alone explains must not crowd out the rest
        trimmed = [documents.trimmed(number) for number in range(len(grams))]
        kept = [
            leaning & own if text == whole else set(filter(text.__contains__, leaning & own))
            for own, text, whole in zip(grams, trimmed, documents.texts, strict=True)
        ]
        fair_up, fair_down = documents.count_votes(kept)
        for gram in leaning:
            votes = fair_up[gram], fair_down[gram]
            fair = sign_test(*(votes if up[gram] > down[gram] else votes[::-1]))
            chances[gram] = max(chances[gram], fair)
    first, second = (
        Counter(itertools.chain.from_iterable(leaning & own for own in grams[n::2])) for n in (0, 1)
    )
    half = len(grams) // 2

    def rank(gram: str) -> tuple[bool, bool, float, int, str]:
        size = effect(first[gram] / half, second[gram] / half)
        return chances[gram] > cuts.sure, chances[gram] > cuts.lead, -size, len(gram), gram

    return sorted(leaning, key=rank), cuts


def _common_grams(texts: list[str]) -> list[set[str]]:
    """Each document's runs of tokens that enough others share. Only common runs are lengthened."""
    found: list[set[str]] = [set() for _ in texts]
    starts: list[Iterable[int]] = [range(len(text)) for text in texts]
    for size in range(1, _LONGEST_SEED + 1):
        grams = [
            [text[at : at + size] for at in ats] for text, ats in zip(texts, starts, strict=True)
        ]
        counts = Counter(itertools.chain.from_iterable(map(set, grams)))
        common = {gram for gram, count in counts.items() if count >= FEWEST_PAIRS} - {BREAK}
        for number, own in enumerate(grams):
            found[number] |= common.intersection(own)
            live = list(itertools.compress(starts[number], map(common.__contains__, own)))
            gaps = map(operator.sub, live[1:], live)
            starts[number] = list(itertools.compress(live, map((1).__eq__, gaps)))
    return found
