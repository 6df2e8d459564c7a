"""What the index needs in order to read a text log where it lies, as it does JSON Lines."""

from __future__ import annotations

from pathlib import Path
from typing import IO, Any

from ..core.rollout import Rollout
from ..files.record import Record
from ..files.streams import open_utf8
from ..files.text_log.cleaning import keeps_words_whole
from ..files.text_log.reader import (
    LogReader,
    as_converted,
    last_sample_start,
    printed_at,
    sample_records,
)
from ..files.text_log.split import split_of
from ..manifest import Source
from .base import Converter


def printed_log(path: Path, source: Source, position: int) -> dict[str, Any]:
    """For a rollout of a text log, the `log` around it. Its position is an offset into that."""
    if "text_log" not in source.entry:
        return {}
    split = split_of(source.entry["text_log"])
    with open_utf8(path) as stream:
        return {"log": printed_at(as_converted(stream, split), position)}


class LogConverter:
    """A format's converter, together with the split that gives it its records."""

    def __init__(self, convert: Converter, source: Source) -> None:
        self._convert, self._split = convert, split_of(source.entry["text_log"])

    def __call__(self, record: Record) -> list[Rollout]:
        return self._convert(record)

    def reader(self, stream: IO[bytes], start: int, stop: int) -> LogReader:
        """The samples that begin in [start, stop)."""
        return LogReader(stream, self._split, start, stop)

    def settled_bytes(self, stream: IO[bytes], start: int, size: int) -> int:
        """How much of the log will read the same however it grows."""
        return last_sample_start(stream, self._split, start, size)

    def rollouts_in(self, data: bytes, start: int) -> list[Rollout]:
        """Convert again the sample at `start`."""
        records = sample_records(data, start, self._split)
        return [rollout for record in records for rollout in self._convert(record)]

    def spells_its_text(self, stream: IO[bytes], start: int, stop: int) -> bool:
        """Whether a search may rule samples out by their raw bytes."""
        stream.seek(start)
        is_as_printed = self._split.holds != "table" and not self._split.is_quoted
        return is_as_printed and keeps_words_whole(stream.read(stop - start))
