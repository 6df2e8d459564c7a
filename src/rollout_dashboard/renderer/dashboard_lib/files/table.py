"""CSV and TSV, as scripts and spreadsheets save them. Every cell stays text."""

from __future__ import annotations

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import IO

from .. import limits
from .record import POSITION_STRIDE, Problem, Record
from .text import WINDOWS_FALLBACK

_DELIMITERS = ",;\t|"
_LINES_SNIFFED = 400
_TITLE_ROWS = 10


def read_table(stream: IO[bytes]) -> Iterator[Record | Problem]:
    csv.field_size_limit(limits.RECORD_BYTES)
    text = io.TextIOWrapper(stream, "utf-8-sig", WINDOWS_FALLBACK, newline="")
    lines = (line.replace("\0", "") for line in text)
    head = list(itertools.islice(lines, _LINES_SNIFFED))
    delimiter, header_row = _layout(head)
    rows = csv.reader(itertools.chain(head, lines), delimiter=delimiter)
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
        if any(cell.strip() for cell in row[len(names) :]):
            reason = f"{len(row)} cells under {len(names)} headings. Quote cells that hold"
            yield Problem(f"{reason} {delimiter!r}.", line)
        elif row != titles and any(cell.strip() for cell in row):
            cells = {name: cell for name, cell in zip(names, row, strict=False) if name}
            yield Record(cells, number * POSITION_STRIDE, line)


def _layout(head: list[str]) -> tuple[str, int]:
    """The delimiter that gives the most rows of one width, and the row with the headings."""
    best = (0.0, 0), ",", 0
    for delimiter in _DELIMITERS:
        rows = list(csv.reader(head, delimiter=delimiter))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        header = _header_row(rows, width)
        if header is None:
            continue
        rank = round(count / sum(1 for row in rows[header:] if row), 1), width
        if rank > best[0]:
            best = rank, delimiter, header
    return best[1], best[2]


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
