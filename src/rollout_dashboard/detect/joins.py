"""Prompts and scores that are kept in another file than the answers."""

from __future__ import annotations

import posixpath
from typing import Any

from .examine import Verdict
from .infer.columns import Columns, spell
from .infer.exchange import prompt_path
from .infer.names import phrase
from .infer.score import find_score

_JOINABLE = ("prompt_completion", "conversation_list", "raw_text")
_MOST_CANDIDATES = 40


def add_joins(verdicts: list[Verdict]) -> None:
    others = [v for v in verdicts if not v.readings and not v.is_copy and v.sample.keys]
    for verdict in verdicts:
        if len(verdict.readings) == 1 and not verdict.framework:
            reading = verdict.readings[0]
            if reading.entry["format"] in _JOINABLE:
                nearest_first = sorted(others, key=lambda v: -v.family.template.count("/"))
                for other in [v for v in nearest_first if _is_above(v, verdict)][:_MOST_CANDIDATES]:
                    if _join(verdict, other, verdicts):
                        break


def _folder(verdict: Verdict) -> str:
    return posixpath.dirname(verdict.family.files[0])


def _is_above(other: Verdict, verdict: Verdict) -> bool:
    return not _folder(other) or f"{_folder(verdict)}/".startswith(f"{_folder(other)}/")


def _join(verdict: Verdict, other: Verdict, verdicts: list[Verdict]) -> bool:
    reading, file = verdict.readings[0], other.family.files[0]
    fields = reading.entry["fields"]
    # A score is one rollout's own, so it must be plain which file it rates.
    neighbours = [v for v in verdicts if v.readings and _folder(v) == _folder(other)]
    folders = {posixpath.dirname(path) for path in verdict.family.files}
    is_own = neighbours == [verdict] and len(folders) == len(verdict.family.files)
    is_one_each = reading.rollouts == len(verdict.sample.records) or reading.is_episode
    if key := _shared_key(verdict, other):
        is_own &= _is_unique(verdict, key)
        join = {"file": file, "on": spell((key,))}
        if len(verdict.family.files) > 1 and is_own:
            join = {"beside": posixpath.basename(file), "on": join["on"]}
        elif len(other.family.files) > 1:
            return False
    elif is_own and verdict.is_one_rollout_a_file and other.sample.is_one_document:
        join = {"beside": posixpath.basename(file)}
    else:
        return False
    columns, found = Columns(other.sample.records, other.family.stem), dict[str, Any]()
    lacks_prompt = reading.entry["format"] != "conversation_list" and "content_prompt" not in fields
    if lacks_prompt and (prompt := _prompt_in(columns, other)):
        found["content_prompt"] = f"$joined.{prompt}"
    score = find_score(columns, ()) if is_own and is_one_each and "score" not in fields else None
    if score and score.is_named and isinstance(score.path, tuple):
        found["score"] = f"$joined.{spell(score.path)}"
    if found:
        if "content_prompt" in found and "content" in fields:
            reading.entry["format"] = "prompt_completion"
            fields["content_completion"] = fields.pop("content")
        reading.entry |= {"join": join, "fields": found | fields}
        what = " and ".join(name.removeprefix("content_") + "s" for name in found)
        reading.notes.append(f"The {what} are from {join.get('beside', file)}.")
        _mark_read(other, join, verdicts, f"holds the {what}, which are shown with the answers")
    return bool(found)


def _mark_read(other: Verdict, join: dict[str, str], verdicts: list[Verdict], reason: str) -> None:
    for verdict in verdicts:
        if verdict is other or posixpath.basename(verdict.family.files[0]) == join.get("beside"):
            verdict.reason = reason


def _labels(verdict: Verdict, key: str) -> list[str]:
    first = verdict.sample.file_of[0]
    rows = zip(verdict.sample.records, verdict.sample.file_of, strict=True)
    return [str(r[key]) for r, file in rows if file == first and isinstance(r, dict) and key in r]


def _is_unique(verdict: Verdict, key: str) -> bool:
    return len(labels := _labels(verdict, key)) == len(set(labels))


def _shared_key(verdict: Verdict, other: Verdict) -> str | None:
    """An id that both files have, with mostly the same values. A qualified name is the surer."""
    shared = verdict.sample.keys & other.sample.keys
    for key in sorted(shared, key=lambda key: (-len(key), key)):
        if phrase(key).rpartition("_")[2] in ("id", "idx", "index", "uid", "uuid", "qid"):
            ours, theirs = set(_labels(verdict, key)), set(_labels(other, key))
            is_matched = len(ours & theirs) * 2 > min(len(ours), len(theirs))
            if is_matched and _is_unique(other, key) and not other.sample.is_one_document:
                return key
    return None


def _prompt_in(columns: Columns, other: Verdict) -> str | None:
    flat = columns.beside(())
    if path := prompt_path(columns):
        return spell(path)
    if phrase(other.family.stem) in ("question", "prompt"):
        return next((column.spelled for column in flat if column.phrase in ("turn", "text")), None)
    return None
