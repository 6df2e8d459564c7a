"""A position in YAML text, and the scalars that can be read there."""

from __future__ import annotations

import math
import re
import sys
from typing import Any

from ..record import Unreadable

_GAP = re.compile(r"(?:[ \t\n]+|#[^\n]*)*")
_MARKER = re.compile(r"^(?:---|\.\.\.)(?![^ \t\n])", re.MULTILINE)
_BLOCK_PLAIN_END = re.compile(r":(?![^ \t\n])|[ \t]#|\n|\Z")
_FLOW_PLAIN_END = re.compile(r":(?![^ \t\n,\[\]{}])|[,\[\]{}]|[ \t]#|\n|\Z")
_NOT_PLAIN = re.compile(r"[-?:](?![^ \t\n])|[,\[\]{}#&*!|>'\"%@`]|\Z")
_NEXT_LINE = re.compile(r"((?:[ \t]*\n)+)( *)[ \t]*")
_QUOTED = {
    "'": re.compile(r"'([^']*(?:''[^']*)*)'(?!')"),
    '"': re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"', re.DOTALL),
}
_BREAKS = r"[ \t]+(?:\n[ \t\n]*)?|\n[ \t\n]*"
_SINGLE_SPECIAL = re.compile(rf"''|{_BREAKS}")
_DOUBLE_SPECIAL = re.compile(
    rf"\\(?:x[0-9a-fA-F]{{2}}|u[0-9a-fA-F]{{4}}|U[0-9a-fA-F]{{8}}|\n[ \t\n]*|.)|{_BREAKS}"
)
_ESCAPES = dict(
    zip('0abt\tnvfre "/\\N_LP', '\0\a\b\t\t\n\v\f\r\x1b "/\\\x85\xa0\u2028\u2029', strict=True)
)
_BLOCK_HEADER = re.compile(r"[|>]([-+]?[1-9]?|[1-9][-+])(?:[ \t]+(?:#[^\n]*)?)?(?:\n|\Z)")
_FIRST_TEXT_LINE = re.compile(r"(?: *\n)*( *)")

_WORDS: dict[str, Any] = {
    spelling: value
    for value, words in (
        (None, ("", "~", "null")),
        (True, ("true", "yes", "on")),
        (False, ("false", "no", "off")),
        (math.inf, (".inf", "+.inf")),
        (-math.inf, ("-.inf",)),
        (math.nan, (".nan", ".NaN")),
    )
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9_]*|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+)")
# Without a point, only a short exponent makes a number: `1234e567` is a commit hash.
_FLOAT = re.compile(
    r"[-+]?(?:(?:[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+]?[0-9]+)?"
    r"|[0-9]+[eE][-+][0-9]+|[0-9]{1,3}[eE][0-9]{1,2})"
)
_LONGEST_NUMBER = 100


def typed(text: str) -> Any:
    """What an unquoted scalar means."""
    if text in _WORDS:
        return _WORDS[text]
    if len(text) <= _LONGEST_NUMBER:
        if _INTEGER.fullmatch(text):
            return int(text.replace("_", ""), 0)
        if _FLOAT.fullmatch(text):
            return float(text.replace("_", ""))
    return text


class Scanner:
    def __init__(self, text: str) -> None:
        text = text.removeprefix("\ufeff")
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.at = 0

    @property
    def char(self) -> str:
        return self.text[self.at : self.at + 1]

    @property
    def column(self) -> int:
        return self.at - self.text.rfind("\n", 0, self.at) - 1

    def error(self, cause: str) -> Unreadable:
        line = self.text.count("\n", 0, self.at) + 1
        return Unreadable(f"Not YAML: {cause} at line {line}. Correct it.")

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.at)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := self.match(pattern):
            self.at = found.end()
        return found

    def skip_gap(self) -> None:
        """Move past spaces, line breaks and comments."""
        self.take(_GAP)

    def starts_line(self) -> bool:
        margin = self.text[self.at - self.column : self.at]
        if margin.strip(" \t"):
            return False
        if "\t" in margin and self.char:
            raise self.error("a tab is used for indentation")
        return True

    def at_indicator(self, char: str) -> bool:
        return self.char == char and self.text[self.at + 1 : self.at + 2] in " \t\n"

    def at_document_end(self) -> bool:
        return not self.char or bool(self.match(_MARKER))

    def scalar_end(self) -> int | None:
        """Where a scalar that starts here ends, if that is on this line."""
        if self.char in _QUOTED:
            found = self.match(_QUOTED[self.char])
            return found.end() if found and "\n" not in found[0] else None
        return None if self.match(_NOT_PLAIN) else self._plain_end(self.at, flow=False)

    def plain(self, parent: int, *, flow: bool) -> str:
        """An unquoted scalar, with the lines indented past `parent` that continue it."""
        if self.match(_NOT_PLAIN):
            raise self.error(f"unexpected {self.char!r}" if self.char else "an early end")
        parts = [self._plain_line(self.at, flow)]
        while gap := self.match(_NEXT_LINE):
            start = gap.end()
            is_outside = (not flow and len(gap[2]) <= parent) or _MARKER.match(self.text, start)
            if is_outside or self.text[start : start + 1] == "#":
                break
            if self._plain_end(start, flow) == start:
                break
            parts += [_folded(gap[1]), self._plain_line(start, flow)]
        return "".join(parts)

    def _plain_end(self, start: int, flow: bool) -> int:
        end = (_FLOW_PLAIN_END if flow else _BLOCK_PLAIN_END).search(self.text, start)
        return end.start() if end else len(self.text)

    def _plain_line(self, start: int, flow: bool) -> str:
        self.at = self._plain_end(start, flow)
        return self.text[start : self.at].rstrip(" \t")

    def quoted(self) -> str:
        quote = self.char
        found = self.take(_QUOTED[quote])
        if not found:
            raise self.error("a quote is never closed")
        return (_SINGLE_SPECIAL if quote == "'" else _DOUBLE_SPECIAL).sub(_unescaped, found[1])

    def block_scalar(self, parent: int) -> str:
        """A literal (`|`) or folded (`>`) scalar."""
        header = self.take(_BLOCK_HEADER)
        if not header:
            raise self.error(f"text follows {self.char!r} on its line")
        least = max(parent + 1, 1)
        if digit := header[1].strip("+-"):
            indent = least + int(digit) - 1
        else:
            first = self.match(_FIRST_TEXT_LINE)
            indent = max(least, len(first[1]) if first else 0)
        lines = self._indented_lines(indent)
        body = "".join(lines).rstrip("\n")
        breaks = sum(map(len, lines)) - len(body)
        text = _fold_block(body) if header[0][0] == ">" else body
        if "+" in header[1]:
            return text + "\n" * breaks
        return text + "\n" if body and breaks and "-" not in header[1] else text

    def _indented_lines(self, indent: int) -> list[str]:
        lines, margin = [], " " * indent
        while self.char:
            end = self.text.find("\n", self.at) + 1 or len(self.text)
            line = self.text[self.at : end]
            if not line.startswith(margin) and line.strip(" \n"):
                break
            lines.append(line[indent:] if line.startswith(margin) else line.lstrip(" "))
            self.at = end
        return lines


def _folded(gap: str) -> str:
    return "\n" * (gap.count("\n") - 1) or " "


def _unescaped(match: re.Match[str]) -> str:
    text = match[0]
    if text == "''":
        return "'"
    if text[0] != "\\":
        return _folded(text) if "\n" in text else text
    if text[1] == "\n":
        return "\n" * (text.count("\n") - 1)
    if len(text) > 2 and int(text[2:], 16) <= sys.maxunicode:
        return chr(int(text[2:], 16))
    return _ESCAPES.get(text[1], text)  # an unknown escape is usually part of a path or pattern


def _fold_block(body: str) -> str:
    """Join neighbouring lines, except around those that are indented further."""
    parts: list[str] = []
    previous, breaks = "", 0
    for line in body.split("\n"):
        if line:
            folds = previous and previous[0] not in " \t" and line[0] not in " \t"
            parts += [_folded("\n" * breaks) if folds else "\n" * breaks, line]
            previous, breaks = line, 0
        breaks += 1
    return "".join(parts)
