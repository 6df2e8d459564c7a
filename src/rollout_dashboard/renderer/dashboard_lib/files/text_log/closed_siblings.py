"""Siblings that have no label: each is the text above a line that ends it, such as its reward."""

from __future__ import annotations

import bisect
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from .split import MESSAGE_START, NUMBER, SIBLING_FIELD, Split
from .values import scalar, unquoted

if TYPE_CHECKING:
    from .samples import Label, SampleText

Fields = dict[str, Any]
_TEXT = re.compile(rf"[^\s{MESSAGE_START}]")
_LAST_VALUE = re.compile(rf"(?<![\w.])(?:{NUMBER}|[Tt]rue|[Ff]alse)(?=[ \t]*$)")
_AWAITS_A_VALUE = (":", "：", "=")


class _Span(NamedTuple):
    start: int
    stop: int


def closed_siblings(
    sample: SampleText, split: Split, body: int, *, opens_with_prompt: bool
) -> tuple[Fields, list[tuple[int, Fields]]]:
    """The fields that all share, and each sibling's own with where its text begins.

    The sample's header ends at `body`. A text that no line has ended yet is not a sibling.
    """
    labels = _labels(sample, split, body)
    if not labels:
        return {}, []
    siblings = _Siblings(sample, split)
    stops = [*(label.start for label in labels), len(sample.text)]
    following = [*labels[1:], None]
    siblings.read_opening(
        _Span(min(body, stops[0]), stops[0]), labels[0], is_prompt=opens_with_prompt
    )
    for label, stop, after in zip(labels, stops[1:], following, strict=True):
        siblings.read(label, stop, after)
    return siblings.shared, siblings.found


def _labels(sample: SampleText, split: Split, body: int) -> list[Label]:
    """A shared label stands above the first sibling's end or below the last, as it is listed."""
    closers = [label for n in split.sibling_ends for label in sample.matches_of(n, body)]
    if not closers:
        return []
    found = [label for n in split.repeated for label in sample.matches_of(n, 0)] + closers
    at, first_listed = 0, min(split.sibling_ends)
    top, bottom = min(closers).start, max(closers).end
    for number in sorted(set(range(len(split.labels))) - split.repeated - split.sibling_ends):
        reach = (at, top) if number < first_listed else (max(at, bottom), len(sample.text))
        if label := next(sample.matches_of(number, *reach), None):
            found.append(label)
            at = label.end
    return sorted(set(found))


class _Siblings:
    """Collects a sample's siblings, from its labels in the order printed."""

    def __init__(self, sample: SampleText, split: Split) -> None:
        self.shared: Fields = {}
        self.found: list[tuple[int, Fields]] = []
        self._sample, self._split, self._text = sample, split, sample.text
        self._above = _Span(0, 0)  # the unlabelled text under the latest label
        self._heading: Fields = {}  # of repeated labels, for the sibling below them
        self._closed_by: set[int] = set()  # the labels that have ended the latest sibling
        self._breaks = _breaks(sample, split)
        self._steps = list(split.step.finditer(self._text)) if split.step else []

    def read_opening(self, span: _Span, first: Label, *, is_prompt: bool) -> None:
        """The text above the first label, which may run into the first sibling."""
        stop = span.stop
        if first.number in self._split.sibling_ends:
            stop = self._end_of_heading(span, has_first_line=is_prompt)
        self._above = _Span(stop, span.stop)
        if self._split.keeps_text and (text := self._sample.text_between(span.start, stop)):
            self.shared["text"] = self._as_text(text)

    def read(self, label: Label, stop: int, after: Label | None) -> None:
        """Take in a label whose value and text reach to `stop`, where `after` begins."""
        split = self._split
        found, end = self._sample.fields_of(label, self._end_of_value(label, stop, after))
        fields = dict(found)
        if fields.get(name := split.names[label.number]) == "" and label.number in split.one_line:
            del fields[name]
            if last := _LAST_VALUE.search(self._text, label.start, label.end):
                fields[name] = scalar(last[0])  # the label has it, as `truncated? False` does
        if label.number in split.sibling_ends:
            self._close(label, fields)
        elif label.number not in split.repeated:
            self.shared |= fields
        elif label.number < min(split.sibling_ends):
            self._heading |= fields
        elif self.found:
            self.found[-1][1].update(fields)
        tag = split.closing_tags.get(label.number, "")
        self._above = _Span(min(end + len(tag) * self._text.startswith(tag, end), stop), stop)

    def _end_of_value(self, label: Label, stop: int, after: Label | None) -> int:
        """The line under a label that has no value, such as a rule, is the next sibling's."""
        if label.number in self._split.one_line:
            is_open = self._text.endswith(_AWAITS_A_VALUE, 0, label.end)
            return stop if is_open else min(stop, self._sample.line_end(label.end))
        if after is None or after.number not in self._split.sibling_ends:
            return stop
        tag = self._split.closing_tags.get(label.number)
        if tag and (closed := self._text.find(tag, label.end, stop)) >= 0:
            return closed + len(tag)
        return self._end_of_heading(_Span(label.end, stop), has_first_line=True)

    def _end_of_heading(self, span: _Span, *, has_first_line: bool) -> int:
        """Of a text that runs into a sibling: at a line that ends it, or else its first line."""
        parts = self._parts(span)
        if len(parts) > 1:
            return parts[0].stop
        if parts and has_first_line:
            return min(span.stop, self._sample.line_end(parts[0].start))
        return span.start

    def _close(self, label: Label, fields: Fields) -> None:
        """Lines that follow each other with no text between them end the same sibling."""
        parts = self._parts(self._above)
        if parts or not self.found or label.number in self._closed_by:
            start, stop = parts[-1] if parts else (label.start, label.start)
            line = self._text.rfind("\n", self._above.start, start)  # keeps its indentation
            text = self._as_text(self._text[start if line < 0 else line + 1 : stop].rstrip())
            own = self._step_of(label) | self._heading | {SIBLING_FIELD: text}
            self.found.append((start, own))
            self._heading, self._closed_by = {}, set()
        self.found[-1][1].update(fields)
        self._closed_by.add(label.number)

    def _parts(self, span: _Span) -> list[_Span]:
        """The texts in a span, between the script's own lines."""
        first = bisect.bisect_left(self._breaks, (span.start,))
        last = bisect.bisect_left(self._breaks, (span.stop,))
        parts, at = [], span.start
        for gap in [*self._breaks[first:last], _Span(span.stop, span.stop)]:
            if text := _TEXT.search(self._text, at, gap.start):
                parts.append(self._without_short_rules(_Span(text.start(), gap.start)))
            at = max(at, gap.stop)
        return [part for part in parts if part.start < part.stop]

    def _without_short_rules(self, part: _Span) -> _Span:
        """A model writes `---` too, so it is the script's only as a text's first or last line."""
        text, (start, stop) = self._text, part
        for pattern in (self._split.ends[n] for n in self._split.markdown_ends):
            if pattern.match(text, max(0, text.rfind("\n", 0, start)), stop):
                below = _TEXT.search(text, self._sample.line_end(start), stop)
                start = below.start() if below else stop
            last_line = text.rfind("\n", start, start + len(text[start:stop].rstrip()))
            if last_line >= 0 and pattern.match(text, last_line, stop):
                stop = last_line
        return _Span(start, stop)

    def _step_of(self, label: Label) -> Fields:
        """From a step's line within the sample. The reader knows of those outside it."""
        place = bisect.bisect_left(self._steps, label.start, key=lambda line: line.start())
        place -= not self._split.step_is_below
        return {"step": int(self._steps[place][1])} if 0 <= place < len(self._steps) else {}

    def _as_text(self, text: str) -> str:
        text = text.replace(MESSAGE_START, "")
        return unquoted(text) if self._split.is_quoted else text


def _breaks(sample: SampleText, split: Split) -> list[_Span]:
    """The lines that belong to no text. A logger's new message only parts two texts."""
    text = sample.text
    patterns = [end for n, end in enumerate(split.ends) if n not in split.markdown_ends]
    patterns += [split.step] if split.step else []
    lines = (found for pattern in patterns for found in pattern.finditer(text))
    breaks = [_Span(found.start(), sample.line_end(found.end())) for found in lines]
    for at in sample.interruptions:
        is_message = text.startswith(MESSAGE_START, at + 1)
        breaks.append(_Span(at, at if is_message else sample.line_end(at + 1)))
    return sorted(breaks)
