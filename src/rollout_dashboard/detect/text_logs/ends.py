"""The lines that end a sample's text."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from functools import lru_cache

from ...renderer.dashboard_lib.files.text_log.samples import INTERRUPTION
from ...renderer.dashboard_lib.files.text_log.split import (
    PIECE,
)
from .excerpts import Log
from .marks import Kind, Mark, shape_of
from .roles import LabelRole

_MOST_ENDS = 16
_LONG_RULE = 8
_TRAINING = re.compile(
    r"(?i)(?<![a-z])(?:loss|epoch|lr|grad_?norm|kl|entropy|checkpoint|ckpt|global_step|microbatch"
    r"|(?:mean|avg|average)[ _](?:reward|score)|reward[_/]mean|it/s|toks?/s)(?![a-z])\W{0,4}\d"
    r"|^\W*(?:final|overall|test|eval|validation) (?:accuracy|score|reward)\W{1,4}\d"
    r"|^\W*(?:saving|saved|evaluating|loading|loaded) (?:model|checkpoint|to|on)\b"
    r"|^\W*(?:step|iter|iteration|batch|update)\W{1,3}\d+(?:/\d+|\W{1,4}\w+[=:] ?-?\d)"
)
_WORDS_IN_A_ROW = re.compile(r"""[^\W\d]+(?: [^\W\d]+){4}|=['"]""")
_STATUS = re.compile(
    r"(?i)^\W*(?:\w+ ){0,3}(?:completed?|finished|done|summary|results|samples|saved .*)\W*$"
    r"|^\W*[\w ()-]{1,40}: *[\d./]+ ?\S{0,10}(?: \S{1,12}){0,2}$"
)
_NOTICE = re.compile(
    r"(?i)^(?:loading|loaded|using|overriding|no meta|namespace\(|# )|\w/[\w.-]+/|warning"
    r"|^[a-z_ ]{1,30}[:=] ?[\w./-]{1,60}$"
)


def end_markers(log: Log, bodies: list[tuple[range, int]], *, is_open: bool) -> list[str]:
    """`bodies` are the samples' lines, each with its last label's. `is_open`: a text comes last."""
    marks = (
        dict.fromkeys(m.shape for n in block[1:] for m in log.marks[n] if m.kind is Kind.RULE)
        for block, _ in bodies
    )
    rules = Counter(itertools.chain.from_iterable(marks))
    ends = [
        rule
        for rule, count in rules.most_common()
        if count >= 0.8 * len(bodies) or (len(rule) >= 2 * _LONG_RULE and count > 1)
    ]
    ends = [rule for rule in ends if len(rule) >= _LONG_RULE or _closes_samples(log, rule, bodies)]
    if not is_open:
        return ends[:_MOST_ENDS]
    trailing: dict[str, list[str]] = defaultdict(list)
    for block, last_label in bodies:
        for number in range(last_label + 1, min(block.stop, last_label + 400)):
            line, marks_here = log.lines[number], log.marks[number]
            if INTERRUPTION.match("\n" + line) or (line.strip() in ends and len(line) > 4):
                break
            is_banner = bool(marks_here) and marks_here[0].kind is Kind.BANNER
            is_banner = is_banner and len(log.places[marks_here[0].shape]) > 1
            if (is_banner and not line.startswith(("###", "***"))) or is_training_line(line):
                trailing[shape_of(line[:40])[:8]].append(line)
                break
    common = sorted(trailing.values(), key=len, reverse=True)
    found = (_common_opening(lines) for lines in common)
    return [*ends, *(marker for marker in found if len(marker.strip()) > 4)][:_MOST_ENDS]


def alike_banners(log: Log, start: Mark | None) -> list[Mark]:
    """Banners that give another score, and print the sample again: `--- Length reward: 1 ---`."""
    if start is None or start.kind is not Kind.BANNER or start.role is not LabelRole.SCORE:
        return []
    frame = start.shape.partition(start.name.split()[0])[0]
    others = (m for m in log.examples.values() if m.kind is Kind.BANNER and m.shape != start.shape)
    return [m for m in others if m.role is start.role and m.shape.startswith(frame)][:6]


def preamble_end(log: Log, head: range) -> str:
    """The last of the settings and notices that open a log, above its first sample; or ""."""
    lines = itertools.takewhile(
        _NOTICE.search, (log.lines[n].rstrip() for n in head if log.has_text(n))
    )
    return next(reversed(list(lines)), "")[:200].replace("{", "\0").partition("\0")[0]


def is_notice(text: str) -> bool:
    """Whether each line of a text is a setting, a result, or a word on how the job went."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    found = (
        _NOTICE.search(line) or _STATUS.search(line) or is_metrics_line(line) for line in lines
    )
    return len(lines) < 30 and all(found) and text[:1] != "{"


def is_metrics_line(line: str) -> bool:
    """Whether a line reports on training, and holds no text of its own."""
    return is_training_line(line) and not _WORDS_IN_A_ROW.search(line)


def is_prose_at(log: Log, line: int) -> bool:
    """Whether a line has several words, and is nothing that a trainer or a library prints."""
    text = log.lines[line]
    is_wordy = text.count(" ") > 3 or (len(text) > 10 and not text.isascii())
    return is_wordy and not is_training_line(text) and not INTERRUPTION.match("\n" + text)


@lru_cache(maxsize=8192)  # every candidate split meets the same lines
def is_training_line(line: str) -> bool:
    """Whether a line is like `loss: 0.3` or `Saving model to out/`."""
    return bool(_TRAINING.search(line, 0, 300))


def _closes_samples(log: Log, rule: str, bodies: list[tuple[range, int]]) -> bool:
    """A model goes on writing after its own `---`. After the script's comes a label, or nothing."""
    closed = 0
    for block, _ in bodies:
        last = max((n for n in log.places[rule] if n in block), default=block.stop)
        below = next((n for n in range(last + 1, block.stop) if log.has_text(n)), None)
        closed += below is None or bool(log.marks[below])
    return closed >= 0.7 * len(bodies)


def _common_opening(lines: list[str]) -> str:
    """As much as these lines share, so that a model's `Step 1:` is not taken for one of them."""
    pieces = [[piece[0] for piece in PIECE.finditer(line[:120])][:40] for line in lines[:20]]
    shared = itertools.takewhile(
        lambda ps: len(set(map(shape_of, ps))) == 1, zip(*pieces, strict=False)
    )
    opening = "".join(ps[0] for ps in shared)
    is_in_a_word = opening[-1:].isalpha() and any(
        line[len(opening) :][:1].isalpha() for line in lines
    )
    return (re.sub(r"[^\W\d]+$", "", opening) if is_in_a_word else opening).rstrip()
