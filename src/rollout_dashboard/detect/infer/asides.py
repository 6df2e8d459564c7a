"""Rows of a spreadsheet that are about its columns: units under the header, totals at the foot."""

from __future__ import annotations

import dataclasses
from typing import Any

from ...renderer.dashboard_lib.files.containers import Container
from ...renderer.dashboard_lib.values import to_number
from ..sample import Sample
from .columns import is_sentence, spell
from .names import Role, role_of, vocabulary

_SUMMARIES = vocabulary("total totals average avg mean overall sum summary")
_LONGEST_UNIT = 12

Row = dict[str, Any]


def without_asides(sample: Sample) -> tuple[Sample, dict[str, Any]]:
    """The sample less such rows, and the `where` that leaves them out."""
    rows = sample.records
    if sample.container is not Container.TABLE or len(rows) < 3:
        return sample, {}
    body = [row for row in rows[1:-1] if row != rows[0]]
    unwanted: dict[str, list[str]] = {}
    for row, is_aside in (rows[0], _is_units), (rows[-1], _is_totals):
        if is_aside(row, body) and (key := _telling_cell(row, body)) is not None:
            unwanted.setdefault(key, []).append(_cell(row, key, strip=False))
    kept = [
        n
        for n, row in enumerate(rows)
        if not any(_cell(row, key, strip=False) in cells for key, cells in unwanted.items())
    ]
    rest = dataclasses.replace(
        sample, records=[rows[n] for n in kept], file_of=[sample.file_of[n] for n in kept]
    )
    return rest, {spell((key,)): {"not": cells} for key, cells in unwanted.items()}


def _cell(row: Row, key: str, *, strip: bool = True) -> str:
    text = "" if row.get(key) is None else str(row[key])
    return text.strip() if strip else text


def _has_no_prose(row: Row, body: list[Row]) -> bool:
    prose = [key for key in row if sum(is_sentence(r.get(key)) for r in body) * 2 > len(body)]
    return bool(prose) and all(len(_cell(row, key)) <= _LONGEST_UNIT for key in prose)


def _is_units(row: Row, body: list[Row]) -> bool:
    numeric = [k for k in row if sum(to_number(r.get(k)) is not None for r in body) * 2 > len(body)]
    has_number = any(to_number(row[key]) is not None for key in numeric)
    return not has_number and any(_cell(row, key) for key in numeric) and _has_no_prose(row, body)


def _is_totals(row: Row, body: list[Row]) -> bool:
    return any(_is_summary(row, key) for key in row) and _has_no_prose(row, body)


def _is_summary(row: Row, key: str) -> bool:
    return _cell(row, key).lower().rstrip(":") in _SUMMARIES


def _telling_cell(row: Row, body: list[Row]) -> str | None:
    """The cell least likely to recur in a real row, where a blank or a dash means no value."""
    own = [key for key in row if all(_cell(other, key) != _cell(row, key) for other in body)]
    return min(
        own,
        key=lambda key: (
            not _is_summary(row, key),
            role_of(key) is not Role.PROMPT,
            not any(map(str.isalpha, _cell(row, key))),
            not _cell(row, key),
        ),
        default=None,
    )
