"""Open runs with the installed renderer: obey an edited manifest, or else detect afresh."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from .location import every_existing
from .renderer.dashboard_lib.core.watch import ModifiedTimes, Pace, Watch, modified_ns
from .renderer.dashboard_lib.manifest import Manifest, parse_manifest
from .renderer.dashboard_lib.runs.manifest_file import (
    ManifestFile,
    ManifestProvider,
    Several,
    is_edited,
    manifest_in,
    manifest_stamps,
)
from .renderer.dashboard_lib.runs.members import RunManifest
from .renderer.dashboard_lib.runs.run import Run
from .run_folders import are_runs, candidate_runs, has_content, may_be_an_episode, stand_alone

DEFAULT_DEPTH = 3
_MANY_RUNS, _FIRST_RUNS = 5, 2
_MOST_WATCHED, _MOST_ENTRIES = 2_000, 5_000


def open_run(
    paths: str | Sequence[str], depth: int = DEFAULT_DEPTH, *, to_follow: bool = False
) -> Run:
    """Open a run, a folder of runs, one file, or several of these together.

    With `to_follow`, only the first of many runs may be open until `Run.follow` adds the others.
    """
    locations = every_existing(paths)
    parts = [(_folder_of(place), _Location(place, depth, len(locations))) for place in locations]
    several = Several(parts)

    def first_runs() -> list[RunManifest]:
        if len(parts) >= _MANY_RUNS:
            return Several(parts[:_FIRST_RUNS], several.root).runs()
        return parts[0][1].first_runs() if len(parts) == 1 else []

    manifest = manifest_in(several.root)
    home = manifest.parent if manifest else None
    return Run(several.root, several, home, first_runs if to_follow else list)


def _folder_of(location: Path) -> Path:
    return location if location.is_dir() else location.parent


class _Location:
    """A path that the user gave. It is one run, or a folder in which runs come and go."""

    def __init__(self, location: Path, depth: int, among: int) -> None:
        self._location, self._depth, self._among = location, depth, among
        self._whole = _OneRun(location, depth, among)
        self._subfolders: dict[str, _OneRun] = {}
        self._several = Several([], location)
        self._verdict: tuple[object, bool] = None, False
        self._listing_pace, self._verdict_pace = Pace(0.01, 1), Pace(0.004, 1.5)
        self._chosen: ManifestProvider = self._whole

    def runs(self) -> list[RunManifest]:
        if self._whole.obeyed() is None:
            self._look_for_runs()
            if self._verdict[1] and (runs := list(filter(has_content, self._several.runs()))):
                self._chosen = self._several
                return runs
        self._chosen = self._whole
        return self._whole.runs()

    def first_runs(self) -> list[RunManifest]:
        """In a folder of many runs, the first few, which take less time to detect. Else none."""
        folders = [] if self._whole.obeyed() else candidate_runs(self._location, self._depth)
        if len(folders) < _MANY_RUNS:
            return []
        runs = Several(self._parts(folders)[:_FIRST_RUNS], self._location).runs()
        if any(not has_content(run) or may_be_an_episode(self._location, run) for run in runs):
            return []
        return runs if stand_alone(self._location, runs) else []

    def uncovered(self, root: Path, covered: Collection[str]) -> list[str]:
        return self._chosen.uncovered(root, covered)

    def _look_for_runs(self) -> None:
        if not self._listing_pace.is_due:
            return
        with self._listing_pace.timing():
            folders = candidate_runs(self._location, self._depth)
        if folders == list(self._subfolders) and not self._verdict_pace.is_due:
            return
        self._several = Several(self._parts(folders), self._location)
        with self._verdict_pace.timing():
            runs = list(filter(has_content, self._several.runs()))
            state = [(run.folder, bool(run.manifest.sources)) for run in runs]
            if self._verdict[0] != state:
                self._verdict = state, bool(runs) and are_runs(self._location, runs, self._depth)

    def _parts(self, folders: list[str]) -> list[tuple[Path, ManifestProvider]]:
        """Take on these subfolders. One that is known already keeps what was detected in it."""
        among = self._among * len(folders)
        self._subfolders = {
            name: self._subfolders.get(name) or _OneRun(self._location / name, self._depth, among)
            for name in folders
        }
        return [(self._location / name, run) for name, run in self._subfolders.items()]


class _OneRun:
    """`among` is the number of runs that share the time allowed for detecting again."""

    def __init__(self, location: Path, depth: int, among: int) -> None:
        self._location, self._depth, self._among = location, depth, among
        self._root = _folder_of(location)
        self._stamps: object = None
        self._home: Path | None = None
        self._obeyed: ManifestFile | None = None
        self._detected: Manifest | None = None
        self._watch: Watch | None = None
        # A new name in a directory prompts a look soon. A file that only grows into a source
        # changes no directory, so there is a rare look regardless.
        self._prompted, self._unprompted = Pace(0.1, 1), Pace(0.004 / among, 1.5)

    def obeyed(self) -> ManifestFile | None:
        """The folder's manifest, if the user wrote or edited it."""
        if (stamps := manifest_stamps(self._root)) != self._stamps:
            path = manifest_in(self._root)
            self._stamps, self._home = stamps, path and path.parent
            is_obeyed = path and self._location == self._root and is_edited(path)
            self._obeyed = ManifestFile(path, self._root) if path and is_obeyed else None
        return self._obeyed

    def runs(self) -> list[RunManifest]:
        if obeyed := self.obeyed():
            return obeyed.runs()
        file = None if self._location == self._root else self._location.name
        return [RunManifest(".", self._detect_if_due(), self._home, file)]

    def uncovered(self, root: Path, covered: Collection[str]) -> list[str]:
        return self._obeyed.uncovered(root, covered) if self._obeyed else []

    def _detect_if_due(self) -> Manifest:
        from .detect.detector import detect  # not loaded when a manifest is obeyed

        is_prompted = self._prompted.is_due and self._watch and self._watch.has_changed()
        if self._detected is None or is_prompted or self._unprompted.is_due:
            with self._prompted.timing(), self._unprompted.timing():
                now, paths = time.time_ns(), itertools.islice(self._directories(), _MOST_WATCHED)
                times = {path: modified_ns(self._location / path) for path in paths}
                self._watch = Watch(self._location, ModifiedTimes(times), now)
                detection = detect(self._location, self._depth, among=self._among)
                found = parse_manifest(detection.manifest)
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
    estimates = dict.fromkeys(["n_rollouts", "confidence", "alternatives"])
    sources = [source.entry | estimates for source in manifest.sources]
    return manifest.data | {"rollout_sources": sources, "started_at": None, "last_updated": None}
