"""Keep runs' manifests current: as their files are edited, and as files appear that they lack."""

from __future__ import annotations

import dataclasses
import itertools
import json
import os
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Protocol

from ..core import own_files
from ..core.rollout import digest
from ..core.watch import modified_ns
from ..files.streams import read_text, without_compression
from ..files.tree import Entry, Tree, natural_key
from ..index.keys import relative
from ..index.units import Signature, signature, within
from ..manifest import Manifest, load_manifest
from .members import RunManifest, split

CHECKSUM = "checksum"
# Takes the place of `checksum`: to `detect` the file is edited, and to the panel it is its own.
CORRECTED = "corrected_checksum"
DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".eval", ".traj")
_SKIPPED = (own_files.LIBRARY, own_files.FALLBACK_DIRECTORY, "wandb", "node_modules")
_DEPTH, _MOST_ENTRIES, _MOST_LISTED = 3, 50_000, 50


class ManifestProvider(Protocol):
    def runs(self) -> list[RunManifest]:
        """At least one. Asked twice a second. Raises ManifestError."""

    def uncovered(self, root: Path, covered: Collection[str]) -> list[str]:
        """Data files that the manifests cannot know of."""


class Several:
    """The runs of several folders, as seen from `root`, which holds them all."""

    def __init__(
        self, parts: Sequence[tuple[Path, ManifestProvider]], root: Path | None = None
    ) -> None:
        self.root = root or _common_folder([folder for folder, _ in parts])
        self._parts = [(relative(folder, self.root), provider) for folder, provider in parts]

    def runs(self) -> list[RunManifest]:
        runs = (
            dataclasses.replace(run, folder=within(folder, run.folder))
            for folder, provider in self._parts
            for run in provider.runs()
        )
        return list({(run.folder, run.file): run for run in runs}.values())

    def uncovered(self, root: Path, covered: Collection[str]) -> list[str]:
        found: list[str] = []
        for folder, provider in self._parts:
            own = {path.removeprefix(f"{folder}/") for path in covered}
            found += (within(folder, path) for path in provider.uncovered(root / folder, own))
        return found[:_MOST_LISTED]


class ManifestFile:
    """A `run.json` that is obeyed. `root` is the folder that it describes."""

    def __init__(self, path: Path, root: Path | None = None) -> None:
        self.path, self._root = path, root or path.parent
        self._loaded: tuple[Signature, Manifest] | None = None
        self._runs: list[RunManifest] = []
        self._runs_stamp: object = None

    def current(self) -> Manifest:
        stamp = signature(self.path)
        if self._loaded is None or self._loaded[0] != stamp:
            self._loaded = stamp, load_manifest(self.path)
        return self._loaded[1]

    def runs(self) -> list[RunManifest]:
        manifest = self.current()
        if self._runs_stamp != self._stamp():
            self._runs = [self._as_kept(run) for run in split(manifest)]
            self._runs_stamp = self._stamp()
        return self._runs

    def _stamp(self) -> object:
        own = [manifest_stamps(self._root / run.folder) for run in self._runs if run.folder != "."]
        return self._loaded and self._loaded[0], own

    def _as_kept(self, run: RunManifest) -> RunManifest:
        """A run's own edited manifest comes before what was merely detected for its folder."""
        if run.folder == ".":
            return dataclasses.replace(run, home=self.path.parent)
        own = manifest_in(self._root / run.folder)
        is_elsewhere = self._root not in (self.path.parent, self.path.parent.parent)
        home = self.path.parent / run.folder if is_elsewhere else own and own.parent
        if own and is_edited(own) and not is_edited(self.path):
            return RunManifest(run.folder, load_manifest(own), home)
        return dataclasses.replace(run, home=home)

    def uncovered(self, root: Path, covered: Collection[str]) -> list[str]:
        manifest, written = self.current(), modified_ns(self.path) or 0
        known: list[Any] = [
            within(run.folder, path)
            for run in self.runs()
            for path in _context_files(run.manifest)
            if isinstance(path, str)
        ]
        ignored = manifest.data.get("ignored") or []
        known += [item.get("path") if isinstance(item, dict) else item for item in ignored]
        paths = [path for path in known if isinstance(path, str)]
        # A bare `*` stands for files with no extension, and must not hide every new one.
        patterns = [p + "*" * p.endswith("/") for p in paths if p.rpartition("/")[2] != "*"]
        found = [
            entry.path
            for entry in itertools.islice(files_below(Tree(root), "."), _MOST_ENTRIES)
            if without_compression(entry.name).endswith(DATA_SUFFIXES)
            and entry.name != own_files.MANIFEST
            and not own_files.is_own(entry.name)
            and entry.path not in covered
            and (modified_ns(root / entry.path) or 0) > written
            and not any(entry.path == p or fnmatchcase(entry.path, p) for p in patterns)
        ]
        return sorted(found, key=natural_key)[:_MOST_LISTED]


def manifest_in(root: Path) -> Path | None:
    """The run's manifest, if it has one that is ours to read."""
    homes = root, root / own_files.FALLBACK_DIRECTORY
    return next(filter(is_manifest, (home / own_files.MANIFEST for home in homes)), None)


def is_edited(path: Path) -> bool:
    """Whether a manifest was edited or written by hand, rather than left as detected."""
    try:
        data = json.loads(read_text(path))
        return bool(data.pop(CHECKSUM, None) != checksum(data))
    except Exception:
        return True


def is_manifest(path: Path) -> bool:
    """A manifest with a slip in its JSON is still the user's manifest."""
    try:
        text = read_text(path)
    except Exception:
        return False
    try:
        return "rollout_sources" in json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return "rollout_sources" in text


def checksum(manifest: dict[str, Any]) -> str:
    """What `detect` stores in a manifest, to know later whether it was edited."""
    return digest(json.dumps(manifest, sort_keys=True), 8)


def manifest_stamps(root: Path) -> list[Signature]:
    """Changes when a manifest of this folder comes, goes or is edited."""
    homes = root, root / own_files.FALLBACK_DIRECTORY
    return [signature(home / own_files.MANIFEST) for home in homes]


def _context_files(manifest: Manifest) -> list[Any]:
    main = [manifest.section(name).get("file") for name in ("metrics", "config")]
    return [*main, *(manifest.data.get("more_metrics") or [])]


def _common_folder(folders: list[Path]) -> Path:
    try:
        return Path(os.path.commonpath(folders))
    except ValueError:  # they are on different drives
        return folders[0]


def files_below(tree: Tree, directory: str) -> Iterator[Entry]:
    """The files in a run's first few levels of folders."""
    for entry in tree.entries(directory):
        if not entry.is_dir:
            yield entry
        elif entry.path.count("/") < _DEPTH and entry.name[0] != "." and entry.name not in _SKIPPED:
            yield from files_below(tree, entry.path)
