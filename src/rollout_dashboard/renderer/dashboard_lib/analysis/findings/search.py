"""Search one run for findings, in stages, so that the first need not wait for the last."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ...columns.registry import Column
from ...index.selection import Selection
from ...runs.members import Member
from ...runs.question import Question
from ...runs.run import Run
from ..narrowing import select_surviving
from .alarms import find_alarms
from .candidates import Candidate, changed
from .change_points import Series
from .evaluation import evaluation_change, evaluation_scores
from .merging import merged
from .phrases import Phrases, nominate_phrases
from .report import describe
from .reward import (
    batch_change,
    batch_series,
    ceased,
    disagreement,
    payoff,
    qualify_where_unlike_batch,
)
from .signals import COMPONENT, column_signals, searched_columns
from .timeline import Timeline, read_timeline

# The chance of a false finding in a run where nothing changed, shared out among what is tried.
_CHANCE_OF_MAIN, _CHANCE_OF_COLUMNS, _CHANCE_OF_PHRASES = 0.003, 0.012, 0.005
_MAIN_COLUMNS = ("score", "chars")
_MOST_FINDINGS, _MOST_PHRASES = 8, 3
_FIRST_FINDINGS, _NOTABLE = 4, 0.7  # after so many, a finding must be this important
_REWARDED = 1.7  # a phrase that wins within groups may be a reward hack
_MEASURES = 25  # room kept for columns that come later


class Search:
    """The findings of one source. Each stage adds candidates."""

    def __init__(
        self, run: Run, member: Member, scope: str, is_whole: bool, is_training: bool
    ) -> None:
        """`is_whole` says that the scope is all of the run's largest source, and `is_training`
        that this source should score as the trainer's batches do."""
        self._run, self._scope, self._is_training = run, scope, is_training
        self._effort = 1 / len(run.members)  # open runs share the samples
        logged = member.context.logged_reward() if is_whole else None
        self._batch: Series | None = batch_series(logged.by_step) if logged else None
        scores = evaluation_scores(member.context) if is_whole else ()
        self._evaluations = {name: batch_series(points) for name, points in scores}
        self._timeline: Timeline | None = None
        self._nominees: Callable[[], Phrases] | None = None  # in the timeline's text
        self._version = 0  # of the index, when the timeline was read
        self._of_columns: list[Candidate] = []
        self._of_phrases: list[Candidate] = []
        self.tried = {"columns": 0, "phrases": 0, "texts": 0}
        self.other_sources = 0  # that match the query, and are not searched
        self.findings: list[dict[str, Any]] = []

    @property
    def basis(self) -> dict[str, Any]:
        """What has been searched."""
        if (timeline := self._timeline) is None:
            return {}
        return {
            "query": self._scope,
            "rollouts": timeline.total,
            "sampled": len(timeline.rowids),
            "groups": len(timeline.steps),
            "other_sources": self.other_sources,
            **self.tried,
        }

    def search_columns(self, families: list[str]) -> None:
        """Test the built-in columns and these families, waiting until they are computed."""
        with select_surviving(self._run, Question(), self._scope, families) as chosen:
            columns = searched_columns(chosen.columns())
            if self._timeline is None or not self._is_current(chosen):
                later = 0 if "*" in families else _MEASURES
                self._timeline = read_timeline(chosen, len(columns) + later, self._effort)
                self._version, self._of_phrases = chosen.version, []
                if self._timeline.rowids:
                    self._nominees = nominate_phrases(self._run.index, self._timeline, self._effort)
            timeline = self._timeline
            if timeline.rowids:
                timeline.read(chosen, [column.name for column in columns])
                self._of_columns = list(filter(None, self._column_candidates(timeline, columns)))
                self.tried["columns"] = len(columns)
                self._report(chosen)

    def search_phrases(self) -> None:
        """Test the phrases that samples of the text nominate."""
        timeline = self._timeline
        if timeline is None or not timeline.rowids or self._nominees is None:
            return
        signals, tried, self.tried["texts"] = self._nominees()
        with select_surviving(self._run, Question(), self._scope) as chosen:
            found = (changed(timeline, s, _CHANCE_OF_PHRASES / max(1, tried)) for s in signals)
            self._of_phrases, self.tried["phrases"] = list(filter(None, found)), tried
            for phrase in self._of_phrases:
                if (paid := payoff(timeline, phrase.shows)) and paid.sign > 0:
                    phrase.importance *= _REWARDED
            self._report(chosen)

    def _is_current(self, chosen: Selection) -> bool:
        """A run that has only grown is still described by the rollouts that were read."""
        assert self._timeline
        rowids = self._timeline.rowids
        is_same = chosen.version == self._version
        return is_same or sum(1 for _ in chosen.values_of(rowids, ["rowid"])) == len(rowids)

    def _column_candidates(
        self, timeline: Timeline, columns: list[Column]
    ) -> Iterator[Candidate | None]:
        signals = column_signals(timeline, columns)
        parts = [signal for signal in signals if signal.column.startswith(COMPONENT)]
        for signal in signals:
            is_main = signal.column in _MAIN_COLUMNS and not signal.is_trait
            chance = _CHANCE_OF_MAIN if is_main else _CHANCE_OF_COLUMNS / len(signals)
            is_part = signal.column.startswith(COMPONENT) and not signal.is_trait
            ended = ceased(timeline, signal, _CHANCE_OF_MAIN / len(parts)) if is_part else None
            yield ended or changed(timeline, signal, chance)
        for name, series in self._evaluations.items():
            yield evaluation_change(
                timeline, name, series, _CHANCE_OF_MAIN / len(self._evaluations)
            )
        yield from find_alarms(timeline)
        if self._batch and self._batch.steps:
            yield batch_change(timeline, self._batch, _CHANCE_OF_MAIN)
            if self._is_training:
                yield disagreement(timeline, self._batch, _CHANCE_OF_MAIN)

    def _report(self, chosen: Selection) -> None:
        timeline = self._timeline
        assert timeline
        leaders = merged(timeline, [*self._of_columns, *self._of_phrases])
        surplus = [id(c) for c in leaders if c.signal.column == "phrase"][_MOST_PHRASES:]
        kept = [c for c in leaders if id(c) not in surplus][:_MOST_FINDINGS]
        kept[_FIRST_FINDINGS:] = [c for c in kept[_FIRST_FINDINGS:] if c.importance >= _NOTABLE]
        self.findings = [describe(chosen, timeline, c, self._scope, self._batch) for c in kept]
        qualify_where_unlike_batch(self.findings)
