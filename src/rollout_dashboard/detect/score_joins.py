"""Scores kept in another table, which has a row for each rollout or for each of its turns."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.core.values import to_score
from ..renderer.dashboard_lib.formats.joins import joined_values
from .examine import Verdict
from .joins import add_join, has_other_replies
from .names import Role, vocabulary, words
from .ranking.columns import Column, Columns, spell
from .ranking.score_names import name_sureness
from .ranking.scores import holds_scores
from .read_back import ReadBack
from .row_matching import Matching, Table, match_rows
from .sample import size_of
from .signals import is_named_like_a_dataset

_MOST_TABLES, _MOST_SOURCES, _FEWEST_ALIKE = 24, 40, 5
_LARGEST_TABLE, _ROWS = 16 << 20, 20_000
_GRADES = vocabulary("score scored grade graded metric reward eval")
_RATING = re.compile(r"[^[]*(?:\[(?!\[)[^[]*)*\[\[\d{1,3}(?:\.\d+)?\]\]")  # as MT-Bench asks for


def join_scores(root: Path, read_back: ReadBack, verdicts: list[Verdict]) -> None:
    """Give each unscored source the scores of an unread table, or say that they may be there."""
    sources = [v for v in verdicts if v.readings and not v.framework]
    unscored = [v for v in sources if _takes_a_score(v)][:_MOST_SOURCES]
    files = [v for v in verdicts if not v.readings and len(v.family.files) == 1 and v.sample.keys]
    graders = list(filter(_may_hold_scores, files[:_MOST_TABLES] if unscored else ()))
    for other in files[:_MOST_TABLES] if len(sources) == len(unscored) == 1 else ():
        if not other.is_copy and not other.is_joined and _scores_as_many(other, unscored[0]):
            other.grades = unscored[0]
    own = {source: _own_rows(read_back, source) for source in (unscored if graders else ())}
    for grader in graders:
        table = Table(_rows_of(root / grader.family.files[0]))
        was_joined = grader.is_joined
        for source in filter(_takes_a_score, unscored):
            matching = match_rows(own[source], table)
            if not matching or has_other_replies(source, grader):
                continue
            if matching.names_the_model or (
                not was_joined and _is_its_own(grader, source, sources)
            ):
                _join(source, grader, table.rows, matching)
            elif not was_joined:
                grader.grades = source
        grader.grades = None if grader.is_joined else grader.grades


def _scores_as_many(document: Verdict, source: Verdict) -> bool:
    """Whether it has a list with a sure score for each rollout, though nothing pairs them."""
    if not document.sample.is_one_document or source.rollouts < _FEWEST_ALIKE:
        return False
    columns = Columns(document.sample.records, "")
    listed = (c for c in columns.all if len(c.levels) == 1 and name_sureness(c) > 0.66)
    sizes = (sum(columns.sizes(c.levels[0]).values()) for c in listed if holds_scores(c))
    return source.rollouts in sizes


def _takes_a_score(source: Verdict) -> bool:
    entry = source.readings[0].entry
    is_one_text = len(source.readings) == 1 and entry["format"] != "preference_pair"
    return is_one_text and "score" not in entry["fields"]


def _own_rows(read_back: ReadBack, source: Verdict) -> Table:
    rows = read_back.rows(source, source.readings[0])
    return Table([row.record for row in rows] if all(len(r.texts) == 1 for r in rows) else [])


def _may_hold_scores(table: Verdict) -> bool:
    records, path = table.sample.records, table.family.files[0]
    if table.sample.is_one_document or (
        is_named_like_a_dataset(path) and not _GRADES & set(words(path))
    ):
        return False  # a dataset's `score` is about its question
    columns = Columns(records[:20], "").beside(())
    is_named = any(name_sureness(c) > 0.4 and holds_scores(c) for c in columns)
    return (is_named or bool(_score_in(records))) and not _is_about_steps(columns)


def _is_about_steps(columns: list[Column]) -> bool:
    return any("loss" in column.words for column in columns)


def _rows_of(path: Path) -> list[Any]:
    try:
        is_small = size_of(path) < _LARGEST_TABLE
        return list(islice(joined_values(path, by_line=False), _ROWS)) if is_small else []
    except Exception:  # each container has errors of its own; sampling has reported them
        return []


def _score_in(rows: list[Any]) -> Any:
    """The specification of the score in these rows, if they have one."""
    columns = Columns(rows[:: len(rows) // 200 + 1], "").beside(())
    scores = [c for c in columns if name_sureness(c) > 0.4 and c.values and holds_scores(c)]
    scores.sort(key=name_sureness, reverse=True)
    if scores and name_sureness(scores[0]) > 0.66:
        # A table of several tasks has a metric for each, and leaves the others empty.
        taken = scores[:1]
        for column in filter(_is_a_share, scores[1:]):
            if _is_a_share(scores[0]) and all(
                _filled(column).isdisjoint(_filled(c)) for c in taken
            ):
                taken.append(column)
        return "|".join(f"$joined.{column.spelled}" for column in taken)
    for column in (c for c in columns if c.role is Role.JUDGEMENT and c.texts):
        if sum(bool(_RATING.match(text)) for text in column.texts) > 0.8 * len(column.texts):
            return {"path": f"$joined.{column.spelled}", "after": "[[", "before": "]]"}
    return None


def _filled(column: Column) -> set[Any]:
    return {cell for cell, value in column.cells.items() if value not in (None, "")}


def _is_a_share(column: Column) -> bool:
    return all(0 <= (to_score(value) or 0) <= 1 for value in column.values)


def _is_its_own(grader: Verdict, source: Verdict, sources: list[Verdict]) -> bool:
    """Several models answer the same questions, so the path must say whose scores these are."""
    rivals = [v for v in sources if v is not source and v.sample.keys & source.sample.keys]
    ours, named = (set(words(verdict.family.template)) for verdict in (source, grader))
    for rival in rivals:
        theirs = set(words(rival.family.template))
        if not (ours - theirs) & named or (theirs - ours) & named:
            return False
    return True


def _join(source: Verdict, table: Verdict, rows: list[Any], matching: Matching) -> None:
    reading, file = source.readings[0], table.family.files[0]
    score = _score_in(rows)
    has_turns = any("turn" in words(name) for name in table.sample.keys)
    is_matched = matching.is_one_to_one or (matching.is_ours_unique and has_turns)
    # One table cannot grade every step, those still to come included, unless it says which.
    is_for_every_step = source.family.has_step or (
        source.family.has_bare_number and not source.is_episode
    )
    if not score or not is_matched or is_for_every_step:
        table.grades = source
        return
    ours, theirs = ([spell((key[side],)) for key in matching.keys] for side in (0, 1))
    join: dict[str, Any] = {"file": file, "on": ours if len(ours) > 1 else ours[0]}
    join |= {"equals": theirs} if theirs != ours else {}
    join |= {} if matching.is_one_to_one else {"several": "mean"}
    for entry in reading.entry, *reading.alternatives:
        add_join(entry, join, {"score": score})
    mean = "" if matching.is_one_to_one else ", as the mean over a rollout's turns"
    reading.notes.append(f"The scores are from {file}{mean}.")
    table.reason, table.rejected = "holds the scores, which are shown with the answers", []
    table.is_joined = True
