"""Remove what a terminal, a launcher and a logger add to printed text. No line is removed."""

from __future__ import annotations

import re

from ..text import WINDOWS_FALLBACK
from .split import MESSAGE_START

_CODE = r"(?:\[[0-9;?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\(B)"
COLOUR = re.compile(rf"\x1b{_CODE}")
# Ray's `(Worker pid=1, ip=...)`, and torchrun's `[rank0]:` or `[default0]:`.
_PROCESS = re.compile(
    r"\n(?:\([\w.<> -]{0,80}pid=\d+[^()\n]{0,60}\) ?|\[(?:rank|default)\d+\]: ?){1,3}"
)
_COLOURED_PROCESS = re.compile(r"\n\x1b\[36m\(\w{1,80} pid=\d{1,9}\)\x1b\[0m ")
_REPEATED = re.compile(r" \[repeated \d+x across cluster\][^\n]*")
_BAR = re.compile(
    r"(?:\d%\|[^|\r]{0,400}\| *[\d.]+\w{0,2}/[\d.]+\w{0,2}|\dit) \[\d[\d:]*[<,]"
    r"(?:[^\[\]\r]|\[[^\[\]\r]{0,200}\]){0,600}(?:\]|$) *"
)
_MAY_BE_BAR = re.compile(r"%\||it \[\d")

# One column of a `rich` panel. A table's rows have further edges, and stay as they are.
_PANEL_LINE = re.compile(r"\n[│║] ?([^\n│║┃┏┡├└]*)[│║]?(?![^\n])")

_TIME = (
    r"(?:\d{4}[-/]\d\d[-/]\d\d[ T_:]|\w{3} \w{3} [ \d]\d (?=\S{8} \d{4})"
    r"|\d\d[-/]\d\d(?:[-/]\d{2,4})? )?"
    r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d| [AP]M| \d{4}(?=]))?"
)
_LEVEL = r"(?:INFO|DEBUG|WARNING|WARN|ERROR|CRITICAL|SUCCESS)\b"
_GAP = r"[][ |:-]{1,12}"
_NAME = r"[\w.<>/-]{1,80}(?::[\w<>]{1,60}){0,2}"
_OWN_NAME = r"(?: - [a-z_]{1,40}(?= - )| {1,5}\| [\w.]{1,60}(?= \| ))?"
_PLACE = (
    rf"{_GAP}(?:__main__|root|[\w/-]{{1,60}}\.[a-z_][\w./-]{{0,80}})"
    r"(?::[\w<>]{1,60}){0,2}(?=[]:]| [-|])"
)
_NAMED_LOGGER = rf"[a-z_][\w.]{{0,60}}(?::\d{{1,6}})? (?:\[|- ){_LEVEL}"
LOGGER_PREFIX = re.compile(
    rf"\n(?=[\d\[IDWECS]|{_NAMED_LOGGER})(?:\[?{_TIME}(?:(?:{_GAP}{_NAME}){{0,2}}?{_GAP}{_LEVEL}{_OWN_NAME})?"
    r"|[IWED]\d{4} [\d:.]{8,18} +\d+ [\w.]{1,80}:\d+(?=])"  # absl
    rf"|{_NAMED_LOGGER}"
    rf"|\[{_LEVEL}\|{_NAME}\] {_TIME} >>|\[?{_LEVEL}(?::[\w.]{{1,80}}(?=:)|{_GAP}{_TIME})?)"
    rf"(?:{_PLACE}){{0,2}}\]?(?: {{0,8}}[-|](?= )|:)? ?"
)
_JOINS_WORDS = re.compile(rf"\x1b(?<=[a-zA-Z0-9 ]\x1b){_CODE}(?:\x1b{_CODE}){{0,9}}[\w ]")


def decoded(data: bytes) -> str:
    """A log's text, with a newline before its first line."""
    return "\n" + data.decode("utf-8", WINDOWS_FALLBACK).removeprefix("\ufeff")


def cleaned(text: str, timestamps: str | None = None, prefix: re.Pattern[str] | None = None) -> str:
    """Without colours, progress bars, panels' borders and the prefixes of processes.

    With `timestamps`, a logger's prefix goes too. `prefix` is a further one that every line has.
    """
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if "\x1b" in text:
        text = _without_ray_prefix(text)
        text = COLOUR.sub("", text)
    if "\0" in text:
        text = text.replace("\0", "")
    if "%|" in text or "it [" in text:
        text = _without_bars(text)
    if "pid=" in text or "]:" in text:
        text = _REPEATED.sub("", _PROCESS.sub("\n", text))
    if prefix:
        text = prefix.sub("\n", text)
    if "\n│" in text or "\n║" in text:
        text = _PANEL_LINE.sub(lambda line: f"\n{line[1].rstrip()}", text)
    if timestamps:
        text = LOGGER_PREFIX.sub("\n" + MESSAGE_START * (timestamps == "messages"), text)
    return text


def keeps_words_whole(data: bytes) -> bool:
    """Whether each run of words in the cleaned text is in these bytes too, for a search to find."""
    if b"\0" in data:
        return False
    return b"\x1b" not in data or not _JOINS_WORDS.search(data.decode("latin-1"))


def _without_ray_prefix(text: str) -> str:
    """Most of a Ray log's lines have one prefix, and `replace` is far quicker than a pattern."""
    found = _COLOURED_PROCESS.search(text, len(text) // 2)
    return text.replace(found[0], "\n") if found else text


def _without_bars(text: str) -> str:
    parts: list[str] = []
    done = 0
    while found := _MAY_BE_BAR.search(text, done):
        start = text.rfind("\n", 0, found.start()) + 1
        end = text.find("\n", start) % (len(text) + 1)
        kept = [
            rest for piece in text[start:end].split("\r") if (rest := _after_bar(piece)).strip()
        ]
        # Text on both sides of a bar stays apart, so that a search of the raw bytes misses nothing.
        parts += text[done:start], "\t".join(kept)
        done = end
    return "".join([*parts, text[done:]])


def _after_bar(piece: str) -> str:
    """A bar leaves the cursor at its end, where the next print goes."""
    end = 0
    while bar := _BAR.search(piece, end, end + 1500):
        end = bar.end()
    return piece[end:]
