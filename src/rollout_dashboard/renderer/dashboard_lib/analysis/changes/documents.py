"""Paired documents, and how the pairs vote on a phrase."""

from __future__ import annotations

import itertools
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from .evidence import effect, sign_test
from .tokens import BREAK


@dataclass(frozen=True)
class Tally:
    rose: bool  # whether it is the second set that has more
    p: float
    p_at_equal_length: float
    agree: int
    disagree: int
    effect: float
    holders: frozenset[int]  # documents

    @property
    def worst_p(self) -> float:
        return max(self.p, self.p_at_equal_length)


class Documents:
    """Documents 2n and 2n + 1 stand opposite each other, one from each set."""

    def __init__(self, pairs: list[list[tuple[str, str]]], rng: random.Random) -> None:
        self.texts = [text for pair in pairs for opposites in pair for text in opposites]
        self.pair_of = [n for n, pair in enumerate(pairs) for _ in range(2 * len(pair))]
        self.pair_count = len(pairs)
        self._starts = [rng.randrange(len(text) or 1) for text in self.texts]

    def trimmed(self, number: int) -> str:
        """A random stretch of a document, no longer than the one opposite.

        More text holds more phrases; equal stretches do not. A stretch wraps around the end, so
        that openings and endings are as likely to be in it as anything else.
        """
        text, length = self.texts[number], len(self.texts[number ^ 1])
        if len(text) <= length:
            return text
        start = self._starts[number]
        return text[start : start + length] + BREAK + text[: max(0, start + length - len(text))]

    def tally(self, phrase: str) -> Tally:
        holders = [number for number, text in enumerate(self.texts) if phrase in text]
        up, down = self.votes(holders)
        trimmed = self.votes(n for n in holders if phrase in self.trimmed(n))
        rose = up >= down
        agree, disagree = (up, down) if rose else (down, up)
        in_second, half = sum(number & 1 for number in holders), len(self.texts) // 2
        in_first = len(holders) - in_second
        is_consistent = (in_second > in_first) == rose  # a few large pairs may outweigh the vote
        return Tally(
            rose=rose,
            p=sign_test(agree, disagree) if is_consistent else 1.0,
            p_at_equal_length=sign_test(*(trimmed if rose else trimmed[::-1])),
            agree=agree,
            disagree=disagree,
            effect=effect(in_first / half, in_second / half),
            holders=frozenset(holders),
        )

    def votes(self, holders: Iterable[int]) -> tuple[int, int]:
        """How many pairs have more holders in the second set, and how many in the first."""
        leans = [0] * self.pair_count
        for number in holders:
            leans[self.pair_of[number]] += 1 if number & 1 else -1
        return sum(lean > 0 for lean in leans), sum(lean < 0 for lean in leans)

    def count_votes(self, grams: list[set[str]]) -> tuple[Counter[str], Counter[str]]:
        """`votes` for all phrases at once, given those of each document."""
        up: Counter[str] = Counter()
        down: Counter[str] = Counter()
        for _, run in itertools.groupby(range(len(grams)), self.pair_of.__getitem__):
            members = [grams[number] for number in run]
            if len(members) == 2:
                up.update(members[1] - members[0])
                down.update(members[0] - members[1])
            else:
                first, second = (Counter(itertools.chain(*members[n::2])) for n in (0, 1))
                up.update([g for g, count in second.items() if count > first.get(g, 0)])
                down.update([g for g, count in first.items() if count > second.get(g, 0)])
        return up, down

    def erase(self, phrase: str) -> None:
        """Blank a phrase, so that its own fragments are not found again."""
        self.texts = [text.replace(phrase, BREAK * len(phrase)) for text in self.texts]
