"""Check the finished readings against each other, and against what they leave unused.

The ranking doubts only a choice that had a close rival. These checks need none.
"""

from __future__ import annotations

import re
from collections import Counter
from itertools import permutations
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.core.values import step_from_path
from .copies import FileSearch, telling
from .examine import Verdict
from .families import names_a_step
from .ranking.score_names import name_sureness
from .ranking.steps import are_periodic
from .read_back import ReadBack
from .readings import Reading
from .repeats import equal_files_doubt
from .sample import opening_of, spread
from .signals import is_named_for_prompts

_MOST_COMPARED, _TEXTS_SEARCHED, _LONG_TEXT = 12, 6, 120
_OPENING_BYTES = 64 << 10
_QUESTION_FIELD = re.compile(r"""(?i)\b(?:question|prompt)_?(?:text)?["']?[:,]""")
_MANY_LOGS, _SHORT_LOG = 5, 20


def cross_check(root: Path, read_back: ReadBack, verdicts: list[Verdict]) -> None:
    """Add a doubt wherever prompts, steps or scores seem missed, or texts read twice."""
    inferred = [verdict for verdict in verdicts if verdict.readings and not verdict.framework]
    unread = [v for v in verdicts if not v.readings and not v.is_copy]
    named = next(filter(_may_hold_prompts, unread), None)
    for number, verdict in enumerate(inferred):
        is_searched = not named and number < _MOST_COMPARED and verdict.readings[0].lacks_prompts
        prompt_files = _holder_of_ids(root, verdict.readings[0], unread) if is_searched else named
        files = [] if verdict.is_one_rollout_a_file else verdict.family.files
        if doubt := equal_files_doubt(root, files):
            verdict.readings[0].add_doubt(0.6, doubt)
        for reading in verdict.readings:
            _doubt_missing_steps(verdict, reading)
            if prompt_files and reading.lacks_prompts:
                doubt = f"It has no prompts, but {prompt_files.family.shown} may hold them."
                reading.add_doubt(0.6, doubt)
    for judge in verdicts:
        for reading in judge.grades.readings if judge.grades else ():
            if "score" not in _fields(reading):
                doubt = f"The scores in {judge.family.shown} could not be matched to the answers."
                reading.add_doubt(0.6, doubt)
    _doubt_short_logs(inferred)
    _share_scores([verdict for verdict in inferred if len(verdict.readings) == 1])
    _doubt_shared_texts(root, inferred[:_MOST_COMPARED])
    _doubt_shared_scores(read_back, verdicts)


def _fields(reading: Reading) -> dict[str, Any]:
    fields: dict[str, Any] = reading.entry.get("fields", {})
    return fields


def _doubt_missing_steps(verdict: Verdict, reading: Reading) -> None:
    fields, files = _fields(reading), spread(verdict.family.files, 50)
    if fields.get("step") or fields.get("step_from_path"):
        return
    named = {step_from_path(file) for file in files if names_a_step(file)}
    if len(named) > 1 or are_periodic(map(step_from_path, verdict.family.files[:50])):
        reading.add_doubt(0.6, "Nothing was taken as the step, but it may be in the files' names.")


def _doubt_short_logs(verdicts: list[Verdict]) -> None:
    """Training logs many steps in one file. An agent's harness writes a file for each task."""
    logs = [v for v in verdicts if v.readings[0].is_in_a_log and "step" in _fields(v.readings[0])]
    short = [v for v in logs if len(v.family.files) == 1 and v.rollouts <= _SHORT_LOG]
    for verdict in short if len(short) >= _MANY_LOGS else ():
        doubt = "Each short log may be one episode, and its samples the turns."
        verdict.readings[0].add_doubt(0.6, doubt)


def _may_hold_prompts(unread: Verdict) -> bool:
    return is_named_for_prompts(unread.family.template) and not unread.is_joined


def _holder_of_ids(root: Path, reading: Reading, unread: list[Verdict]) -> Verdict | None:
    """An unread file that speaks of questions, and has the ids of this reading's."""
    task = _fields(reading).get("task")
    ids = [
        text for c in reading.columns if c.spelled == task for text in c.texts[:1] if len(text) > 5
    ]
    for other in unread[:_MOST_COMPARED] if ids else ():
        text = opening_of(root / other.family.files[0], _OPENING_BYTES)
        if ids[0] in text and _QUESTION_FIELD.search(text) and not other.is_joined:
            return other
    return None


def _share_scores(verdicts: list[Verdict]) -> None:
    """Files with the same fields have the same score, even where it was left empty."""
    sure: dict[frozenset[str], str] = {}
    for verdict in verdicts:
        if _score_sureness(reading := verdict.readings[0]) > 0.66:
            sure.setdefault(frozenset(verdict.sample.fields), _fields(reading)["score"])
    for verdict in verdicts:
        reading, score = verdict.readings[0], sure.get(frozenset(verdict.sample.fields))
        is_empty = any(c.spelled == score and not c.values for c in reading.columns)
        if is_empty and 0 < _score_sureness(reading) < 0.66:
            guess = _fields(reading)["score"]
            reading.alternatives.insert(0, {"label": f"The score is {guess!r}", **reading.entry})
            reading.entry["fields"] = _fields(reading) | {"score": score}
            reading.notes = [note for note in reading.notes if "is the score" not in note]
            reading.notes.append(f"The score is {score!r}, as in files like it, but is empty here.")


def _score_sureness(reading: Reading) -> float:
    score = _fields(reading).get("score")
    return next((name_sureness(c) for c in reading.columns if c.spelled == score), 0)


def _doubt_shared_scores(read_back: ReadBack, verdicts: list[Verdict]) -> None:
    """A trainer and its environment may each log the same episodes, in words of their own."""

    def scores(verdict: Verdict) -> Counter[float]:
        rows = read_back.rows(verdict, verdict.readings[0])
        return Counter(round(score, 4) for row in rows for score in row.scores if score is not None)

    scored = [v for v in verdicts if v.readings and "score" in _fields(v.readings[0])]
    for ours, theirs in permutations(scored[:_MOST_COMPARED], 2):
        is_as_long = abs(ours.rollouts - theirs.rollouts) <= theirs.rollouts / 10
        if ours.framework or not is_as_long or ours.sample.fields == theirs.sample.fields:
            continue
        fewer, more = sorted(map(scores, (ours, theirs)), key=Counter.total)
        # Two sets of zeros and ones may well agree by chance.
        is_telling = len(fewer) > 2 or any(round(score, 2) != score for score in fewer)
        if is_telling and fewer <= more:
            doubt = f"Its scores are also in {theirs.family.shown}, so an episode may count twice."
            ours.readings[0].add_doubt(0.6, doubt)


def _doubt_shared_texts(root: Path, verdicts: list[Verdict]) -> None:
    """Samples of two long files may not meet, though one is a part of the other."""
    search = FileSearch(root)
    for verdict in verdicts if len(verdicts) > 1 else ():
        reading = verdict.readings[0]
        long = [text for text in telling(reading.outputs) if len(text) > _LONG_TEXT]
        probes = spread(long, _TEXTS_SEARCHED)
        if len(probes) < 3:
            continue
        for other in (other for other in verdicts if other is not verdict):
            if sum(search.holds(other, text) for text in probes) > 0.8 * len(probes):
                reading.doubt_as_copy_of(other.family.shown)
                break
