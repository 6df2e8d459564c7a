"""List and glob a run directory."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ..core import own_files
from .streams import without_compression

_OWN_NAMES = (own_files.MANIFEST, own_files.NOTES, own_files.LIBRARY, *own_files.COPIED_FILES)
_DEEPEST = 40


class Entry(NamedTuple):
    name: str
    path: str  # relative to the run, with forward slashes
    is_dir: bool  # symlinks are followed
    is_link: bool


def natural_key(path: str) -> list[str | int]:
    """Sort `step_25` before `step_100`."""
    parts = re.split(r"([0-9]+)", path)
    return [int(part) if number % 2 else part for number, part in enumerate(parts)]


def join(directory: str, name: str) -> str:
    return name if directory == "." else f"{directory}/{name}"


class Tree:
    """One look at a run: each directory is listed at most once, and remembered as seen."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.seen: dict[str, int | None] = {}  # directory -> its mtime before it was listed
        self.links: set[str] = set()
        self._listings: dict[str, list[Entry]] = {}

    def entries(self, directory: str = ".") -> list[Entry]:
        """A directory's entries in no set order; none if it cannot be read."""
        if directory not in self._listings:
            listing = self._listings[directory] = []
            self.seen[directory] = None
            location = os.path.join(self.root, directory)
            try:
                self.seen[directory] = os.stat(location).st_mtime_ns
                with os.scandir(location) as scan:
                    listing.extend(_entry(directory, item) for item in scan)
            except OSError:
                pass
            self.links.update(entry.path for entry in listing if entry.is_link)
        return self._listings[directory]

    def glob(self, patterns: Iterable[str], exclude: Iterable[str] = ()) -> list[str]:
        """Matching files in natural order.

        A pattern also matches compressed copies; where both forms exist, the plain one counts.
        """
        excluded = {entry.path for pattern in exclude for entry in self.matches(pattern)}
        found: dict[str, str] = {}
        for pattern in patterns:
            for entry in self.matches(pattern):
                plain = without_compression(entry.path)
                if not entry.is_dir and entry.path not in excluded and found.get(plain) != plain:
                    found[plain] = entry.path
        return sorted(found.values(), key=natural_key)

    def matches(self, pattern: str) -> Iterator[Entry]:
        """Files and directories that match. `**` stands for any number of directories."""
        if pattern == ".":
            yield Entry(self.root.name, ".", is_dir=True, is_link=False)
        else:
            yield from self._matches(".", pattern.split("/"))

    def _matches(self, directory: str, parts: list[str]) -> Iterator[Entry]:
        part, rest = parts[0], parts[1:]
        entries = self.entries(directory)
        if part == "**":
            yield from self._matches(directory, rest or ["*"])
            chosen = [e for e in entries if e.is_dir and not self.loops(e) and e.name[0] != "."]
            rest = parts
        else:
            chosen = [entry for entry in entries if entry.name == part]
            if not chosen:
                chosen = [e for e in entries if _name_matches(e.name, part) and not _is_own(e)]
        for entry in chosen:
            if not rest:
                yield entry
            elif entry.is_dir:
                yield from self._matches(entry.path, rest)

    def loops(self, entry: Entry) -> bool:
        """Whether a link leads back to a directory above it."""
        if not entry.is_link:
            return False
        location = self.root / entry.path
        above = (os.path.realpath(parent) for parent in location.parents)
        return entry.path.count("/") > _DEEPEST or os.path.realpath(location) in above


def _entry(directory: str, item: os.DirEntry[str]) -> Entry:
    try:
        is_dir = item.is_dir()
    except OSError:  # a link to itself
        is_dir = False
    return Entry(item.name, join(directory, item.name), is_dir, item.is_symlink())


def _name_matches(name: str, pattern: str) -> bool:
    if name.startswith(".") and not pattern.startswith("."):
        return False
    plain = without_compression(name)
    return plain == pattern or fnmatchcase(name, pattern) or fnmatchcase(plain, pattern)


def _is_own(entry: Entry) -> bool:
    return entry.path in _OWN_NAMES or entry.name == own_files.NOTES
