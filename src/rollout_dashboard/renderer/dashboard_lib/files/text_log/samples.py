"""One sample's cleaned text, from its first line to the next sample's, as flat records."""

from __future__ import annotations

import bisect
import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from .closed_siblings import closed_siblings
from .patterns import patterned_records
from .split import MESSAGE_START, VERDICT_FIELD, Split
from .tables import separated_rows, table_rows
from .values import column_names, leading_object, line_fields, pairs, unquoted, verdict_in

# What trainers and libraries print between samples. Such a line ends the text above it.
INTERRUPTION = re.compile(
    rf"\n(?:{MESSAGE_START}|\{{'(?:loss|eval_\w+|train_runtime)': |wandb: |step:\d+ - "
    r"|(?:INFO|WARNING) \d\d-\d\d \d\d:\d\d:\d\d |\[(?:INFO|WARNING)\|\w+\.py:\d+\] "
    r"|\[\d{4}-\d\d-\d\d [\d:,]+\] \[(?:INFO|WARNING)\] |/[^\s:]{1,300}\.py:\d+: \w*Warning: "
    r"|Setting `pad_token_id` to |The attention mask (?:and the pad token id were|is) not set)"
)
_TEXT = re.compile(rf"[^\s{MESSAGE_START}]")
_MAY_BE_A_TICK = re.compile("[✓✔✅✗✘❌]|PASS|FAIL|CORRECT|WRONG")
_HAS_VALUE = re.compile(r"\d|[Tt]rue|[Ff]alse")
_TEMPLATE_TOKEN = re.compile(
    r"<(?:[|｜]|bos>|s>|start_of_turn>)|\[INST\]|(?<=\n)(?:(?:system|user)$|A chat )"
)
# A short remark under the token that ends a sequence is the script's, such as `Invalid equation`.
_AFTER_THE_END = re.compile(r"(<\|(?:im_end|endoftext|eot_id)\|>) ?\n[^<]*\Z")
_OPENS_A_REPLY = re.compile(
    r"[\n>|｜](?:assistant|model|Assistant)\b|\[/INST\]|ASSISTANT:|Assistant:|### Response:"
)
_OPENS_AN_OBJECT = re.compile(r"""(?<=\n)\((?=["'])|\[?\{""")
_END_OF_A_BANNER = re.compile(r" (?:={3,80}|-{3,80}|\*{3,80}) ?$")
Fields = dict[str, Any]


class Label(NamedTuple):
    start: int
    end: int
    number: int  # in the split's list


def records_in(text: str, split: Split) -> list[tuple[int, Fields]]:
    """Each record, with how far into the sample it begins. Siblings are a record each."""
    if split.holds == "table":
        return list(table_rows(text[1:]))
    if split.separator:
        return list(separated_rows(text[1:], split.separator, split.columns))
    if split.patterns:
        return patterned_records(SampleText(text, split, 0), split.patterns)
    opening = split.start.match(text) if split.start and split.has_header else None
    if opening and opening.lastindex in split.kept_starts:
        opening = None
    header_end = opening.end(opening.lastindex or 0) if opening else 0
    if split.holds == "object":
        return _objects(text, header_end)
    reply = _OPENS_A_REPLY.search(text) if split.holds == "chat" else None
    if split.holds == "chat" and not reply:
        return []  # only a prompt so far
    # Another process may print into the middle of a prompt, which must not cost the reply.
    sample = SampleText(text, split, reply.end() if reply else 0)
    if split.sibling_ends:
        return _closed_records(sample, split, opening)
    labels = sample.labels()
    first = labels[0].start if labels else len(text)
    body = min(first, sample.line_end(header_end)) if opening else 0
    if split.has_inline_text:
        body = min(body, header_end)
    fields = _header_fields(text[:body], split)
    if split.holds == "chat":
        token = _TEMPLATE_TOKEN.search(text, 0, header_end)
        body, fields = token.start() if token else header_end, {}
    shared, own, unlabelled = _labelled(sample, split, labels, body, len(text))
    fields |= shared
    if split.skips_empty and not unlabelled:
        return []
    if split.keeps_text and (unlabelled or fields):
        if split.is_by_line:
            lines = _listed_lines(unlabelled.replace(MESSAGE_START, ""), split)
            return [(n, fields | {"text": line}) for n, line in lines]
        fields["text"] = _as_text(unlabelled, split)
    elif not labels:
        return []
    return _turns(fields, own, split) if split.roles else _siblings(fields, own)


def _closed_records(
    sample: SampleText, split: Split, opening: re.Match[str] | None
) -> list[tuple[int, Fields]]:
    """A record for each sibling that a line ends. `opening` is a start that is not in the text."""
    text = sample.text
    body = opening.end(opening.lastindex or 0) if opening else 0
    if opening and not split.has_inline_text:
        body = sample.line_end(body)
    kept = split.start.match(text) if split.start and split.has_header and not opening else None
    shared, own = closed_siblings(sample, split, body, opens_with_prompt=bool(kept))
    labels = (next(sample.matches_of(n, 0, body), None) for n in range(len(split.labels)))
    header_end = min((label.start for label in labels if label), default=body)
    shared = _header_fields(text[:header_end], split) | shared
    return _dealt_out(shared, [(at, shared | fields) for at, fields in own])


def _labelled(
    sample: SampleText, split: Split, labels: list[Label], body: int, length: int
) -> tuple[Fields, list[tuple[Label, Fields]], str]:
    """The fields that siblings share, those of each repeated label, and the unlabelled text."""
    bounds = [*(label.start for label in labels), length]
    shared: Fields = {}
    own: list[tuple[Label, Fields]] = []
    unlabelled = sample.text_between(body, bounds[0]) if split.keeps_text else ""
    is_per_sibling = False  # the first unlabelled text is under a sibling's value
    for label, stop in zip(labels, bounds[1:], strict=True):
        found, end = sample.fields_of(label, stop)
        is_repeated = label.number in split.repeated
        if split.keeps_text and not unlabelled:
            unlabelled = sample.text_between(end, stop)
            is_per_sibling = is_repeated and not split.roles and not split.is_by_line
        if is_per_sibling and is_repeated:
            below = _as_text(sample.text_between(end, stop), split)
            is_first = label.number == min(split.repeated)
            found = found | {"text": below} if below or is_first else found
        if is_repeated:
            own.append((label, found))
        else:
            shared |= found
    return shared, own, unlabelled


def _as_text(unlabelled: str, split: Split) -> str:
    text = unlabelled.replace(MESSAGE_START, "")
    return unquoted(text) if split.is_quoted else text


def _header_fields(header: str, split: Split) -> Fields:
    """The values in a sample's start, and its title."""
    title = split.title.search(header) if split.title else None
    if title:
        header = header[: title.start(1)] + header[title.end(1) :]
    line = header.replace("\n", " | ")
    fields = dict(_header_pairs(line) if len(header) < 200 else pairs(line))
    if split.has_verdicts or _MAY_BE_A_TICK.search(header, 0, 200):
        fields |= verdict_in(header)
    return fields | {"title": title[1].rstrip(" \t=*#>~─━═-")} if title else fields


def _listed_lines(text: str, split: Split) -> Iterator[tuple[int, str]]:
    """Each line that has text, without its bullet, and its number."""
    lines = filter(None, (line.strip().removeprefix("- ") for line in text.split("\n")))
    return enumerate(map(unquoted, lines) if split.is_quoted else lines)


def _objects(text: str, header_end: int) -> list[tuple[int, Fields]]:
    """A printed dict, each dict of a printed list, or a tuple with its items as columns."""
    if not (found := _OPENS_AN_OBJECT.search(text, text.rfind("\n", 0, header_end) + 1)):
        return []
    at = found.start()
    value = leading_object(text[at:].replace(MESSAGE_START, "").rstrip())
    if value is None:
        raise ValueError("This sample is not whole JSON or a Python dict.")
    if found[0] == "(":
        value = dict(zip(column_names(len(value)), value, strict=True))
    items, header = value if isinstance(value, list) else [value], pairs(text[:at])
    return [(n, header | item) for n, item in enumerate(items) if isinstance(item, dict)]


def _turns(
    shared: Fields, own: list[tuple[Label, Fields]], split: Split
) -> list[tuple[int, Fields]]:
    messages = []
    for label, fields in own:
        if role := split.roles.get(label.number):
            messages.append({"role": role, "content": str(fields[split.names[label.number]])})
        else:
            shared |= fields
    return [(0, shared | {"messages": messages})]


def _siblings(shared: Fields, own: list[tuple[Label, Fields]]) -> list[tuple[int, Fields]]:
    """A sibling begins wherever the first of the repeated labels comes again."""
    first = min((label.number for label, _ in own), default=None)
    records: list[tuple[int, Fields]] = []
    for label, fields in own:
        if label.number == first:
            records.append((label.start, shared | fields))
        elif records:
            records[-1][1].update(fields)
    return _dealt_out(shared, records) or [(0, shared)]


def _dealt_out(shared: Fields, records: list[tuple[int, Fields]]) -> list[tuple[int, Fields]]:
    """Give each sibling its item of a shared list that has one for each."""
    for name, values in shared.items() if len(records) > 1 else ():
        if isinstance(values, list) and len(values) == len(records):  # `Rewards: [0.0, 1.0]`
            for (_, fields), value in zip(records, values, strict=True):
                fields[name] = value
    return records


@lru_cache(maxsize=256)  # most labels are printed alike each time
def _pairs_in_label(written: str) -> Fields:
    return pairs(written) if _HAS_VALUE.search(written) else {}


def _line_fields(name: str, line: str) -> Fields:
    return line_fields(name, _END_OF_A_BANNER.sub("", line).rstrip(" \t|,;"))


# Rewards, references and headers recur. Records then share their lists, which nothing changes.
_short_line_fields = lru_cache(maxsize=1024)(_line_fields)
_header_pairs = lru_cache(maxsize=256)(pairs)


class SampleText:
    """Finds the labels in a sample's text, and what each of them holds."""

    def __init__(self, text: str, split: Split, ends_from: int) -> None:
        self.text, self._split = text, split
        self.interruptions = [found.start() for found in INTERRUPTION.finditer(text, ends_from)]
        self._ends = self.interruptions.copy()
        self._markdown_ends: list[int] = []
        for number, pattern in enumerate(split.ends):
            ends = self._markdown_ends if number in split.markdown_ends else self._ends
            ends += [found.start() for found in pattern.finditer(text, ends_from)]
        self._ends.sort()
        self._markdown_ends.sort()

    def labels(self) -> list[Label]:
        """The labels that the script printed, in order. The model may have written more."""
        split, text = self._split, self.text
        chosen: list[Label] = []
        at = 0
        for number, pattern in enumerate(split.labels):
            if not (found := pattern.search(text, at)):
                continue
            if number in split.repeated:
                chosen += (Label(*match.span(), number) for match in pattern.finditer(text, at))
                if number + 1 not in split.repeated:
                    at = max(label.end for label in chosen)
                continue
            if number in split.one_line and chosen and chosen[-1].number not in split.one_line:
                found = self._last_of(number, found)
            at = found.end()
            chosen.append(Label(found.start(), at, number))
        return sorted(chosen) if split.repeated else chosen

    def matches_of(self, number: int, start: int, stop: int = sys.maxsize) -> Iterator[Label]:
        """Wherever one label stands in a part of the text."""
        found = self._split.labels[number].finditer(self.text, start, stop)
        return (Label(*match.span(), number) for match in found)

    def _last_of(self, number: int, first: re.Match[str]) -> re.Match[str]:
        """Under a text, the script's `Reward:` is the last one before the next label or end."""
        text, labels = self.text, self._split.labels
        if not (later := list(labels[number].finditer(text, first.end()))):
            return first
        others = (list(pattern.finditer(text)) for pattern in labels[number + 1 :])
        following = next((found[-1].start() for found in others if found), len(text))
        bound = min(following, self._end_after(first.start() + 1, len(text)))
        return next((match for match in reversed(later) if match.start() < bound), first)

    def fields_of(self, label: Label, stop: int) -> tuple[Fields, int]:
        """A label's value and any pairs printed with it, and where they end."""
        text, name = self.text, self._split.names[label.number]
        more = _pairs_in_label(text[label.start : label.end])
        if name == VERDICT_FIELD and (verdict := verdict_in(text[label.start : label.end])):
            return verdict, label.end
        if label.number in self._split.verdict_labels:
            more = more | verdict_in(text[label.start : label.end])
        tag = self._split.closing_tags.get(label.number)
        if tag and (closed := text.rfind(tag, label.end, stop)) >= 0:
            stop = closed
        bracket = "]" * text.endswith("[", 0, label.end)  # as in `Reward[0.5]`
        if label.number not in self._split.one_line:
            written = self.text_between(label.end, stop).removesuffix(bracket)
            if not written and name in more:  # `reward 0.5` is a label and its value at once
                return more, stop
            return more | {name: unquoted(written) if self._split.is_quoted else written}, stop
        if name in more and not _TEXT.search(text, label.end, self.line_end(label.end)):
            return more, label.end
        first = _TEXT.search(text, label.end, stop)
        at = first.start() if first else stop
        if not first or (at - label.end > 2 and self._end_after(label.end, at) < at - 2):
            return more | {name: ""}, label.end
        end = text.find("\n", at, stop)
        end = stop if end < 0 else end
        line = text[at:end].rstrip().removesuffix(bracket) if bracket else text[at:end]
        return more | (_short_line_fields if len(line) < 200 else _line_fields)(name, line), end

    def text_between(self, start: int, stop: int) -> str:
        """The text that begins at `start`, as far as the first line that ends it."""
        text = self.text
        while first := _TEXT.search(text, start, stop):
            line = text.rfind("\n", start, first.start())
            if line < 0 or not self._is_ended_at(line):
                break
            if _TEXT.search(text[line : self.line_end(line + 1)].strip("\n\x1f -=*~_#─━═")):
                return ""  # other output follows a label that has no text
            start = self.line_end(line + 1)  # a rule under the label
        if not first:
            return ""
        end = self._end_after(first.start(), stop)
        last = bisect.bisect_left(self._markdown_ends, end) - 1
        if last >= 0 and self._markdown_ends[last] > first.start():
            end = self._markdown_ends[last]
        begin = first.start() if line < 0 else line + 1
        if "<|" in text and (last_words := _AFTER_THE_END.search(text, max(begin, end - 300), end)):
            end = last_words.end(1)
        return text[begin:end].lstrip(MESSAGE_START).rstrip()

    def line_end(self, at: int) -> int:
        return self.text.find("\n", at) % (len(self.text) + 1)

    def _is_ended_at(self, line: int) -> bool:
        """A logger's prefix alone ends nothing yet: a label's text may be the next message."""
        if self.text.startswith(MESSAGE_START, line + 1):
            return any(pattern.match(self.text, line) for pattern in self._split.ends)
        is_last_rule = self._markdown_ends[-1:] == [line]
        return is_last_rule or self._end_after(line, line + 1) == line

    def _end_after(self, at: int, stop: int) -> int:
        place = bisect.bisect_left(self._ends, at)
        return min(self._ends[place], stop) if place < len(self._ends) else stop
