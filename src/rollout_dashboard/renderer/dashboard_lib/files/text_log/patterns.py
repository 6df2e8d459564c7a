"""A `text_log`'s `patterns`: printed lines with a slot for each value, as in a format string.

    [{n:number}] reward={reward:number} | {response}

A pattern is matched one fixed part after another, and never goes back, so its cost is bounded.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from .split import MESSAGE_START, NUMBER, VERDICT, pieces_pattern
from .values import scalar, unquoted, verdict_in

if TYPE_CHECKING:
    from .samples import SampleText

SLOT = re.compile(r"\{([^{}:.]{1,60})(?::(number|word|quoted)|(\.\.\.))?\}")
QUOTED = re.compile(r"""'[^'\\\n]*(?:\\.[^'\\\n]*)*'|"[^"\\\n]*(?:\\.[^"\\\n]*)*\"""")
TRUTH = rf"True|False|true|false|{VERDICT}"
_VALUES = {"number": rf"({NUMBER}|{TRUTH}|-?nan|-?inf|None)", "word": r"(\w{1,40})(?!\w)"}
_SPACES, _LINE_END = r"[ \t]{0,200}(?![ \t])", r"[ \t]{0,200}(?![^\n])"
_MOST_SLOTS = 24

Fields = dict[str, Any]


class _Part(NamedTuple):
    """Fixed wording with its numbers and words, and the text that follows it, if any."""

    wording: re.Pattern[str]
    names: list[str]
    text: str = ""
    kind: str = ""  # of the text: "quoted", "..." or none


class _Match(NamedTuple):
    start: int
    number: int  # of the pattern
    fields: Fields
    end: int


class LinePattern:
    """One checked and compiled pattern."""

    def __init__(self, written: str) -> None:
        slots = list(SLOT.finditer(written))
        if "\n" in written or not 0 < len(slots) <= _MOST_SLOTS:
            raise ValueError(
                f"patterns: {written!r} must be one line with slots, such as {{reply}}."
            )
        self._parts: list[_Part] = []
        wording, names, at = rf"\n{MESSAGE_START}?{_SPACES}", list[str](), 0
        is_blank = True
        for slot in slots:
            fixed, at = written[at : slot.start()], slot.end()
            wording += pieces_pattern(fixed if self._parts or names else fixed.lstrip())
            is_blank = is_blank and not fixed.strip()
            if slot[2] in _VALUES:
                wording, is_blank = wording + _VALUES[slot[2]], False
                names.append(slot[1])
                continue
            if (is_blank and slot[2] != "quoted") or (slot[3] and written[at:].strip()):
                rule = "wording before each text, and nothing after a {text...}"
                raise ValueError(f"patterns: {written!r} needs {rule}.")
            wording += "(?=['\"])" * (slot[2] == "quoted")
            self._parts.append(_Part(re.compile(wording), names, slot[1], slot[2] or slot[3] or ""))
            wording, names, is_blank = "", [], True
        if closing := wording + pieces_pattern(written[at:].rstrip()):
            self._parts.append(_Part(re.compile(closing + _LINE_END), names))
        self.opening = self._parts[0].wording
        self.open_text = self._parts[-1].text if self._parts[-1].kind == "..." else ""

    def match(self, text: str, start: int, stop: int) -> tuple[Fields, int, bool]:
        """The values of the line at `start`, their end, and whether all of the pattern fits.

        Where it stops fitting, a text runs to the line's end. An open text is left to the caller.
        """
        fields: Fields = {}
        at, pending, fits = start, "", True
        for part in self._parts:
            find = part.wording.search if pending else part.wording.match
            if not (found := find(text, at, stop)):
                fits = False
                break
            if pending:
                fields[pending] = text[at : found.start()].strip()
            fields |= zip(part.names, map(_value, found.groups()), strict=True)
            at, pending = found.end(), "" if part.kind else part.text
            if part.kind == "quoted":
                if not (quoted := QUOTED.match(text, at, stop)):
                    pending, fits = part.text, False
                    break
                at, fields[part.text] = quoted.end(), unquoted(quoted[0])
        if pending:
            end = text.find("\n", at) % (len(text) + 1)
            at, fields[pending] = end, text[at:end].strip()
        return fields, at, fits


def _value(written: str) -> Any:
    verdict = verdict_in(written) if re.fullmatch(VERDICT, written) else {}
    return next(iter(verdict.values())) if verdict else scalar(written)


def patterned_records(sample: SampleText, patterns: list[LinePattern]) -> list[tuple[int, Fields]]:
    """A pattern that comes again begins a sibling, which keeps the values of earlier patterns."""
    matches = list(_matches(sample.text, patterns))
    records: list[tuple[int, Fields]] = []
    held: dict[int, Fields] = {}
    stops = [*(match.start for match in matches[1:]), len(sample.text)]
    for match, stop in zip(matches, stops, strict=False):
        if name := patterns[match.number].open_text:
            match.fields[name] = sample.text_between(match.end, stop)
        if not held or match.number <= max(held):
            held = {number: fields for number, fields in held.items() if number < match.number}
            records.append((match.start, {k: v for own in held.values() for k, v in own.items()}))
        held[match.number] = match.fields
        records[-1][1].update(match.fields)
    return records


def _matches(text: str, patterns: list[LinePattern]) -> Iterator[_Match]:
    """Where several patterns fit a line, the one with the longest opening has it.

    A line that only opens like one is a sample that was cut short, and is kept. But if texts run
    on over lines, it is more likely a line of such a text.
    """
    is_strict = any(pattern.open_text for pattern in patterns)
    openings: dict[int, list[tuple[int, int]]] = {}
    for number, pattern in enumerate(patterns):
        for found in pattern.opening.finditer(text):
            openings.setdefault(found.start(), []).append((-found.end(), number))
    starts = sorted(openings)
    for start, stop in zip(starts, [*starts[1:], len(text)], strict=False):
        tried = ((n, *patterns[n].match(text, start, stop)) for _, n in sorted(openings[start]))
        number, fields, end, fits = max(tried, key=lambda found: found[-1])
        if fits or not is_strict:
            yield _Match(start, number, fields, end)
