"""Whether the script or the model wrote the lines that a split takes for the starts of samples."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from enum import Enum, auto

from ...renderer.dashboard_lib.files.text_log.converting import END_TOKEN
from ...renderer.dashboard_lib.files.text_log.split import (
    ALONE_SLOT,
    TEXT_SLOT,
    TITLE_SLOT,
    is_rule,
)
from .candidate import Candidate
from .ends import is_metrics_line, is_notice, is_prose_at
from .excerpts import Log
from .marks import MODEL_HEADINGS, Kind
from .roles import LabelRole

BY_THE_SCRIPT, MAYBE_BY_THE_SCRIPT = 0.7, 0.4
_MARKDOWN = re.compile(
    r"[\s'\"]*(?:#{1,6} (?!.*###)|\*\*(?!\*)|[-*+•>] |\d+[.)](?: |$)|([-*_=])\1{2,3}$"
    r"|\$\$|```|\\|</?(?:think|answer|reasoning)>)"
)
_DECORATION = re.compile(r"([^\w\s.!?])\1\1|[─━═]|^\s*\[|\w=[-+]?\d|\|")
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


def authorship(candidate: Candidate, log: Log, *, is_named: bool = False) -> float:
    """From 0, surely the model, to 1, surely the script. `is_named`: the labels show samples."""
    start, places = candidate.start, candidate.places
    if start is None or "holds" in candidate.entry:
        return 1
    if is_named:
        return 0.6 if _is_within_a_prompt(candidate, log) else 1
    above, _, line = candidate.entry["start"][0].rpartition("\n")
    is_logged = bool(places) and is_metrics_line(log.lines[places[0]])
    is_set_apart = is_logged or _follows_metrics(candidate, log)
    is_set_apart = is_set_apart or (is_rule(above) and not _MARKDOWN.match(above))
    is_heading = MODEL_HEADINGS.fullmatch(start.name) and not _DECORATION.search(line.lstrip("#"))
    is_markdown = (_MARKDOWN.match(line) or is_heading) and start.role is not LabelRole.PROMPT
    if is_markdown and not is_set_apart:
        return _of_markdown(candidate, log)
    if END_TOKEN.fullmatch(line):
        return 0.5  # a model that writes on after it is still within one sample
    if is_set_apart or start.kind is Kind.RULE or _DECORATION.search(line):
        by_form = 0.8
    elif start.role is not LabelRole.NONE or line.endswith(ALONE_SLOT) or len(candidate.labels) > 1:
        by_form = 0.6
    elif not line.endswith(TEXT_SLOT) and _are_sentences(candidate, log):
        return 0.1
    else:
        by_form = 0.3
    may_cycle = by_form > 0.3 or bool(COUNTS_SAMPLES.search(line)) or start.name == "field"
    is_counted = _is_counted(candidate, log, may_cycle=may_cycle)
    return min(1, by_form + 0.5 * is_counted + 0.15 * min(3, files_opened(candidate, log)))


def _is_within_a_prompt(candidate: Candidate, log: Log) -> bool:
    """Whether the start is a sentence, with more prose above it in the first sample."""
    opening, *rest = candidate.entry["start"][0].split("\n")
    is_wording = SENTENCE.search(opening) and opening.strip().count(" ") > 2
    if not is_wording or _DECORATION.search(opening) or not candidate.places:
        return False
    line: int | None = candidate.places[0]
    for _ in range(1 + len(rest)):
        line = None if line is None else log.above(line)
    return line is not None and is_prose_at(log, line) and not is_notice(log.lines[line])


def _of_markdown(candidate: Candidate, log: Log) -> float:
    """A heading, a list item or a short rule is the model's, unless it counts far or asks."""
    counts = counting(candidate, log)
    if counts is not Counting.NONE:
        return 0.8 * (counts is Counting.RISES and _is_a_long_count(candidate, log))
    is_titled = TITLE_SLOT in candidate.entry["start"][0]
    return 0.45 if is_titled and _asks_questions(candidate, log) else 0.2


def _is_counted(candidate: Candidate, log: Log, *, may_cycle: bool) -> bool:
    """By a number that rises, one that numbers siblings, or an id before each text."""
    counts = counting(candidate, log)
    if counts is Counting.RISES or (counts is Counting.CYCLES and may_cycle):
        return True
    columns = _columns(candidate, log) if TEXT_SLOT in candidate.entry["start"][0] else []
    return any(len(set(column)) > max(8, 0.9 * len(column)) for column in columns)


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
