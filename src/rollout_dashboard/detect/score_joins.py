"""Scores kept in another table, which has a row for each rollout or for each of its turns."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.core.values import to_score
from ..renderer.dashboard_lib.formats.joins import joined_values
from .examine import Verdict
from .families import without_slots
from .joins import add_join
from .names import Role, words
from .ranking.columns import Column, Columns, spell
from .ranking.score_names import name_sureness
from .ranking.scores import holds_scores
from .read_back import ReadBack
from .row_matching import Matching, match_rows
from .sample import size_of

_MOST_TABLES, _MOST_SOURCES = 24, 40
_LARGEST_TABLE, _ROWS = 16 << 20, 20_000
_RATING = re.compile(r"[^[]*(?:\[(?!\[)[^[]*)*\[\[\d{1,3}(?:\.\d+)?\]\]")  # as MT-Bench asks for


def join_scores(root: Path, read_back: ReadBack, verdicts: list[Verdict]) -> None:
    """Give each unscored source the scores of an unread table, or say that they may be there."""
    sources = [v for v in verdicts if len(v.readings) == 1 and not v.framework][:_MOST_SOURCES]
    unscored = [v for v in sources if "score" not in v.readings[0].entry["fields"]]
    unscored = [v for v in unscored if v.readings[0].entry["format"] != "preference_pair"]
    tables = [v for v in verdicts if not v.readings and len(v.family.files) == 1 and v.sample.keys]
    for table in tables[:_MOST_TABLES] if unscored else ():
        if not table.sample.is_one_document and _may_hold_scores(table):
            rows = _rows_of(root / table.family.files[0])
            met = {
                source: matching
                for source in sources
                if (ours := read_back.rows(source, source.readings[0]))
                if all(len(row.texts) == 1 for row in ours)
                if (matching := match_rows([row.record for row in ours], rows))
            }
            for source in _owners(table, met):
                if "score" not in source.readings[0].entry["fields"]:
                    _join(source, table, rows, met[source])


def _may_hold_scores(table: Verdict) -> bool:
    records = table.sample.records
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


def _owners(table: Verdict, met: dict[Verdict, Matching]) -> list[Verdict]:
    """Several models answer the same questions, so a model's name must say whose these are."""
    if len(met) == 1 or all(matching.names_the_model for matching in met.values()):
        return list(met)
    named = set(words(table.family.template))
    stems = {source: set(words(without_slots(source.family.stem))) for source in met}
    shared = set.intersection(*stems.values()) if stems else set()
    fitting = [source for source, own in stems.items() if own - shared <= named]
    return sorted(fitting, key=lambda source: len(stems[source]))[-1:]


def _join(source: Verdict, table: Verdict, rows: list[Any], matching: Matching) -> None:
    reading, file = source.readings[0], table.family.files[0]
    score = _score_in(rows)
    has_turns = any("turn" in words(name) for name in table.sample.keys)
    if not score or not (matching.is_one_to_one or (matching.is_ours_unique and has_turns)):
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
