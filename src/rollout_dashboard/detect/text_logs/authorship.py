"""Whether the script or the model wrote the lines that a split takes for the starts of samples."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from enum import Enum, auto

from ...renderer.dashboard_lib.files.text_log.converting import END_TOKEN
from ...renderer.dashboard_lib.files.text_log.split import TEXT_SLOT, TITLE_SLOT, is_rule
from .candidate import Candidate
from .ends import is_metrics_line
from .excerpts import Log
from .marks import MODEL_HEADINGS, Kind
from .roles import LabelRole

BY_THE_SCRIPT, MAYBE_BY_THE_SCRIPT = 0.7, 0.4
_MARKDOWN = re.compile(
    r"[\s'\"]*(?:#{1,6} (?!.*###)|\*\*(?!\*)|[-*+•>] |\d+[.)](?: |$)|([-*_=])\1{2,3}$"
    r"|\$\$|```|\\|</?(?:think|answer|reasoning)>)"
)
_DECORATION = re.compile(r"([^\w\s])\1\1|[─━═]|^\s*\[|\w=[-+]?\d|\|")
SENTENCE = re.compile(r"(?i)\b(?:the|is|are|we|an?|to|and|if|i)\b(?![=:])")
COUNTS_SAMPLES = re.compile(r"(?i)sample|example|episode|epoch|iter|step|trial|case|item|temp|seq")
_NUMBERS = re.compile(r"\d{1,9}")
_LINES_FROM_THE_TOP = 3


class Counting(Enum):
    """How a number in the start lines changes through the log."""

    RISES = auto()
    CYCLES = auto()  # 1 to 4 again and again, as siblings are numbered
    RESTARTS = auto()  # at uneven lengths, as a model's lists do
    NONE = auto()


def authorship(candidate: Candidate, log: Log) -> float:
    """From 0, surely the model, to 1, surely the script."""
    start, places = candidate.start, candidate.places
    if start is None or "holds" in candidate.entry:
        return 1
    above, _, line = candidate.entry["start"][0].rpartition("\n")
    counts = counting(candidate, log)
    is_logged = bool(places) and is_metrics_line(log.lines[places[0]])
    is_logged = is_logged or _follows_metrics(candidate, log)
    is_heading = MODEL_HEADINGS.fullmatch(start.name) and not _DECORATION.search(line.lstrip("#"))
    is_ruled = is_rule(above) and not _MARKDOWN.match(above)
    if (_MARKDOWN.match(line) or is_heading) and not (
        is_logged or is_ruled or start.role is LabelRole.PROMPT
    ):
        if counts is not Counting.NONE:
            return 0.8 * (counts is Counting.RISES and _is_a_long_count(candidate, log))
        has_questions = line.endswith(TITLE_SLOT) and _asks_questions(candidate, log)
        return 0.45 if has_questions else 0.2
    if END_TOKEN.fullmatch(line):
        return 0.5  # a model that writes on after it is still within one sample
    is_decorated = is_ruled or is_logged or start.kind is Kind.RULE or _DECORATION.search(line)
    is_label = start.role is not LabelRole.NONE or len(candidate.labels) > 1
    if not (is_decorated or is_label or line.endswith(TEXT_SLOT)) and _are_sentences(
        candidate, log
    ):
        return 0.1
    base = 0.8 if is_decorated else 0.6 if is_label else 0.3
    has_ids = line.endswith(TEXT_SLOT) and any(
        len(set(column)) > max(8, 0.9 * len(column)) for column in _columns(candidate, log)
    )
    names_samples = is_decorated or is_label or COUNTS_SAMPLES.search(line) or start.name == "field"
    is_counted = (
        has_ids or counts is Counting.RISES or (counts is Counting.CYCLES and bool(names_samples))
    )
    return min(1, base + 0.5 * is_counted + 0.15 * min(3, files_opened(candidate, log)))


def counting(candidate: Candidate, log: Log) -> Counting:
    """Of the numbers in the start lines, the most regular."""
    found = set(map(_counting, _columns(candidate, log)))
    return next((kind for kind in Counting if kind in found), Counting.NONE)


def _columns(candidate: Candidate, log: Log) -> list[tuple[int, ...]]:
    count = len(_NUMBERS.findall(candidate.start.example)) if candidate.start else 0
    rows = [list(map(int, _NUMBERS.findall(log.lines[n][:200])[:count])) for n in candidate.places]
    return list(zip(*(row for row in rows if len(row) == count), strict=True))


def _counting(numbers: tuple[int, ...]) -> Counting:
    falls = [n for n in range(1, len(numbers)) if numbers[n] < numbers[n - 1]]
    if len(set(numbers)) < 2:
        return Counting.NONE
    if len(falls) <= (len(set(numbers)) - 1) / 10:
        values = sorted(set(numbers))
        gaps = Counter(b - a for a, b in itertools.pairwise(values))
        is_by_chance = len(values) < 7 and max(gaps.values()) < max(2, len(values) - 2)
        return Counting.NONE if is_by_chance else Counting.RISES
    rounds = Counter(numbers[a:b] for a, b in itertools.pairwise([0, *falls, len(numbers)]))
    is_even = rounds.most_common(1)[0][1] >= max(2, 0.7 * len(falls))
    return Counting.CYCLES if is_even else Counting.RESTARTS


def _is_a_long_count(candidate: Candidate, log: Log) -> bool:
    """One reply's list rises too, but only to a few."""
    rising = (c for c in _columns(candidate, log) if _counting(c) is Counting.RISES)
    return any(max(column) > 7 and len(set(column)) > len(column) / 8 for column in rising)


def _follows_metrics(candidate: Candidate, log: Log) -> bool:
    above = [log.above(line) for line in candidate.places[:40]]
    logged = sum(line is not None and is_metrics_line(log.lines[line]) for line in above)
    return logged > max(1, 0.8 * len(above))


def _are_sentences(candidate: Candidate, log: Log) -> bool:
    """Prose too has lines that open with a few words and a number."""
    lines = [log.lines[n].rstrip() for n in candidate.places[:40]]
    sentences = sum(bool(SENTENCE.search(line)) or line.endswith((".", "?")) for line in lines)
    is_header = candidate.start is not None and candidate.start.kind is Kind.HEADER
    return is_header and sentences * 2 > len(lines) and not COUNTS_SAMPLES.search(lines[0][:40])


def _asks_questions(candidate: Candidate, log: Log) -> bool:
    """A model's own headings are no whole sentences."""
    lines = [log.lines[n].rstrip() for n in candidate.places]
    return sum(line.count(" ") > 4 and line[-1] in ".?" for line in lines) >= 0.6 * len(lines)


def files_opened(candidate: Candidate, log: Log) -> int:
    """How many files begin with such a line, if nearly all do."""
    heads = [part for part, excerpt in zip(log.parts, log.excerpts, strict=True) if excerpt.is_head]
    places = set(candidate.places)
    tops = (itertools.islice(filter(log.has_text, head), _LINES_FROM_THE_TOP) for head in heads)
    opened = sum(not places.isdisjoint(top) for top in tops)
    return opened if opened >= 0.8 * len(heads) else 0
