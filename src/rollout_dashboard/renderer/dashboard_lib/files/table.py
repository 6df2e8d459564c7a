"""CSV and TSV, as scripts and spreadsheets save them. Every cell stays text."""

from __future__ import annotations

import codecs
import csv
import io
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterator
from typing import IO, Any

from ..core import limits
from .numerals import Notation
from .record import POSITION_STRIDE, ZERO_FILL, Problem, Record, zero_filled
from .streams import too_large
from .text import WINDOWS_FALLBACK

_DELIMITERS = ",;\t|"
_NOT_A_NAME = re.compile(r'[,;\t|"]|^[-\d. ]+$')
_LINES_SNIFFED = 400
_ROWS_SAMPLED = 50
TITLE_ROWS = 10
_SETTLED_BYTES = 1 << 16  # a shorter table's delimiter and headings may still be read otherwise
_BOM = codecs.BOM_UTF8.decode("latin-1")
_ZERO_FILL = ZERO_FILL.decode()


class _Lines:
    """A table's lines, each of bounded length, with the byte offset reached."""

    def __init__(self, stream: IO[bytes]) -> None:
        # Latin-1 keeps one character per byte, so that offsets are known.
        self._stored = io.TextIOWrapper(stream, "latin-1", newline="")
        self._ahead = deque(itertools.islice(iter(self._read, ""), _LINES_SNIFFED))
        self.head = list(map(_decoded, self._ahead))
        self.offset = self.number = 0
        self.taken: list[str] = []  # as stored, since the caller last cleared it
        self.has_ended = False

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        line = self._ahead.popleft() if self._ahead else self._read()
        if not line:
            self.has_ended = True
            raise StopIteration
        self.offset += len(line)
        self.number += 1
        self.taken.append(line)
        return _decoded(line)

    def put_back(self, kept: int) -> None:
        """Read again the lines that were taken, but for the first `kept`."""
        again = self.taken[kept:]
        del self.taken[kept:]
        self._ahead.extendleft(reversed(again))
        self.offset -= sum(map(len, again))
        self.number -= len(again)
        self.has_ended = False

    def seek(self, offset: int, number: int) -> None:
        self._ahead.clear()
        self._stored.seek(offset)
        self.offset, self.number = offset, number

    def _read(self) -> str:
        line = self._stored.readline(limits.RECORD_BYTES)
        if len(line) == limits.RECORD_BYTES:
            raise too_large(limits.RECORD_BYTES)
        return line


def _decoded(line: str) -> str:
    if not line.isascii():
        line = line.removeprefix(_BOM).encode("latin-1").decode("utf-8", WINDOWS_FALLBACK)
    return line.replace("\0", "")  # Python 3.10's reader refuses it


def read_table(stream: IO[bytes]) -> Iterator[Record | Problem]:
    """Every row of a table, from its start."""
    yield from TableReader(stream)


class TableReader:
    """The rows of a table as records.

    After iterating, `resume` is plain data from which another reader continues the same file once
    it has grown. It is None if the file should be read from the start.
    """

    def __init__(self, stream: IO[bytes], resume: list[Any] | None = None) -> None:
        csv.field_size_limit(limits.RECORD_BYTES)
        self._lines = lines = _Lines(stream)
        self._delimiter, header_row, is_spaced = _layout(lines.head)
        self._dialect: dict[str, Any] = {
            "delimiter": self._delimiter,
            "skipinitialspace": is_spaced,
        }
        sample = list(csv.reader(lines.head, **self._dialect))[:_ROWS_SAMPLED]
        self._notation = Notation(sample, self._delimiter)
        titles = next(itertools.islice(csv.reader(lines, **self._dialect), header_row, None), [])
        self._names = column_names(titles)
        widths = [len(row) for row in sample[header_row + 1 : -1] if row]
        self._is_ragged = sum(width < len(titles) for width in widths) > len(widths) / 10
        self._rows = csv.reader(lines, strict=True, **self._dialect)
        self._number = 0
        self._is_in_torn_row = False
        self.resume = resume
        if resume:
            offset, line, self._number, self._names, self._is_in_torn_row = resume
            lines.seek(offset, line)

    def __iter__(self) -> Iterator[Record | Problem]:
        lines = self._lines
        while True:
            state = [lines.offset, lines.number, self._number, self._names, self._is_in_torn_row]
            self.resume = state if lines.offset >= _SETTLED_BYTES else None
            line = lines.number + 1
            lines.taken.clear()
            row = self._next_row()
            if not lines.taken:
                return
            if lines.has_ended:  # the reader looks past a row's last line only from inside a quote
                reason = (
                    "This row's quote is still open at the end. The rest is read once it closes."
                )
                yield Problem(reason, line, waiting=True)
                return
            is_whole = lines.taken[-1][-1] in "\r\n"
            if _ZERO_FILL in "".join(lines.taken):
                yield zero_filled(line, finished=is_whole)
            yield from self._items(row, line, is_whole)
            if not is_whole:
                return  # the next reader starts at this row again
            self._number += 1

    def _next_row(self) -> list[str] | None:
        """None for a row that was cut short inside a quote, with another written after it."""
        try:
            return next(self._rows, None)
        except csv.Error:
            if self._lines.has_ended:
                return None
        if self._is_in_torn_row or _runs_into_a_quote("".join(self._lines.taken), self._delimiter):
            self._lines.put_back(kept=1)  # its open quote may have swallowed whole rows
            return None
        self._lines.put_back(kept=0)  # quotes that were written by hand, and not doubled
        return next(csv.reader(self._lines, **self._dialect), None)

    def _items(
        self, row: list[str] | None, line: int, is_whole: bool
    ) -> Iterator[Record | Problem]:
        names = self._names
        if self._is_in_torn_row:
            if row is None or not self._is_sound(row):
                return
            self._is_in_torn_row = False
        if row is None:
            self._is_in_torn_row = True
            reason = "This row is cut short and runs into another, so neither is read."
            yield Problem(f"{reason} Close its quote, or delete it.", line, waiting=not is_whole)
        elif row == ["```"] or not any(map(str.strip, row)):
            return
        elif is_whole and _is_header(row, names):
            self._names = column_names(row)  # a resumed run may order its columns anew
        elif any(map(str.strip, row[len(names) :])):
            reason = f"{len(row)} cells under {len(names)} headings. Quote cells that hold"
            yield Problem(f"{reason} {self._delimiter!r}.", line, waiting=not is_whole)
        elif (is_short := any(names[len(row) :]) and not self._is_ragged) and not is_whole:
            yield Problem("The last row is incomplete. It is read once whole.", line, waiting=True)
        else:
            if is_short:
                reason = f"Only {len(row)} cells under {len(names)} headings. Check this row."
                yield Problem(reason, line)
            pairs = zip(names, self._notation.read(row), strict=False)
            cells = {name: cell for name, cell in pairs if name}
            yield Record(cells, self._number * POSITION_STRIDE, line)

    def _is_sound(self, row: list[str]) -> bool:
        """Whether this is a row, and not the later lines of a torn row's cell."""
        return len(row) == len(self._names) and "".join(self._lines.taken).count('"') % 2 == 0


def _runs_into_a_quote(text: str, delimiter: str) -> bool:
    """Whether the quote that wrongly closes a cell stands where a cell would open."""
    at = 0
    while at < len(text):
        if text[at] == '"':
            at = text.find('"', at + 1)
            while at > 0 and text.startswith('""', at):
                at = text.find('"', at + 2)
            if at < 0:
                return False
            if text[at + 1 : at + 2] not in (delimiter, "\r", "\n", ""):
                return text[at - 1] in (delimiter, "\n")
        at = text.find(delimiter, at) + 1 or len(text)
    return False


def _is_header(row: list[str], names: list[str]) -> bool:
    known = sum(1 for cell in row if len(cell) < 200 and (title := cell.strip()) and title in names)
    return known >= min(2, len(names)) and known * 2 >= min(len(row), len(names))


def _layout(head: list[str]) -> tuple[str, int, bool]:
    """The delimiter that gives the most rows of one width, the row with the headings, and
    whether the headings have a space after each delimiter."""
    best = (0.0, False, 0), ",", 0
    for delimiter in _DELIMITERS:
        rows = list(csv.reader(head, delimiter=delimiter, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        header = _header_row(rows, width)
        if header is None:
            continue
        share = 1 - (sum(1 for row in rows if row) - count) / len(head)
        are_names = not any(_NOT_A_NAME.search(cell) for cell in rows[header])
        # Commas are in prose and in numbers too, so any other delimiter that fits is likelier.
        rank = round(share + 0.3 * are_names, 1), delimiter != ",", width
        if rank > best[0]:
            best = rank, delimiter, header
    _, delimiter, header = best
    titles = next(itertools.islice(csv.reader(head, delimiter=delimiter), header, None), [])
    return delimiter, header, len(titles) > 1 and all(t.startswith(" ") for t in titles[1:])


def _header_row(rows: list[list[str]], width: int) -> int | None:
    """Title rows above the headings are narrower, or padded with empty cells."""
    for number, row in enumerate(rows[:TITLE_ROWS]):
        filled = sum(1 for cell in row if cell.strip())
        is_comment = bool(row) and row[0].startswith("# ")
        has_unnamed_index = width == 2 and filled == 1 and bool(row) and not row[0]
        if len(row) >= width - 1 and not is_comment and (filled > 1 or has_unnamed_index):
            if filled > width / 2 or not any(map(any, (r[filled:] for r in rows[number + 1 :]))):
                return number
            if has_unnamed_index:
                return number
    return None


def column_names(titles: list[str]) -> list[str]:
    """A repeated heading gets its column's number."""
    names: list[str] = []
    for title in map(str.strip, titles):
        names.append(f"{title}_{len(names) + 1}" if title and title in names else title)
    return names
