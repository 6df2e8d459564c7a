"""Put a log's records through the field ranking, with what their place in the log says of them."""

from __future__ import annotations

import json
import re
from typing import Any

from ...renderer.dashboard_lib.files.containers import Container
from ...renderer.dashboard_lib.files.text_log.split import VERDICT_FIELD
from ..families import Family
from ..names import words
from ..ranking.columns import Columns
from ..ranking.file_score import NAMED_LIKE_A_DATASET
from ..ranking.rank import infer
from ..ranking.text_model import TextModel
from ..readings import Reading
from ..sample import Sample
from ..signals import Signal
from . import LogSplit
from .candidate import AS_OUTPUT, AS_TOTAL
from .roles import LabelRole, label_role
from .trial import Trial

_MOST_ALTERNATIVES = 6
_CLEAR_MARGIN = 0.25
_SETTING = re.compile(
    r"(?i)[^\Wr]|temp\w*|top_?[pk]"
)  # `T=0.7` in a header is no score, but `r=` is


def sample_of(trial: Trial, records: list[dict[str, Any]] | None = None) -> Sample:
    """A trial's records, as the ranking takes them."""
    return Sample(
        Container.LINES,
        records or trial.records,
        trial.file_of,
        is_whole=trial.is_whole,
        bytes_covered=trial.bytes_read,
    )


def readings_of(family: Family, split: LogSplit) -> list[Reading]:
    """The readings of one split, with the other splits among their alternatives."""
    trial = split.best
    readings = _ranked(family, trial)
    for reading in readings:
        if {"log", "out"} & set(words(family.files[0])[-2:]):  # `train.log` is no training set
            reading.signals = [s for s in reading.signals if s != NAMED_LIKE_A_DATASET]
        reading.signals.insert(0, Signal(3, "samples recur in a text log"))
        reading.odds = _odds_as_printed(family, trial, _text_field(reading.entry))
        reading.is_episode |= trial.is_whole and len(trial.records) == len(set(trial.file_of))
        reading.notes.insert(0, f"Read as a text log, {split.description}.")
        reading.evidence += [
            f"split: {name}" for name, value in trial.features.items() if value > 0
        ]
        for doubt in split.doubts:
            reading.add_doubt(0.55, doubt)
        others = [
            {"label": f"Split the log {rival.candidate.description}", **alternative.entry}
            for rival in split.rivals
            for alternative in _ranked(family, rival)[:1]
        ]
        others = list({other["label"]: other for other in reversed(others)}.values())[::-1]
        own = reading.alternatives[: _MOST_ALTERNATIVES - len(others)]
        reading.alternatives = [*others, *own] if split.doubts else [*own, *others]
    return readings


def _odds_as_printed(family: Family, trial: Trial, field: str) -> float | None:
    """The ranking may have seen the field under a name that stands in for its label."""
    columns = Columns(trial.records, family.stem)
    column = next((column for column in columns.all if column.spelled == field), None)
    return TextModel(columns, family.files[0]).log_odds(column) if column else None


def _ranked(family: Family, trial: Trial) -> list[Reading]:
    is_labelled = "holds" not in trial.candidate.entry
    # Under a list of rewards, a bare `Total` is the score.
    stand_ins = {name: AS_TOTAL for name in trial.records[0] if _is_a_total_reward(trial, name)}
    stand_ins |= trial.candidate.meanings
    readings = (
        _inferred(family, trial, stand_ins) if is_labelled else infer(family, sample_of(trial))
    )
    taken = {_text_field(reading.entry) for reading in readings}
    taken |= {str(reading.entry["fields"].get("content_rejected")) for reading in readings}
    if is_labelled and trial.output not in taken and "turns" not in trial.candidate.entry:
        first, readings = readings, _inferred(family, trial, stand_ins | {trial.output: AS_OUTPUT})
        for reading in readings if first and trial.margin < _CLEAR_MARGIN else ():
            other = _text_field(first[0].entry)
            reading.add_doubt(
                0.6, f"Took {trial.output!r} as the model's text, but it may be {other!r}."
            )
    for entry in (e for reading in readings for e in (reading.entry, *reading.alternatives)):
        entry["text_log"] = trial.candidate.entry
        text = _text_field(entry)
        if text in trial.records[0] and trial.candidate.labels:
            # The newest sample of a live log may not have reached its model's text yet.
            entry["where"] = entry.get("where", {}) | {text: {"not": None}}
        elif (listed := text.removesuffix("[]")) in trial.records[0] and trial.candidate.labels:
            entry["where"] = entry.get("where", {}) | {listed: {"not": [None, ""]}}
    return readings


def _inferred(family: Family, trial: Trial, stand_ins: dict[str, str]) -> list[Reading]:
    """Rank the fields, some under names that say what they are, and then name them as printed."""
    stand_ins = {name: other for name, other in stand_ins.items() if other not in trial.records[0]}
    remarks = _remarks(trial)
    has_label = any(mark.name == VERDICT_FIELD for mark in trial.candidate.labels)
    if not has_label and all(record.get(VERDICT_FIELD) for record in trial.records):
        remarks.add(VERDICT_FIELD)  # a tick in every header is decoration
    if "labels" not in trial.candidate.entry:
        remarks |= set(filter(_SETTING.fullmatch, trial.records[0]))
    records = [
        {stand_ins.get(name, name): value for name, value in record.items() if name not in remarks}
        for record in trial.records
    ]
    readings = infer(family, sample_of(trial, records))
    for reading in readings if stand_ins else ():
        for part in "entry", "alternatives", "notes", "doubts", "evidence":
            text = json.dumps(getattr(reading, part))
            for name, other in stand_ins.items():
                text = text.replace(other, json.dumps(name)[1:-1])
            setattr(reading, part, json.loads(text))
    return readings


def _is_a_total_reward(trial: Trial, name: str) -> bool:
    """A `total` in the hundreds counts tokens, unless the log speaks of rewards."""
    is_large = any(type(r.get(name)) is int and r[name] > 100 for r in trial.records)
    has_rewards = any("reward" in words(other) for other in trial.names)
    return name.lower() == "total" and (has_rewards or not is_large)


def _remarks(trial: Trial) -> set[str]:
    """Texts that follow the model's and have no telling name: a grader's remarks, not a prompt."""
    names = [mark.name for mark in trial.candidate.labels]
    if trial.output not in names or label_role(trial.output) is not LabelRole.OUTPUT:
        return set()
    later = trial.candidate.labels[names.index(trial.output) + 1 :]
    one_line = trial.candidate.entry.get("one_line", [])
    is_remark = (
        mark.role not in (LabelRole.PROMPT, LabelRole.REFERENCE, LabelRole.OUTPUT, LabelRole.SCORE)
        for mark in later
    )
    return {
        m.name for m, yes in zip(later, is_remark, strict=True) if yes and m.example not in one_line
    }


def _text_field(entry: dict[str, Any]) -> str:
    fields = entry.get("fields", {})
    return str(
        fields.get("content_completion") or fields.get("content") or fields.get("content_chosen")
    )
