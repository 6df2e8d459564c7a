"""What reading a file gives: records, and problems in place of those that cannot be read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

# Records that are not lines are numbered this far apart, leaving room for their samples.
POSITION_STRIDE = 1 << 14


@dataclass(slots=True)
class Record:
    value: Any
    position: int  # a line's byte offset; otherwise its number times POSITION_STRIDE
    line: int | None = None
    start: int = 0  # the record's bytes, where the container has such a thing
    length: int = 0
    keys: tuple[str | int, ...] = ()  # what each wildcard of the `records` path stood for
    parent: dict[str, Any] | None = None  # other fields of the enclosing objects


@dataclass(slots=True)
class Problem:
    reason: str  # what is wrong, then the remedy
    line: int | None = None
    file: str | None = None  # relative to the run; None means the file being read
    waiting: bool = False  # half-written: it is read once the writer finishes


class Unreadable(Exception):
    """A record or file cannot be read. The message says why, and what to do."""


def problem_from(error: BaseException, line: int | None = None) -> Problem:
    """Explain any failure to read a file or record."""
    if isinstance(error, EOFError):
        return Problem("The file ends early. The rest is read once written.", line, waiting=True)
    if isinstance(error, Unreadable):
        return Problem(str(error), line)
    if isinstance(error, RecursionError):
        return Problem("The record is nested too deeply to read. Flatten it.", line)
    if isinstance(error, MemoryError):
        return Problem("There is not enough memory to read this. Split it.", line)
    if isinstance(error, OSError) and error.strerror:
        return Problem(f"{error.strerror}. Check that the file exists and can be read.", line)
    return Problem(f"Damaged or in an unexpected shape ({error!r:.200}). Check the file.", line)
