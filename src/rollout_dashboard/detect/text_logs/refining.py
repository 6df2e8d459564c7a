"""Finish a split that has won: its steps, its lists of lines, and what is no sample."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from ...renderer.dashboard_lib.files.text_log.reader import names_its_step
from ...renderer.dashboard_lib.files.text_log.split import marker_pattern
from .ends import is_notice
from .excerpts import Log
from .steps import step_keys
from .trial import Trial, read_excerpts

_LONG_LINE = 30


def by_line(log: Log, trial: Trial) -> Trial | None:
    """A model's texts differ in length. Blocks that all have as many long lines are lists."""
    blocks = [list(filter(str.strip, text.split("\n"))) for text in trial.outputs()]
    if trial.output != "text" or len(blocks) < 3 or "holds" in trial.candidate.entry:
        return None
    count, times = Counter(map(len, blocks)).most_common(1)[0]
    lines = [line.lstrip() for block in blocks for line in block]
    texts = [line for line in lines if len(line) > _LONG_LINE and line[0] != "<"]
    if count < 3 or times < len(blocks) - len(blocks) // 10 or len(texts) < 0.95 * len(lines):
        return None
    return _with_keys(log, trial, {"each": "line"})


def completed(log: Log, trial: Trial, others: list[Trial]) -> Trial:
    """With its steps, and ending where a remark or one of the other kinds of sample begins."""
    entry = trial.candidate.entry
    ends = [start for other in others for start in other.candidate.entry["start"]]
    keys: dict[str, Any] = {}
    if entry["start"] and not names_its_step(trial.records[0]):
        keys, trial.doubts = step_keys(log, entry, "\n".join(trial.outputs()))
    if trial.output == "text" and (remarks := _remarks(trial)):
        ends, keys["skip_empty"] = ends + remarks, True
    if ends:
        keys["end"] = list(dict.fromkeys([*keys.get("end", entry.get("end", [])), *ends]))
    return _with_keys(log, trial, keys) or trial


def _remarks(trial: Trial) -> list[str]:
    """The openings of the first and last bare texts, where they are a heading or a summary."""
    texts = [str(record.get("text", "")) for record in trial.records]
    if len(texts) < 4 or not all(texts):
        return []
    remarks = [text for text in texts[:2] + texts[-2:] if is_notice(text)]
    samples = [text for text in texts if text not in remarks]
    if not remarks or any(map(is_notice, samples)):
        return []
    openings = (text.partition("\n")[0].partition("{")[0][:80] for text in remarks)
    rest = "\n" + "\n".join(samples)
    return [opening for opening in openings if not re.search(marker_pattern(opening), rest)]


def _with_keys(log: Log, trial: Trial, keys: dict[str, Any]) -> Trial | None:
    """Read again with more keys. None if they are no valid split, or leave no sample."""
    if not keys:
        return trial
    candidate = replace(trial.candidate, entry=trial.candidate.entry | keys)
    try:
        again = read_excerpts(log.excerpts, candidate)
    except ValueError:
        return None
    read = ("candidate", "records", "file_of", "lines_read", "bytes_read", "is_whole")
    return (
        replace(trial, **{name: getattr(again, name) for name in read}) if again.records else None
    )
