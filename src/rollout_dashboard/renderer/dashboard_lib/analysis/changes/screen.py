"""Try every short run of tokens, and keep those that lean to one set."""

from __future__ import annotations

import itertools
from array import array
from collections import Counter
from collections.abc import Sequence

from .documents import Documents
from .evidence import FEWEST_PAIRS, Cuts, cuts_for, effect, sign_test
from .tokens import BREAK

_LONGEST_SEED = 4
_FEW_SEEDS = 200
_RAREST_OF_MANY = 12  # documents: in a large sample, anything rarer could not even be a lead


def screen(documents: Documents) -> tuple[list[str], Cuts]:
    """The seeds of phrases, the likeliest first, and the cuts that trying them all calls for."""
    fewest = max(FEWEST_PAIRS, min(_RAREST_OF_MANY, documents.pair_count // 20))
    grams = _common_grams(documents.texts, fewest)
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
            [gram for gram in leaning.intersection(own) if text == whole or gram in text]
            for own, text, whole in zip(grams, trimmed, documents.texts, strict=True)
        ]
        fair_up, fair_down = documents.count_votes(kept)
        for gram in leaning:
            votes = fair_up[gram], fair_down[gram]
            fair = sign_test(*(votes if up[gram] > down[gram] else votes[::-1]))
            chances[gram] = max(chances[gram], fair)
    first, second = (
        Counter(itertools.chain.from_iterable(map(leaning.intersection, grams[n::2])))
        for n in (0, 1)
    )
    half = len(grams) // 2

    def rank(gram: str) -> tuple[bool, bool, float, int, str]:
        size = effect(first[gram] / half, second[gram] / half)
        return chances[gram] > cuts.sure, chances[gram] > cuts.lead, -size, len(gram), gram

    return sorted(leaning, key=rank), cuts


def _common_grams(texts: list[str], fewest: int) -> list[list[str]]:
    """Each document's runs of tokens that enough others share. Only common runs are lengthened.

    Runs are cut out afresh for each use and counted by their hashes, since most occur once and
    keeping them would take several times the memory.
    """
    found: list[list[str]] = [[] for _ in texts]
    starts: list[Sequence[int]] = [range(len(text)) for text in texts]
    for size in range(1, _LONGEST_SEED + 1):
        counts = Counter[int]()
        for text, own in zip(texts, starts, strict=True):
            counts.update(set(map(hash, _runs(text, own, size))))
        common = {key for key, count in counts.items() if count >= fewest} - {hash(BREAK)}
        del counts
        shared: dict[str, str] = {}  # one string for all the occurrences of a run
        for number, text in enumerate(texts):
            runs = _runs(text, starts[number], size)
            is_common = list(map(common.__contains__, map(hash, runs)))
            distinct = set(itertools.compress(runs, is_common))
            found[number] += map(shared.setdefault, distinct, distinct)
            # A run can be common only if the runs that it begins and ends with both are.
            kept = itertools.pairwise(itertools.compress(starts[number], is_common))
            starts[number] = array("I", [start for start, after in kept if after == start + 1])
    return found


def _runs(text: str, starts: Sequence[int], size: int) -> Sequence[str]:
    return text if size == 1 else [text[start : start + size] for start in starts]
