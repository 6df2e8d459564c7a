"""The markers that would match a line of a log, from which the user picks how much must recur."""

from __future__ import annotations

import itertools
import re
from typing import Any

from ...files.text_log.split import (
    ALONE_SLOT,
    ANY_LINE,
    ANYWHERE,
    PIECE,
    STEP_SLOT,
    TEXT_SLOT,
    TITLE_SLOT,
    WORD_SLOT,
    is_rule,
    marker_pattern,
)
from .longer_markers import lengthened

_LABEL = re.compile(r"\s*\[[^\]\d]{1,40}\]:?|.{1,120}?(?:(?<!\d):|:(?!\d)|\uff1a)(?:\*\*)?")
# Up to three words and a colon. In `USER Translate this:`, the label is only `USER`.
_PLAIN_LABEL = re.compile(
    r"\s*(?:(?:[-*•]|\d+[.)]) +)?\**(?![A-Z]+ [A-Z]?[a-z])"
    r"[^\W\d]{1,40}(?: [^\W\d]{1,40}){0,2}\**[:\uff1a]\**"
)
# `Reward[0.5]` holds its value. `reward[2]: 0.5` and `gen[2] text` hold an index.
_BEFORE_A_BRACKET = re.compile(r"\s*[^\W\d]{2,40}\[(?!\d+\] *\S)")
_HEADER = re.compile(r".{1,60}?\d+(?:(?:/\d+)?[\])])?")
_TITLE = re.compile(r".{1,60}")
TOKENS = re.compile(r"\s*(?:<[^<>/]{1,40}>:? ?|\[INST\]){1,3}")
_TURN = re.compile(r"\s*(?:<[^<>/]{1,40}>){1,3}(?:system|user|assistant|model)(?=<|$)")
_WORDS = re.compile(r"\s*\S{1,40}(?: +[^\w\s]{1,3}(?= ))?")
_SETTING = re.compile(r"\s*\w{1,40}=(?!=)")
_END_OF_A_PART = re.compile(r"[:=\]>](?![=>\d])|\S(?=\s|$)")
_END_OF_A_LABEL = re.compile(r"(?<=[^\W\d])[:=\uff1a](?![=>/])")
_WORD = re.compile(r"[^\W\d]\w*")
_NUMBER_FIRST = re.compile(r"\s*[-+]?\d")
_NUMBER_ALONE = re.compile(r"\s*[-+]?[\d.]+\W{0,2}")
_MOST_PARTS, _MOST_WORDS, _LONGEST = 7, 4, 120


def count_of(marker: str, text: str) -> int:
    """How often it matches in a log's lines, each of which follows a newline."""
    return len(re.findall(marker_pattern(marker, has_messages=False), text))


def likeliest_marker(
    line: str, text: str, *, is_label: bool = False, has_text: bool = False
) -> str:
    """As much of a line as recurs. A label heads a value or, if it `has_text`, a text."""
    if is_rule(line):
        return line.rstrip()[:400]
    line = _plain(line)
    if _NUMBER_ALONE.fullmatch(line):
        return line + ALONE_SLOT  # a numbered list begins like it
    if turn := _TURN.match(line):
        return turn[0]
    if is_label and (bracketed := _BEFORE_A_BRACKET.match(line)):
        return bracketed[0]
    marker = _shortest_marker(line, text, is_label=is_label)
    return lengthened(marker, line, text, is_label=is_label, has_text=has_text)


def _shortest_marker(line: str, text: str, *, is_label: bool) -> str:
    """A line's label, or else its header, its title or its first word."""

    def openings(*forms: re.Pattern[str]) -> dict[str, int]:
        found = (_whole_numbers(line, own.end()) for form in forms if (own := form.match(line)))
        return {m: count_of(m, text) for m in found if m.strip(". \t")}

    labels, others = openings(TOKENS, _SETTING, _LABEL), openings(_HEADER, _TITLE, _WORDS)
    # `##` opens `###` too. A heading may be in each file only once.
    if line.startswith("#") or any(n > 1 for marker, n in others.items() if marker.strip("# ")):
        others = {m: count for m, count in others.items() if m.strip("# ")}
    # A label that is printed once must not take in each line with its bullet or its first word.
    if is_label and max(labels.values(), default=0) < 2 and (plain := _PLAIN_LABEL.match(line)):
        return plain[0]
    most = max([*labels.values(), *others.values()], default=0)
    usual = [marker for marker, count in labels.items() if count > 1 or most <= 2]
    usual += [marker for marker, count in others.items() if 2 * count > most]
    return next(iter(usual), line[:400])


def likeliest_kept_start(line: str, text: str) -> str:
    """For a start that is a part of the text. A question is known by how it ends."""
    markers = [*_endings(line), likeliest_marker(line, text) + ANY_LINE]
    return max(markers, key=lambda marker: count_of(marker, text))


def marker_choices(line: str, text: str, current: str, *, is_label: bool) -> list[dict[str, Any]]:
    """Shorter and longer markers in the place of `current`, each with the lines that it matches."""
    line = _plain(line)
    slot = next((s for s in (TEXT_SLOT, TITLE_SLOT) if current.endswith(s)), "")
    suffix = ANY_LINE if ANY_LINE in current else slot and f" {slot}"
    ends = itertools.islice(_END_OF_A_PART.finditer(line, 0, _LONGEST), _MOST_PARTS)
    rule = next(PIECE.finditer(line), None)
    parts = [rule[0]] if rule and rule["rule"] and not is_rule(line) and suffix else []
    parts += [_whole_numbers(line, end.end()) for end in ends]
    signs = itertools.islice(_END_OF_A_LABEL.finditer(line, 0, _LONGEST), _MOST_PARTS)
    labels = [line[: sign.end()] for sign in signs]
    parts += labels
    markers = [part + suffix for part in parts if part.strip(". \t")]
    is_plain = not suffix and "\n" not in current and not re.search(r"\{(word|end)\}", current)
    own = current if is_plain and _WORD.search(current) else likeliest_marker(line, text)
    least = count_of(own, text)
    for word in list(_WORD.finditer(own.removesuffix(ALONE_SLOT)))[-_MOST_WORDS:]:
        varied = own[: word.start()] + WORD_SLOT + own[word.end() :]
        markers += [varied + suffix] if count_of(varied, text) > least else []
    if suffix == ANY_LINE:
        markers += _endings(line)
    elif not suffix and len(line) < _LONGEST and not is_rule(line):
        markers.append(line + ALONE_SLOT)
    by_count: dict[int, str] = {}  # markers that match the same lines are one choice
    for marker in [current, *sorted(markers, key=_is_unfinished)]:
        by_count.setdefault(count_of(marker, text), marker)
    counts = {marker: count for count, marker in by_count.items()}
    if is_label:  # where it ends also says where its text begins
        texts = [label for label in labels[1:] if not _NUMBER_FIRST.match(line, len(label))]
        usual = [*labels[:1], *texts, likeliest_marker(line, text, is_label=True, has_text=True)]
        counts |= {label: n for label in usual if (n := count_of(label, text)) > 1}
    return [
        {"marker": marker, "words": in_words(marker), "count": counts[marker]}
        for marker in sorted(counts, key=lambda marker: (-counts[marker], len(marker)))
        if counts[marker] or marker == current
    ]


def _is_unfinished(marker: str) -> bool:
    """Whether it stops short of a label's closing sign."""
    return not re.search(r"[:=>](?: ?\{(?:text|title|line)\})?$", marker)


def in_words(marker: str) -> str:
    """A marker as the panel shows it."""
    for slot, shown in {
        ANY_LINE: "…",
        TEXT_SLOT: "…",
        TITLE_SLOT: "…",
        WORD_SLOT: "‹any word›",
        STEP_SLOT: "‹step›",
        ALONE_SLOT: " ‹alone›",
        "\n": " ↵ ",
    }.items():
        marker = marker.replace(slot, shown)
    return re.sub(r"([^\w\s])\1{7,}", r"\1" * 7, marker).strip()


def _plain(line: str) -> str:
    return line.rstrip().removeprefix(ANYWHERE).replace(STEP_SLOT, "")


def _whole_numbers(line: str, length: int) -> str:
    """The line's beginning. A marker that ends within a number would not match it."""
    pieces = PIECE.finditer(line, 0, length + 60)
    return line[: next((p.end() for p in pieces if p.end() >= length), length)].rstrip()


def _endings(line: str) -> list[str]:
    last = line.rstrip()[-1:]
    return [ANY_LINE + last] if last and last in "?？:：!" else []
