"""Even out a sample: a spreadsheet's units and totals, and fields that are renamed half-way."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

from ...renderer.dashboard_lib.core.values import to_number
from ...renderer.dashboard_lib.files.containers import Container
from ..names import Role, role_of, vocabulary, words
from ..sample import Sample
from .columns import spell
from .structures import is_sentence

_SUMMARIES = vocabulary("total totals average avg mean overall sum summary")
_FAILURES = vocabulary("error err exception traceback failure")
_LONGEST_UNIT = 12

Row = dict[str, Any]


def renamed_fields(sample: Sample) -> tuple[Sample, dict[str, str]]:
    """The sample under the first records' field names, and each name's later replacement."""
    rows = sample.records
    if len(rows) < 4 or not all(isinstance(row, dict) for row in rows):
        return sample, {}
    first, last = rows[0], rows[-1]
    gone, new = [key for key in first if key not in last], [key for key in last if key not in first]
    if not gone or len(gone) != len(new) or not all(map(_is_plain_key, gone + new)):
        return sample, {}
    renamed = dict(zip(gone, new, strict=True))
    for old, name in renamed.items():
        has_old = [old in row for row in rows]
        switches_once = (
            has_old == sorted(has_old, reverse=True) and 1 < sum(has_old) < len(rows) - 1
        )
        is_either = all((old in row) != (name in row) for row in rows)
        is_same_kind = isinstance(first[old], (int, float)) == isinstance(last[name], (int, float))
        # A run that hits a rate limit writes errors in the place of replies from then on.
        is_a_failure = not _FAILURES.isdisjoint(words(name)) and _FAILURES.isdisjoint(words(old))
        if is_a_failure or not (switches_once and is_either and is_same_kind):
            return sample, {}
    earlier = {name: old for old, name in renamed.items()}
    records = [{earlier.get(key, key): value for key, value in row.items()} for row in rows]
    return dataclasses.replace(sample, records=records), renamed


def with_new_names(entry: dict[str, Any], renamed: dict[str, str]) -> dict[str, Any]:
    """An entry's `fields`, in which each renamed field is read under either name."""

    def either(spec: Any) -> Any:
        if isinstance(spec, list):
            return list(map(either, spec))
        head = re.split(r"[.\[]", spec)[0] if isinstance(spec, str) else None
        return f"{spec}|{renamed[head]}{spec[len(head) :]}" if head and head in renamed else spec

    return {"fields": {name: either(spec) for name, spec in entry["fields"].items()}}


def _is_plain_key(key: Any) -> bool:
    return isinstance(key, str) and spell((key,)) == key


def without_non_data_rows(sample: Sample) -> tuple[Sample, dict[str, Any]]:
    """The sample less rows of units or totals, and the `where` that leaves them out."""
    rows = sample.records
    if sample.container not in (Container.TABLE, Container.WORKBOOK) or len(rows) < 3:
        return sample, {}
    body = [row for row in rows[1:-1] if row != rows[0]]
    unwanted: dict[str, list[str]] = {}
    for row, is_not_data in (rows[0], _is_units), (rows[-1], _is_totals):
        if is_not_data(row, body) and (key := _telling_cell(row, body)) is not None:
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
