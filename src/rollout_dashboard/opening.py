"""Open a run with the installed renderer: obey an edited manifest, or else detect afresh."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Container, Iterator
from pathlib import Path

from .install import is_edited, manifest_in
from .location import existing
from .renderer.dashboard_lib import own_files
from .renderer.dashboard_lib.index.units import signature
from .renderer.dashboard_lib.manifest import Manifest, parse_manifest
from .renderer.dashboard_lib.manifest_file import ManifestFile
from .renderer.dashboard_lib.run import Run
from .renderer.dashboard_lib.watch import Pace, Watch, modified_ns

DEFAULT_DEPTH = 3
_MOST_WATCHED, _MOST_ENTRIES = 2_000, 5_000


def open_run(path: str, depth: int = DEFAULT_DEPTH) -> Run:
    location = existing(path)
    root = location if location.is_dir() else location.parent
    manifest = manifest_in(root)
    return Run(root, _Manifests(location, depth), manifest.parent if manifest else None)


class _Manifests:
    def __init__(self, location: Path, depth: int) -> None:
        self._location, self._depth = location, depth
        self._stamps: object = None
        self._obeyed: ManifestFile | None = None
        self._detected: Manifest | None = None
        self._watch: Watch | None = None
        # A new name in a directory prompts a look soon. A file that only grows into a source
        # changes no directory, so there is a rare look regardless.
        self._prompted, self._unprompted = Pace(0.1, 1), Pace(0.004, 1.5)

    def current(self) -> Manifest:
        homes = self._location, self._location / own_files.FALLBACK_DIRECTORY
        if (stamps := [signature(home / own_files.MANIFEST) for home in homes]) != self._stamps:
            path = manifest_in(self._location)
            self._stamps = stamps
            self._obeyed = ManifestFile(path) if path and is_edited(path) else None
        return self._obeyed.current() if self._obeyed else self._detect_if_due()

    def uncovered(self, root: Path, covered: Container[str]) -> list[str]:
        return self._obeyed.uncovered(root, covered) if self._obeyed else []

    def _detect_if_due(self) -> Manifest:
        from .detect.detector import detect  # not loaded when a manifest is obeyed

        is_prompted = self._prompted.is_due and self._watch and self._watch.has_changed()
        if self._detected is None or is_prompted or self._unprompted.is_due:
            with self._prompted.timing(), self._unprompted.timing():
                now, paths = time.time_ns(), itertools.islice(self._directories(), _MOST_WATCHED)
                times = {path: modified_ns(self._location / path) for path in paths}
                self._watch = Watch(self._location, times, now)
                found = parse_manifest(detect(self._location, self._depth).manifest)
            if self._detected is None or _essence(found) != _essence(self._detected):
                self._detected = found
        return self._detected

    def _directories(self) -> Iterator[str]:
        level = ["."]
        for _ in range(self._depth + 1):
            yield from level
            level = [inner for outer in level[:100] for inner in self._subdirectories(outer)]

    def _subdirectories(self, directory: str) -> list[str]:
        try:
            with os.scandir(self._location / directory) as scan:
                entries = itertools.islice(scan, _MOST_ENTRIES)
                return [f"{directory}/{e.name}" for e in entries if e.name[0] != "." and e.is_dir()]
        except OSError:
            return []


def _essence(manifest: Manifest) -> object:
    """What is left without the estimates and times, which change with every line appended."""
    sources = [source.entry | {"n_rollouts": None} for source in manifest.sources]
    return manifest.data | {"rollout_sources": sources, "started_at": None, "last_updated": None}
