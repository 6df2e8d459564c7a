"""`api/findings`: every open run's findings, searched in the background while the page polls."""

from __future__ import annotations

import itertools
import math
import re
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from ...index.aggregate import count, distinct
from ...index.query import is_only_about, parse_query
from ...runs.question import Question
from ...runs.run import Run
from ..narrowing import joined, select_surviving, source_term
from .search import Search

_EVALUATION = re.compile(r"(?<![a-z])(?:val|eval|test)", re.I)
_REST = 5  # times as long as a search took, before a live run is searched again
_MOST_KEPT = 8

Answer = dict[str, Any]
_Searches = dict[str, tuple[Search, str]]  # by run, with what its sentences are to begin with
_NOTHING_YET: Answer = {"complete": False, "progress": 0.0, "findings": [], "searched": []}


class _Job:
    """One search of one state of the run."""

    def __init__(self, state: Any, earlier: Answer | None) -> None:
        self.state = state
        self.answer = earlier or _NOTHING_YET
        self.error: Exception | None = None
        self.done = threading.Event()
        self.rests_until = math.inf

    def work(self, run: Run, query: str) -> None:
        started, is_first = time.monotonic(), not self.answer["complete"]
        try:
            for answer in stages(run, query, is_watched=is_first):
                self.answer = answer
        except Exception as error:  # raised again in the thread that asks
            self.error = error
        self.rests_until = time.monotonic() + _REST * (time.monotonic() - started)
        self.done.set()


_jobs: weakref.WeakKeyDictionary[Run, dict[str, _Job]] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def findings(run: Run, question: Question, meanwhile: Callable[[], object] = object) -> Answer:
    """The findings within `q`, most important first. With several runs, they take turns.

    `meanwhile` may be called while another process looks for phrases.
    """
    query, is_patient = question.query, question.patience == math.inf
    with select_surviving(run, question) as chosen:
        state, is_indexed = (chosen.version, run.stamp()), chosen.complete
        if is_patient:  # a command, or the publisher, whose index only one thread may read
            answers = stages(run, query, is_watched=False, meanwhile=meanwhile)
            return chosen.remembered(("findings", state, query), lambda: list(answers)[-1])
    with _lock:
        jobs = _jobs.setdefault(run, {})
        job = jobs.get(query)
        if is_indexed and (not job or (job.state != state and time.monotonic() > job.rests_until)):
            job = jobs[query] = _Job(state, job.answer if job else None)
            threading.Thread(target=job.work, args=(run, query), daemon=True).start()
            for old in list(jobs)[:-_MOST_KEPT]:
                del jobs[old]
    if job is None:
        return _NOTHING_YET
    job.done.wait(question.patience)
    if job.error:
        with _lock:
            jobs.pop(query, None)
        raise job.error
    # Findings about an earlier state of a live run stay on show, marked as incomplete.
    return {**job.answer, "complete": job.done.is_set() and job.state == state and is_indexed}


def stages(
    run: Run, query: str, *, is_watched: bool, meanwhile: Callable[[], object] = object
) -> Iterator[Answer]:
    """Ever fuller answers if somebody is watching, and in any case the complete one."""
    searches = _searches(run, query)
    stages = [["meta.*"], None, ["*"]] if is_watched else [["*"], None]
    work = list(itertools.product(stages, searches.values()))
    for done, (families, (search, _)) in enumerate(work, 1):
        if families:
            search.search_columns(families)
        else:
            meanwhile()
            search.search_phrases()
        if is_watched and done < len(work):
            yield _answer(searches, done / len(work))
    yield _answer(searches, 1.0)


def _searches(run: Run, query: str) -> _Searches:
    """A search of each run's largest source that has several steps."""
    is_several = len(run.members) > 1
    by = ["source", "run"] if is_several else ["source"]
    with select_surviving(run, Question(), query) as chosen:
        sources = list(chosen.everything().aggregate(by, [count(), distinct("step")]))
        matching = list(chosen.aggregate(by, [count(), distinct("step")]))
    searches = {}
    for member in run.members:
        main, name = (_largest(rows, member.name, is_several) for rows in (sources, matching))
        if name is not None:
            scope = joined(query, source_term(name) if len(matching) > 1 else "")
            is_whole = name == main and is_only_about(parse_query(query), "source", "run")
            own_name = name.removeprefix(f"{member.name}: ")
            sizes = {row[0]: row[-2] for row in sources if not is_several or row[1] == member.name}
            is_most = 2 * sizes[name] >= sum(sizes.values())
            is_training = is_most and not _EVALUATION.search(own_name)
            # A sentence about a small part of a run must say so.
            label = "" if is_most and not is_several else member.name if is_most else name
            search = Search(run, member, scope, is_whole, is_training)
            search.other_sources = sum(row[0] in sizes for row in matching) - 1
            searches[member.name] = search, label
    return searches


def _largest(sources: list[tuple[Any, ...]], member: str, is_several: bool) -> str | None:
    own = [row for row in sources if row[-1] > 1 and (not is_several or row[1] == member)]
    return min(own, key=lambda row: (-row[-2], row[0]))[0] if own else None


def _answer(searches: _Searches, progress: float) -> Answer:
    ranked = [
        (place, {**found, "run": name, "text": f"{label}: " * bool(label) + found["text"]})
        for name, (search, label) in searches.items()
        for place, found in enumerate(search.findings)
    ]
    return {
        "complete": progress == 1,
        "progress": round(progress, 3),
        "findings": [found for _, found in sorted(ranked, key=lambda pair: pair[0])],
        "searched": [{"run": name, **s.basis} for name, (s, _) in searches.items() if s.basis],
    }
