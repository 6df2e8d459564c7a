"""Logs that print each conversation in its chat template, with no labels of their own."""

from __future__ import annotations

import bisect
import itertools
import re
from collections import Counter
from typing import Any

from ...renderer.dashboard_lib.files.text_log.split import ANYWHERE
from .candidate import Candidate
from .ends import end_markers
from .excerpts import OPENS_A_TURN, Log
from .labels import is_rule_at
from .roles import LabelRole

_LINES_ABOVE = 4  # how far above its first turn a conversation may begin
_OPENING = 16  # characters that lines share if they are of one kind
_LONGEST_MARKER = 380
_SCORE = re.compile(r"(?i) ((?:[a-z]{1,20}_)?(?:score|reward)[:=]) ?-?\d")
_COMMAND = re.compile(r".* --?[A-Za-z][\w-]*(?= |$)")


def chat_candidate(log: Log) -> Candidate | None:
    """Split at the line of each conversation's first turn, or at the command above it."""
    turns = [n for n, line in enumerate(log.lines) if _may_open(line) and OPENS_A_TURN.search(line)]
    if len(turns) < 3:
        return None
    marker, places = _marker_at(log, turns[0])
    for line in range(turns[0] - 1, max(turns[0] - 1 - _LINES_ABOVE, -1), -1):
        other, lines = _marker_at(log, line)
        if _COMMAND.fullmatch(other) and abs(len(lines) - len(places)) <= len(log.parts):
            marker, places = other, lines
    if len(places) < 3:
        return None
    bodies = [
        (range(start, stop), max(start, turns[bisect.bisect_left(turns, stop) - 1]))
        for start, stop in itertools.pairwise(places[:90])
    ]
    entry: dict[str, Any] = {"start": [marker], "holds": "chat"}
    if values := _values_below(log, bodies):
        entry |= {"labels": values, "one_line": values}
    ends = end_markers(log, bodies, is_open=True)
    return Candidate(entry | ({"end": ends} if ends else {}), blocks=len(places))


def _values_below(log: Log, bodies: list[tuple[range, int]]) -> list[str]:
    """The labels of the scores and references that follow nearly every conversation."""
    counts, examples = Counter[str](), dict[str, str]()
    for block, last in bodies:
        found: dict[str, str] = {}
        for line in range(last + 1, block.stop):
            if is_rule_at(log, line) and len(log.lines[line]) > 8:
                break  # what follows heads the next conversation
            opening = [
                m for m in log.marks[line][:1] if m.role in (LabelRole.SCORE, LabelRole.REFERENCE)
            ]
            found |= {mark.shape: mark.example for mark in opening}
            has_score = any(mark.role is LabelRole.SCORE for mark in opening)
            if log.marks[line] and not has_score and (score := _SCORE.search(log.lines[line])):
                found[score[1]] = ANYWHERE + score[1]
        counts.update(list(found))
        examples = examples | {shape: found[shape] for shape in found if shape not in examples}
    return [example for shape, example in examples.items() if counts[shape] >= 0.8 * len(bodies)]


def _may_open(line: str) -> bool:
    return "<" in line or len(line) < 10 or "INST]" in line or line.startswith("A chat ")


def _marker_at(log: Log, line: int) -> tuple[str, list[int]]:
    """How the lines that are like this one begin, and which they are."""
    text = log.lines[line]
    turn = OPENS_A_TURN.search(text)
    is_bare = turn is not None and (turn.start() == 0 or text.startswith("<"))
    opening = text[: turn.end()] if turn and is_bare else text[:_OPENING]
    places = [n for n, other in enumerate(log.lines) if opening and other.startswith(opening)]
    if is_bare:
        return opening, places
    columns = zip(*(log.lines[n][:_LONGEST_MARKER] for n in places), strict=False)
    shared = text[: len(list(itertools.takewhile(lambda column: len(set(column)) == 1, columns)))]
    shared = shared[: turn.start()] if turn else shared
    command = _COMMAND.match(shared)  # what follows its last option is the prompt
    return command[0] if command else shared.rstrip(), places
