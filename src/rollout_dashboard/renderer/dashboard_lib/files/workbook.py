"""Excel workbooks (`.xlsx`): the rows of each sheet, under its headings."""

from __future__ import annotations

import itertools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ..core import limits
from .record import POSITION_STRIDE, Record, Unreadable
from .streams import open_stored, too_large
from .table import TITLE_ROWS, column_names

_WORKBOOK, _STRINGS = "xl/workbook.xml", "xl/sharedStrings.xml"
_ESCAPED = re.compile(r"_x(00[0-9A-Fa-f]{2})_")  # characters that XML cannot hold
_LAST_ROW = re.compile(rb'dimension ref="\w+:[A-Z]+(\d{1,7})"')

_Row = tuple[int, dict[int, Any]]  # its number, and the filled cells by column


def read_workbook(path: Path) -> Iterator[Record]:
    """A formula gives the value that was last saved, and a date Excel's number for it."""
    with open_stored(path) as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except zipfile.BadZipFile:
            raise EOFError from None  # the directory is written last
        members = archive.namelist()
        if _WORKBOOK not in members:
            raise Unreadable("This is not an Excel workbook. Save it as .xlsx or CSV.")
        shared = _elements(archive, _STRINGS, "si") if _STRINGS in members else ()
        strings = list(map(_text, shared))
        sheets, numbers = _sheets(archive), itertools.count()
        for name, member in sheets.items():
            for line, cells in _under_headings(_rows(archive, member, strings)):
                value = {"sheet": name} | cells if len(sheets) > 1 else cells
                yield Record(value, next(numbers) * POSITION_STRIDE, line)


def count_rows(path: Path) -> int:
    """As the sheets declare it, headings included. A writer may declare too few."""
    with open_stored(path) as stream:
        archive, count = zipfile.ZipFile(stream), 0
        for member in _sheets(archive).values():
            with archive.open(member) as xml:
                declared = _LAST_ROW.search(xml.read(2048))
            count += int(declared[1]) if declared else 0
    return count


def _elements(archive: zipfile.ZipFile, member: str, tag: str) -> Iterator[ElementTree.Element]:
    """Each is emptied once the next is asked for, so that a sheet is never held whole."""
    if archive.getinfo(member).file_size > limits.RECORD_BYTES:
        raise too_large()
    with archive.open(member) as xml:
        for _, element in ElementTree.iterparse(xml):
            if element.tag.endswith("}" + tag):
                yield element
                element.clear()


def _sheets(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's name, and the member that holds its cells."""
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    found = {}
    for sheet in _elements(archive, _WORKBOOK, "sheet"):
        target = next(targets[id_] for key, id_ in sheet.items() if key.endswith("}id"))
        found[sheet.get("name", "")] = target[1:] if target.startswith("/") else f"xl/{target}"
    return found


def _rows(archive: zipfile.ZipFile, member: str, strings: list[str]) -> Iterator[_Row]:
    for count, row in enumerate(_elements(archive, member, "row"), 1):
        cells, column = {}, 0
        for cell in row.findall("{*}c"):
            column = _column_of(cell.get("r", "")) or column + 1
            if (value := _value(cell, strings)) not in (None, ""):
                cells[column] = value
        if cells:
            yield int(row.get("r", count)), cells


def _column_of(reference: str) -> int:
    """`AB7` is in column 28."""
    letters = reference.rstrip("0123456789")[:3]
    return sum((ord(letter) - 64) * 26**n for n, letter in enumerate(reversed(letters)))


def _value(cell: ElementTree.Element, strings: list[str]) -> Any:
    kind, stored = cell.get("t", "n"), cell.findtext("{*}v")
    if (inline := cell.find("{*}is")) is not None:
        return _text(inline)
    if not stored:
        return None
    if kind == "s":
        return strings[int(stored)]
    if kind == "n":
        return int(stored) if stored.lstrip("-").isdigit() else float(stored)
    return stored == "1" if kind == "b" else stored


def _text(string: ElementTree.Element) -> str:
    """Plain, or in runs of different styles. Phonetic guides are left out."""
    parts = string.findall("{*}t") + string.findall("{*}r/{*}t")
    text = "".join(part.text or "" for part in parts)
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)


def _under_headings(rows: Iterator[_Row]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Title rows above the headings have fewer cells than the table."""
    head = list(itertools.islice(rows, TITLE_ROWS))
    width = max((len(cells) for _, cells in head), default=0)
    fewest = 1 if width < 3 else max(2, width / 2)  # pandas gives its index no heading
    head = list(itertools.dropwhile(lambda row: len(row[1]) < fewest, head))
    table = iter(head[1:] if _has_group_names([cells for _, cells in head[:3]]) else head)
    _, headings = next(table, (0, {}))
    names = dict(zip(headings, column_names(list(map(str, headings.values()))), strict=True))
    for line, cells in itertools.chain(table, rows):
        named = {names.get(column) or f"column {column}": cell for column, cell in cells.items()}
        yield line, dict.fromkeys(names.values(), "") | named


def _has_group_names(rows: list[dict[int, Any]]) -> bool:
    """Whether the first row only groups the columns, and the second names each."""
    are_names = [all(type(c) is str and len(c) <= 40 for c in row.values()) for row in rows]
    return are_names == [True, True, False] and len(rows[0]) < len(rows[1])
