"""All that the board is computed from, at one moment."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ...files.tree import Entry, Tree, join, natural_key
from ...formats.harbor import layout
from ...index.selection import Selection
from ...index.units import recipe_of
from .artifacts import Artifacts, last_written
from .datasets import Dataset, read_datasets
from .figures import grouped
from .trials import Trial, latest, read_trials, tally

if TYPE_CHECKING:
    from ...question import Question
    from ...run import Run

T = TypeVar("T")

_IDLE_SECONDS = 3600
_WATCHED_TRIALS = 64
_SIGNS_OF_LIFE = (".", f"agent/{layout.CALL_LOG}", f"agent/{layout.ATIF}", "trial.log")


class Snapshot:
    def __init__(self, run: Run, chosen: Selection) -> None:
        self.chosen = chosen
        self.files = Artifacts(run.root, run.manifest.section("tracer").get("directory"))
        self._sources = grouped(run.manifest.sources, lambda source: source.format)

    def remembered(self, name: Any, compute: Callable[[], T]) -> T:
        """For small results that depend on the index alone."""
        return self.chosen.remembered(("tracer", name), compute, of_whole_run=True)

    @cached_property
    def trials(self) -> list[Trial]:
        recipes = self._recipes("trajectory")
        return latest(self.chosen, "trials", lambda: read_trials(self.chosen, recipes))

    @cached_property
    def datasets(self) -> list[Dataset]:
        recipes = self._recipes("sft_dataset")
        return latest(self.chosen, "datasets", lambda: read_datasets(self.chosen, recipes))

    @cached_property
    def jobs(self) -> list[dict[str, Any]]:
        """Each job's figures, oldest first, and numbered so."""
        counted = self.remembered("jobs", self._count_jobs)
        known = {job["path"] for job in counted}
        waiting = [_job(e.name, e.path, []) for e in self._job_folders() if e.path not in known]
        jobs = [self._described(job) for job in counted + waiting]
        jobs.sort(key=lambda job: (job["started_at"] or "~", natural_key(job["name"])))
        return [job | {"number": number} for number, job in enumerate(jobs, 1)]

    def _recipes(self, format_name: str) -> list[str]:
        return [recipe_of(source) for source in self._sources.get(format_name, ())]

    def _count_jobs(self) -> list[dict[str, Any]]:
        return [
            _job(name, posixpath.dirname(trials[0].path) or ".", trials)
            for name, trials in grouped(self.trials, lambda trial: trial.job).items()
        ]

    def _job_folders(self) -> Iterator[Entry]:
        """Jobs by their own files, since one that has just begun has no trial yet."""
        tree = Tree(self.files.root)
        for source in self._sources.get("trajectory", ()):
            if all(posixpath.basename(pattern) == "*" for pattern in source.patterns):
                for entry in layout.chosen_entries(tree, source):
                    if isinstance(entry, Entry) and layout.has_job_files(tree.root / entry.path):
                        yield entry

    def _described(self, counted: dict[str, Any]) -> dict[str, Any]:
        job = counted | self.files.job(counted["path"])
        watched = [join(trial, name) for trial in job.pop("running") for name in _SIGNS_OF_LIFE]
        watched += [job["path"], join(job["path"], layout.RESULT), join(job["path"], "job.log")]
        if job["finished"]:
            return job | {"state": "finished"}
        if job["planned"] is None and not job["unfinished"] and job["trials"]:
            return job | {"state": "no summary"}
        quiet = time.time() - (last_written(self.files.root, watched) or 0)
        return job | {"state": "running" if quiet < _IDLE_SECONDS else "idle"}


@contextmanager
def snapshot(run: Run, question: Question) -> Iterator[Snapshot]:
    with run.select(question, query="") as chosen:
        yield Snapshot(run, chosen)


def _job(name: str, path: str, trials: list[Trial]) -> dict[str, Any]:
    running = [trial.path for trial in trials if trial.outcome == "unfinished"]
    return {
        "name": name,
        "path": path,
        "model": ", ".join(sorted({t.model for t in trials if t.model})) or None,
        "agent": ", ".join(sorted({t.scaffold for t in trials if t.scaffold})) or None,
        "running": running[-_WATCHED_TRIALS:],
        **tally(trials),
    }
