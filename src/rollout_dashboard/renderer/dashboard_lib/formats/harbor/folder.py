"""Read optional files under one directory, collecting what goes wrong."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...context.config import load_settings
from ...files.document import read_json
from ...files.record import Problem, Unreadable, problem_from
from ...files.streams import open_stored, stored_file
from ...files.text import decode_text

_EXCERPT_BYTES = 32 << 10  # from each end of a log


class Folder:
    def __init__(self, root: Path, path: str) -> None:
        self.root, self.path = root, path
        self.problems: list[Problem] = []

    def relative(self, name: str) -> str:
        """A file's path from the run. `..` is resolved by name, so links keep their place."""
        return posixpath.normpath(posixpath.join(self.path, name))

    def find(self, name: str) -> Path | None:
        """Where a file or its compressed copy is, if it exists and belongs to the run."""
        path = self.relative(name)
        return None if path.startswith("../") else stored_file(self.root / path)

    def read(self, name: str, reader: Callable[[Path], Any]) -> Any:
        """What `reader` makes of a file; None if it is absent or unreadable."""
        try:
            return reader(location) if (location := self.find(name)) else None
        except Exception as error:
            self.report(name, [problem_from(error)])
            return None

    def report(self, name: str, problems: list[Problem]) -> None:
        for problem in problems:
            problem.file = problem.file or self.relative(name)
        self.problems += problems

    def json_object(self, name: str) -> dict[str, Any]:
        return self.read(name, _json_object) or {}

    def shared_settings(self, name: str) -> Any:
        """A file that many trials need, parsed once. Its faults are not this trial's."""
        try:
            location = self.find(name)
            return location and _settings(location, location.stat().st_mtime_ns)
        except (OSError, EOFError, Unreadable):
            return None

    def excerpt(self, name: str) -> str | None:
        """A log, or both ends of a long one."""
        text: str | None = self.read(name, _excerpt)
        return text


def _json_object(path: Path) -> dict[str, Any]:
    value = read_json(path)
    if not isinstance(value, dict):
        raise Unreadable("This should be one JSON object. Correct it.")
    return value


@lru_cache(maxsize=16)
def _settings(path: Path, modified: int) -> Any:
    return load_settings(path)


def _excerpt(path: Path) -> str:
    with open_stored(path) as stream:
        skipped = os.fstat(stream.fileno()).st_size - 2 * _EXCERPT_BYTES
        if skipped <= 0:
            return decode_text(stream.read())
        head = stream.read(_EXCERPT_BYTES).decode(errors="replace")
        stream.seek(skipped, os.SEEK_CUR)
        tail = stream.read(_EXCERPT_BYTES).decode(errors="replace")
    return f"{head}\n[{skipped:,} bytes left out; see {path.name}]\n{tail}"
