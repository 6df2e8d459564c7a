"""Nominate the phrases whose use seems to change over training, to be tested like any column.

N-grams are counted in a sample of the text, and the most uneven are grown into whole phrases.
Those are then looked for in a larger sample, so a behaviour of one rollout in 200 can be found.
Time and memory depend on the samples, and not on the run.
"""

from __future__ import annotations

import itertools
import random
import re
import tempfile
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...index.index import Index
from ...index.loader import Loader
from ...index.terms import Term
from ..changes.phrases import extended
from ..changes.sample import Drawn
from ..changes.stop_words import is_trivial
from ..changes.tokens import BREAK, Vocabulary
from ..changes.wording import Wording, word
from .ngrams import Group, NgramCounts, Seed, words_of
from .signals import Signal
from .text_sample import Spool, TextSample
from .timeline import Timeline
from .vocabulary import Trait

# Characters: in which every n-gram is counted, in which rare ones are, and that are searched.
_CLOSE_CHARACTERS, _WIDE_CHARACTERS, _SEARCHED_CHARACTERS = 2_000_000, 15_000_000, 45_000_000
_LEAST_EFFORT = 0.2  # the share of those that one of many open runs gets
_MOST_SIBLINGS = 16  # of one group, whose n-grams are counted
_IN_MEMORY = 1_000_000  # bytes of a temporary file
# A seed must be clear if all the text has been counted. Otherwise the rest may yet make it so.
_MARGIN_OF_ALL, _MARGIN_OF_PART = 4, -2
_MOST_SEEDS, _MOST_NOMINEES, _TRIES_A_PHRASE = 300, 12, 3
# Places are kept for phrases under a share of groups, and many times commoner than elsewhere.
_MOST_RARE, _RARE, _NEW = 6, 0.2, 5
_SAME_HOLDERS = 0.9  # Jaccard
_GUIDES, _AGREEMENT = 40, 0.75  # a phrase grows while this share of so many rollouts agree
_PLACES, _CONTEXT = 4, 160  # in one guide, at which a seed is followed, and for how many characters
_BACKGROUND = 100  # rollouts that show what is usual
_FROM_PROMPTS = 0.4  # how much more often its holders were given a phrase, if it is the prompt's
_LONGEST_SHOWN = 90
_LOOP = re.compile(r"(.{1,4}?)\1{3,}", re.S)  # three turns of a loop stand for all
_PAUSES = ".,;:。，、；：$*"


class Phrases(NamedTuple):
    signals: list[Signal]  # their values are None outside the sample
    tried: int
    rollouts: int  # whose text was searched


def nominate_phrases(index: Index, timeline: Timeline, effort: float) -> Callable[[], Phrases]:
    """Begin to look for the phrases likeliest to have changed. The function returned awaits them.

    `effort`, up to 1, scales the samples.
    """
    result = index.compute(_nominate, timeline.rowids, timeline.edges, max(effort, _LEAST_EFFORT))

    def phrases() -> Phrases:
        nominees, tried, rollouts = result()
        return Phrases(list(itertools.starmap(_signal, nominees)), tried, rollouts)

    return phrases


def _nominate(loader: Loader, rowids: list[int], edges: list[int], effort: float) -> list[Any]:
    """The fields of `Phrases` as plain data, since this may run in another process."""
    timeline = Timeline(rowids, edges, steps=[], tasks=[], total=len(rowids))
    with (
        tempfile.SpooledTemporaryFile(_IN_MEMORY) as texts,
        tempfile.SpooledTemporaryFile(_IN_MEMORY) as ngrams,
    ):
        sample = TextSample(loader, timeline, _SEARCHED_CHARACTERS * effort, texts)
        grower, tried = _Grower(sample), 0
        for characters, only_rare in (_CLOSE_CHARACTERS, False), (_WIDE_CHARACTERS, True):
            groups = _counted_groups(sample, timeline, characters * effort)
            counts = NgramCounts(groups, sample.prose, Spool(ngrams), only_rare=only_rare)
            is_all = sum(map(len, groups)) == len(sample.lengths)
            seeds = counts.seeds(_MARGIN_OF_ALL if is_all else _MARGIN_OF_PART)
            if not only_rare:
                grower.grow(counts, seeds, _MOST_NOMINEES)
            rare = [s for s in seeds if _NEW * s.share_elsewhere < s.share < _RARE]
            grower.grow(counts, rare, _MOST_RARE)
            tried += len(counts)
            if is_all:
                break
        nominees = grower.found
        values = [list[bool | None]([None] * len(timeline.rowids)) for _ in nominees]
        for place in sample.lengths if nominees else ():
            drawn = sample.drawn(place, is_whole=True)
            for wording, own in zip(nominees, values, strict=True):
                own[place] = wording.is_in(drawn)
    described = [
        [wording.phrase, wording.query, wording.term and wording.term.spec, own]
        for wording, own in zip(nominees, values, strict=True)
    ]
    return [described, tried, len(sample.lengths)]


def _counted_groups(sample: TextSample, timeline: Timeline, characters: float) -> list[Group]:
    """Rollouts are drawn one by one, since a few from many groups tell more than whole groups."""
    groups: dict[int, Group] = {}
    for place in random.Random(0).sample(list(sample.lengths), len(sample.lengths)):
        group = groups.setdefault(bisect_right(timeline.edges, place), [])
        if len(group) < _MOST_SIBLINGS:
            group.append(place)
            characters -= sample.lengths[place]
        if characters < 0:
            break
    return [sorted(groups[number]) for number in sorted(groups)]


def _signal(phrase: str, query: str, term: str | None, values: list[bool | None]) -> Signal:
    shown = phrase if len(phrase) <= _LONGEST_SHOWN else f"{phrase[:_LONGEST_SHOWN]}…"
    trait = Trait(f"phrase {phrase}", 1.4, f"the model writes “{shown}”")
    return Signal("phrase", trait, values, query, Term.from_spec(term) if term else None)


class _Grower:
    """Turns seeds into whole phrases, as the model spells them."""

    def __init__(self, sample: TextSample) -> None:
        self._sample, self._vocabulary = sample, Vocabulary()
        self._background = list(map(sample.drawn, _spread(list(sample.lengths), _BACKGROUND)))
        self._grown: list[str] = []  # as words, with a space on both sides of each
        self._holders: list[int] = []  # of the seeds that were grown, as bits
        self.found: list[Wording] = []

    def grow(self, counts: NgramCounts, seeds: list[Seed], most: int) -> None:
        """Add at most so many phrases, from the strongest seeds."""
        telling = (seed for seed in seeds if _is_telling(seed.words))
        seeds = list(itertools.islice(telling, _MOST_SEEDS))
        enough, tries = len(self.found) + most, _TRIES_A_PHRASE * most
        for seed, holders in zip(seeds, counts.holders(seeds), strict=True):
            if any(f" {seed.words} " in phrase for phrase in self._grown):
                continue
            bits = sum(1 << place for place in holders)
            if any(_jaccard(bits, other) >= _SAME_HOLDERS for other in self._holders):
                continue
            within = [place for place in holders if seed.first <= place <= seed.last]
            guides = list(map(self._sample.drawn, _spread(within, _GUIDES)))
            wording = self._phrase_around(seed.words, guides)
            if wording and wording not in self.found and not self._is_given(wording, guides):
                self._holders.append(bits)
                self.found.append(wording)
            if len(self.found) == enough or not (tries := tries - 1):
                break

    def _phrase_around(self, words: str, guides: list[Drawn]) -> Wording | None:
        """The longest phrase around some words on which most guides agree."""
        pattern, encode = _pattern_of(words.split(" ")), self._vocabulary.encode
        spellings, excerpts = Counter[str](), []
        for guide in guides:
            matches = list(pattern.finditer(guide.folded))
            matches[_PLACES // 2 : -_PLACES // 2] = []
            spellings.update(sorted({encode(match[0]) for match in matches}))
            excerpts.append(BREAK.join(map(self._codes_around, matches)))
        seed = max(spellings, key=spellings.__getitem__, default=BREAK)
        if BREAK in seed:
            return None
        excerpts = [excerpt for excerpt in excerpts if seed in excerpt]
        longest = extended(seed, excerpts, _AGREEMENT * len(excerpts))
        pauses = "".join(self._vocabulary.get(pause, "") for pause in _PAUSES)
        codes = _LOOP.sub(r"\1\1\1", longest).strip(pauses) or seed
        wording = word(codes, self._vocabulary, guides + self._background)
        self._grown.append(f" {b' '.join(words_of(wording.phrase)).decode()} ")
        return wording

    def _codes_around(self, match: re.Match[str]) -> str:
        start, stop = max(0, match.start() - _CONTEXT), match.end() + _CONTEXT
        codes = self._vocabulary.encode(match.string[start:stop])
        return codes[start > 0 : len(codes) - (stop < len(match.string))]  # less any half word

    def _is_given(self, wording: Wording, guides: list[Drawn]) -> bool:
        """Whether the rollouts that have a phrase were given it in their prompts."""
        others = [drawn for drawn in self._background if not wording.is_in(drawn)]
        given, usual = (
            sum(wording.phrase.lower() in d.prompt.lower() for d in side) / max(1, len(side))
            for side in (guides, others)
        )
        return given - usual >= _FROM_PROMPTS


def _is_telling(words: str) -> bool:
    """A number or a sign at its edge adds nothing to a seed. A `<` begins a closing tag."""
    edges = words.removeprefix("< ").partition(" ")[0], words.rpartition(" ")[2]
    return not (is_trivial(words) or any(w.isdecimal() or w in ("<", ">", "\\") for w in edges))


def _pattern_of(words: list[str]) -> re.Pattern[str]:
    """Matches the words in folded text, whatever punctuation is between them."""
    first, *rest = map(re.escape, words)
    # The check for a word's start comes second, so that the search can skip to the word.
    start = f"(?<![a-z0-9_]{first})" if re.match("[a-z0-9_]", words[0]) else ""
    end = "(?![a-z0-9_])" if re.match("[a-z0-9_]", words[-1][-1]) else ""
    return re.compile(r"[^\w\n]{0,12}?".join([first + start, *rest]) + end)


def _spread(places: Sequence[int], most: int) -> Sequence[int]:
    return places[:: len(places) // most + 1]


def _jaccard(first: int, second: int) -> float:
    return (first & second).bit_count() / max(1, (first | second).bit_count())
