"""CSV and TSV, as scripts and spreadsheets save them. Every cell stays text."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO

from .. import limits
from .numerals import Notation
from .record import POSITION_STRIDE, Problem, Record
from .streams import too_large
from .text import WINDOWS_FALLBACK

_DELIMITERS = ",;\t|"
_NOT_A_NAME = re.compile(r'[,;\t|"]|^[-\d. ]+$')
_LINES_SNIFFED = 400
_ROWS_SAMPLED = 50
_TITLE_ROWS = 10


class _Lines:
    """A table's lines, each of bounded length."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._text = io.TextIOWrapper(stream, "utf-8-sig", WINDOWS_FALLBACK, newline="")
        self.head = list(itertools.islice(self._rest(), _LINES_SNIFFED))
        self.has_ended = False

    def __iter__(self) -> Iterator[str]:
        yield from self.head
        yield from self._rest()
        self.has_ended = True

    def _rest(self) -> Iterator[str]:
        while line := self._text.readline(limits.RECORD_BYTES):
            if len(line) == limits.RECORD_BYTES:
                raise too_large(limits.RECORD_BYTES)
            yield line.replace("\0", "")  # Python 3.10's reader refuses it


def read_table(stream: IO[bytes]) -> Iterator[Record | Problem]:
    csv.field_size_limit(limits.RECORD_BYTES)
    lines = _Lines(stream)
    delimiter, header_row, is_spaced = _layout(lines.head)
    sample = list(csv.reader(lines.head, delimiter=delimiter, skipinitialspace=is_spaced))
    notation = Notation(sample[:_ROWS_SAMPLED], delimiter)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_spaced)
    titles = next(itertools.islice(rows, header_row, None), [])
    names = _column_names(titles)
    for number in itertools.count():
        line = rows.line_num + 1
        try:
            row = next(rows, None)
        except csv.Error as error:
            yield Problem(f"Not CSV: {error}. Check this row's quotes.", line)
            continue
        if row is None:
            return
        if lines.has_ended:  # the reader looks past a row's last line only from inside a quote
            reason = "This row's quote is still open at the end. The rest is read once it closes."
            yield Problem(reason, line, waiting=True)
            return
        if any(cell.strip() for cell in row[len(names) :]):
            reason = f"{len(row)} cells under {len(names)} headings. Quote cells that hold"
            yield Problem(f"{reason} {delimiter!r}.", line)
        elif row not in (titles, ["```"]) and any(cell.strip() for cell in row):
            pairs = zip(names, notation.read(row), strict=False)
            cells = {name: cell for name, cell in pairs if name}
            yield Record(cells, number * POSITION_STRIDE, line)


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
    for number, row in enumerate(rows[:_TITLE_ROWS]):
        filled = sum(1 for cell in row if cell.strip())
        is_comment = bool(row) and row[0].startswith("# ")
        has_unnamed_index = width == 2 and filled == 1 and bool(row) and not row[0]
        if len(row) >= width - 1 and not is_comment and (filled > 1 or has_unnamed_index):
            if filled > width / 2 or not any(map(any, (r[filled:] for r in rows[number + 1 :]))):
                return number
            if has_unnamed_index:
                return number
    return None


def _column_names(titles: list[str]) -> list[str]:
    names: list[str] = []
    for title in map(str.strip, titles):
        names.append(f"{title}_{len(names) + 1}" if title and title in names else title)
    return names
