"""Read a source with the dashboard's own reader, to see what a reading really makes."""

from __future__ import annotations

from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..renderer.dashboard_lib.core.rollout import Rollout, model_texts
from ..renderer.dashboard_lib.files.record import Record
from ..renderer.dashboard_lib.formats.base import RecordFormat
from ..renderer.dashboard_lib.formats.table import converted, format_of, records_of
from ..renderer.dashboard_lib.manifest import parse_source
from .examine import Verdict
from .readings import Reading
from .sample import size_of, spread

_BYTES_IN_ALL, _LARGEST_FILE = 16 << 20, 6 << 20
_FILES, _RECORDS = 6, 2_000


class Row(NamedTuple):
    """A record, and all that the model wrote in each rollout made of it."""

    record: Any
    texts: list[str]
    scores: list[float | None]


class ReadBack:
    """Reads each source once, and no more than `_BYTES_IN_ALL` of a run."""

    def __init__(self, root: Path) -> None:
        self._root, self._budget = root, _BYTES_IN_ALL
        self._rows: dict[tuple[Verdict, str], list[Row]] = {}

    def rows(self, verdict: Verdict, reading: Reading) -> list[Row]:
        """From a few of the source's files. Empty if they are too large to read back."""
        key = verdict, repr(reading.entry)
        if key not in self._rows:
            files = spread(verdict.family.files, _FILES)
            self._rows[key] = [row for file in files for row in self._read(reading, file)]
        return self._rows[key]

    def texts(self, verdict: Verdict, reading: Reading) -> list[str]:
        """One for each rollout."""
        return [text for row in self.rows(verdict, reading) for text in row.texts]

    def _read(self, reading: Reading, file: str) -> list[Row]:
        size = size_of(self._root / file)
        if size > min(_LARGEST_FILE, self._budget):
            return []
        self._budget -= size
        try:
            source = parse_source(reading.entry | {"file": file})
            if not isinstance(reader := format_of(source), RecordFormat):
                return []
            convert = reader.converter(self._root, source, file)
            items = list(islice(records_of(self._root, source, file), _RECORDS))
        except Exception:  # each container has errors of its own; the dashboard reports them
            return []
        rows = []
        for item in (item for item in items if isinstance(item, Record)):
            if made := [r for r in converted(convert, item) if isinstance(r, Rollout)]:
                rows.append(Row(item.value, list(map(_written, made)), [r.score for r in made]))
        return rows


def _written(rollout: Rollout) -> str:
    return "\n".join(model_texts(rollout.messages))
