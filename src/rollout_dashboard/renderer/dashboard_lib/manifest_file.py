"""Keep a run's manifest current: as its file is edited, and as files appear that it lacks."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Protocol

from . import own_files
from .files.streams import without_compression
from .files.tree import Entry, Tree, natural_key
from .index.units import Signature, signature
from .manifest import Manifest, load_manifest
from .watch import modified_ns

_DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".eval", ".traj")
_SKIPPED = (own_files.LIBRARY, own_files.FALLBACK_DIRECTORY, "wandb", "node_modules")
_DEPTH, _MOST_ENTRIES, _MOST_LISTED = 3, 50_000, 50


class ManifestProvider(Protocol):
    def current(self) -> Manifest:
        """Asked twice a second. Raises ManifestError."""

    def uncovered(self, root: Path, covered: Container[str]) -> list[str]:
        """Data files that the manifest cannot know of."""


class ManifestFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._loaded: tuple[Signature, Manifest] | None = None

    def current(self) -> Manifest:
        stamp = signature(self.path)
        if self._loaded is None or self._loaded[0] != stamp:
            self._loaded = stamp, load_manifest(self.path)
        return self._loaded[1]

    def uncovered(self, root: Path, covered: Container[str]) -> list[str]:
        manifest, written = self.current(), modified_ns(self.path) or 0
        known = [manifest.section(name).get("file") for name in ("metrics", "config")]
        ignored = manifest.data.get("ignored") or []
        known += [item.get("path") if isinstance(item, dict) else item for item in ignored]
        patterns = [p + "*" if p.endswith("/") else p for p in known if isinstance(p, str)]
        found = [
            entry.path
            for entry in itertools.islice(_entries(Tree(root), "."), _MOST_ENTRIES)
            if without_compression(entry.name).endswith(_DATA_SUFFIXES)
            and entry.name not in (own_files.MANIFEST, own_files.NOTES)
            and entry.path not in covered
            and (modified_ns(root / entry.path) or 0) > written
            and not any(entry.path == p or fnmatchcase(entry.path, p) for p in patterns)
        ]
        return sorted(found, key=natural_key)[:_MOST_LISTED]


def _entries(tree: Tree, directory: str) -> Iterator[Entry]:
    for entry in tree.entries(directory):
        if not entry.is_dir:
            yield entry
        elif entry.path.count("/") < _DEPTH and entry.name[0] != "." and entry.name not in _SKIPPED:
            yield from _entries(tree, entry.path)
