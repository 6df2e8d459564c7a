"""Lengthen a marker that stops before the part of its line that tells it from other lines."""

from __future__ import annotations

import itertools
import re
from collections import Counter

from ...files.text_log.split import NUMBER, PIECE, marker_pattern

_VALUE = rf"(?:{NUMBER}(?:/\d+|%)?|True|False|true|false)"
_NAME = r"[^\W\d][\w/.-]{0,30}(?: [^\W\d]\w{0,30}){0,3}"
_NEXT_LABEL = re.compile(
    rf"[ \t|,;-]{{0,9}}(?:{_NAME}(?: ?\d{{1,9}})? ?[:=：]|\[[^\]\d]{{1,30}}\]:?)"
)
_NEXT_SETTING = re.compile(rf"[ \t|,;]{{0,9}}{_NAME}=(?!=)")
_VALUE_THEN_LABEL = re.compile(rf" {{0,9}}{_VALUE}[ \t|,;\])]{{1,9}}{_NAME} ?[:=：]")
_LAST_VALUE = re.compile(rf" {{0,9}}{_VALUE}\W{{0,3}}")
_WORD_AND_SIGN = re.compile(r"[^\W\d]\** *[:=：]\**$")
_LONGEST, _LINES_COMPARED = 200, 2000


def lengthened(marker: str, line: str, text: str, *, is_label: bool, has_text: bool) -> str:
    """A label heads a value or, if it `has_text`, a text. It must reach as far as that."""
    while (longer := _next_part(marker, line)) and _tells_kinds_apart(
        marker, longer, line, text, is_label=is_label
    ):
        marker = longer
    return _up_to_the_value(marker, line, text, has_text=has_text) if is_label else marker


def _is_banner(line: str) -> bool:
    """As `=== gen[0] BEGIN ===`, whose words are all the script's."""
    pieces = list(PIECE.finditer(line.strip())) if len(line) <= _LONGEST else []
    return len(pieces) > 2 and bool(pieces[0]["rule"] and pieces[-1]["rule"])


def _next_part(marker: str, line: str) -> str | None:
    """After a tag or a counter there may be a label. After `Prompt:` is the text."""
    if marker == line or _WORD_AND_SIGN.search(marker):
        return None
    if _is_banner(line):
        return line
    found = _NEXT_LABEL.match(line, len(marker), _LONGEST)
    return line[: found.end()] if found else None


def _lines_like(marker: str, text: str) -> list[tuple[str, str]]:
    """The first lines that it matches, each with the part that it covers."""
    pattern = re.compile(rf"({marker_pattern(marker, has_messages=False)})[^\n]{{0,{_LONGEST}}}")
    found = itertools.islice(pattern.finditer(text), _LINES_COMPARED)
    return [(match[1][1:], match[0][1:].rstrip()) for match in found]


def _tells_kinds_apart(marker: str, longer: str, line: str, text: str, *, is_label: bool) -> bool:
    """Whether the marker's lines are of several kinds, as `[eval] prompt:` and `[eval] reply:`."""
    lines, pattern = _lines_like(marker, text), re.compile(marker_pattern(longer))
    is_own = [bool(pattern.match("\n" + other)) for _, other in lines]
    if sum(is_own) < 2 or all(is_own):
        return sum(is_own) > 1 and _is_banner(line)
    kinds = Counter(re.sub(r"[\W\d]+", " ", _next_part(*one) or "") for one in lines)
    if sum(n for kind, n in kinds.items() if kind and n > 1) < 0.7 * len(lines):
        return False  # what follows is mostly free text
    # `Case 1 easy:` and `Case 2 hard:` both start a sample. The parts of one share its number.
    return is_label or all(
        re.findall(r"\d+", lines[n][0]) == re.findall(r"\d+", lines[n + 1][0]) and not is_own[n + 1]
        for n in range(len(lines) - 1)
        if is_own[n]
    )


def _up_to_the_value(marker: str, line: str, text: str, *, has_text: bool) -> str:
    """Past a name, as in `[3] reward=`, and before a text past numbers, as in `K=1, Reply:`."""
    lines = [other for _, other in _lines_like(marker, text)]

    def is_usual(longer: str) -> bool:
        pattern = re.compile(marker_pattern(longer))
        return sum(bool(pattern.match("\n" + other)) for other in lines) >= max(2, 0.9 * len(lines))

    end = len(marker)
    if not _WORD_AND_SIGN.search(marker) and (setting := _NEXT_SETTING.match(line, end, _LONGEST)):
        is_its_name = has_text or _LAST_VALUE.fullmatch(line, setting.end())
        end = setting.end() if is_its_name and is_usual(line[: setting.end()]) else end
    if not has_text:  # the pairs of a one-line value become fields anyway
        return line[:end]
    while (pair := _VALUE_THEN_LABEL.match(line, end, _LONGEST)) and is_usual(line[: pair.end()]):
        end = pair.end()
    if end > len(marker) and _LAST_VALUE.fullmatch(line, end) and is_usual(line):
        return line  # a line of metrics, with the text below it
    return line[:end]
