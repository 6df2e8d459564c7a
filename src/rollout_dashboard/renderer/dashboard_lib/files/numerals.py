"""Numbers as spreadsheets display them: `1,000`, `1.000`, `1 000`, `(0.25)`, `0.25-`."""

from __future__ import annotations

import re
import unicodedata

_DECIMAL_COMMA = re.compile(r"-?(?:0,\d+|[\d.]+,(?:\d{1,2}|\d{4,}))(?:[eE][-+]?\d+)?")
_DECIMAL_POINT = re.compile(r"-?(?:0\.\d+|[\d,]+\.(?:\d{1,2}|\d{4,}))(?:[eE][-+]?\d+)?")
_SPACERS = " '\xa0\u202f"


class Numeral(str):
    """A cell's text as written. `float` gives the number that it means in its own file."""

    number: float

    def __float__(self) -> float:
        return self.number


class Notation:
    """Whether `1,500` is over a thousand depends on how the file's other numbers are written."""

    def __init__(self, sample: list[list[str]], delimiter: str) -> None:
        cells = [cell for row in sample for cell in row if len(cell) < 30]
        commas = sum(1 for cell in cells if _DECIMAL_COMMA.fullmatch(cell))
        points = sum(1 for cell in cells if _DECIMAL_POINT.fullmatch(cell))
        grouping = "." if commas > points else "," if points or delimiter == "," else ""
        self._marks = dict.fromkeys(map(ord, grouping + _SPACERS + "()-+"))
        fraction = rf"(?:[{'.,'.replace(grouping, '')}]\d+)?"
        grouped = rf"[1-9]\d{{0,2}}(?:[{grouping}{_SPACERS}]\d{{3}}){{1,5}}{fraction}"
        amount = rf"(?:{grouped}|\d{{1,20}}{fraction})"
        self._unusual = re.compile(
            rf"\0(?:[-+]?{grouped}|\({amount}\)|{amount}-|－?\d{{1,20}}(?:．\d+|(?<=[０-９])))(?=\0)"
        )

    def read(self, row: list[str]) -> list[str]:
        if not self._unusual.search("\0".join(["", *row, ""])):
            return row
        return [self._numeral(c) if self._unusual.match(f"\0{c}\0") else c for c in row]

    def _numeral(self, cell: str) -> Numeral:
        plain = unicodedata.normalize("NFKC", cell.translate(self._marks))
        numeral = Numeral(cell)
        size = abs(float(plain.replace(",", ".")))
        numeral.number = -size if cell[0] in "-－(" or cell[-1] == "-" else size
        return numeral
