"""Divide a log's excerpts at the lines that may start samples."""

from __future__ import annotations

import bisect
import itertools
import statistics

from .ends import alike_banners, is_metrics_line, is_notice, is_prose_at
from .excerpts import Log
from .labels import is_rule_at
from .marks import Kind, Mark

_MOST_BLOCKS = 90


class Stretches:
    """The lines from each start to the next, and those that no start covers."""

    def __init__(self, log: Log, start: Mark | None, places: list[int], *, is_bare: bool) -> None:
        self._log, self._start = log, start
        self.blocks: list[range] = []
        self.heads: list[range] = []  # what precedes each file's first start
        self.without_starts: list[range] = []
        self.empty: list[range] = []  # from one line of metrics to the next, with no text between
        self.rivals = alike_banners(log, start)
        stops = sorted(n for mark in self.rivals for n in log.places[mark.shape])
        is_logged = bool(start and places) and is_metrics_line(log.lines[places[-1]])
        for part, excerpt in zip(log.parts, log.excerpts, strict=True):
            inside = places[
                bisect.bisect_left(places, part.start) : bisect.bisect_left(places, part.stop)
            ]
            bounds = inside + [part.stop] * (excerpt.is_tail or len(inside) == 1)
            blocks = [_cut(first, stop, stops) for first, stop in itertools.pairwise(bounds)]
            if is_logged and not is_bare:
                empty = {b for b in blocks if not any(is_prose_at(log, n) for n in b[1:])}
                if len(empty) > 1 + len(blocks) / 5:
                    self.empty += sorted(empty, key=min)[:_MOST_BLOCKS]
                    blocks = [block for block in blocks if block not in empty]
            self.blocks += blocks[: max(1, _MOST_BLOCKS // len(log.parts))]
            if not inside:
                self.without_starts.append(part)
            if excerpt.is_head and inside:
                self.heads.append(range(part.start, inside[0]))

    def begins_at_the_top(self) -> bool:
        """A rule may close each sample instead of opening it, and then none is above the first."""
        if not self._start or self._start.kind is not Kind.RULE:
            return False
        log, sizes = self._log, [sum(map(self._log.has_text, block)) for block in self.blocks]
        has_text = [
            0 < sum(map(log.has_text, head)) <= 2 * max(sizes, default=0) for head in self.heads
        ]
        ends = [p for p, e in zip(log.parts, log.excerpts, strict=True) if e.is_tail]
        lasts = [n for part in ends if (n := log.above(part.stop)) is not None]
        is_closed = any(is_rule_at(log, line) for line in lasts)
        is_plain = all(not log.marks[n] for head in self.heads for n in head[:1])
        is_long = all(sum(len(log.lines[n]) for n in head) > 60 for head in self.heads)
        prose = [_prose_length(log, lines) for lines in (*self.heads, *self.blocks)]
        is_alike = min(prose[: len(self.heads)], default=0) > max(
            60, statistics.median(prose or [0]) / 3
        )
        is_a_sample = is_closed or is_alike or (is_plain and is_long)
        return bool(has_text) and all(has_text) and is_a_sample

    def has_a_bare_file(self) -> bool:
        """Whether one file is a text with no start above it, while the others open with one."""
        log = self._log
        files = (p for p, e in zip(log.parts, log.excerpts, strict=True) if e.is_head and e.is_tail)
        bare = [part for part in files if part in self.without_starts]
        has_preamble = any(log.has_text(line) for head in self.heads for line in head)
        are_opened = len(self.heads) > len(bare) and not has_preamble
        return are_opened and any(_prose_length(log, part) > 200 for part in bare)


def _prose_length(log: Log, lines: range) -> int:
    texts = (log.lines[n] for n in lines[:200] if is_prose_at(log, n))
    return sum(len(text) for text in texts if not is_notice(text))


def _cut(first: int, stop: int, stops: list[int]) -> range:
    """The lines from `first` to `stop`, or to the first of `stops` between them."""
    after = bisect.bisect_right(stops, first)
    return range(first, min([stop, *stops[after : after + 1]]))
