"""Prompts, references and scores that are kept in another file than the answers."""

from __future__ import annotations

import posixpath
from collections import Counter
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.core import fieldpath
from ..renderer.dashboard_lib.core.fieldpath import Wild
from ..renderer.dashboard_lib.files.containers import read_records
from ..renderer.dashboard_lib.formats.dialects import normalise
from .copies import overlap, telling
from .examine import Verdict
from .names import Role, is_an_id, phrase, words
from .ranking.columns import Column, Columns, spell
from .ranking.entries import spelled
from .ranking.prompts import prompt_evidence, prompt_spec
from .ranking.score_names import name_sureness
from .ranking.scores import holds_scores
from .ranking.structures import as_messages
from .ranking.weights import points
from .sample import Sample, size_of

_JOINABLE = ("prompt_completion", "conversation_list", "raw_text")
_MOST_CANDIDATES, _LINES_COMPARED = 40, 100
_LARGEST_COUNTED = 8 << 20


def add_joins(root: Path, verdicts: list[Verdict]) -> None:
    """Complete each source from the unread files beside and above it."""
    others = [
        v
        for v in verdicts
        if not v.readings and not v.is_copy
        if v.sample.keys or _is_bare_list(v) or _lists_conversations(v)
    ]
    others.sort(key=lambda v: -v.family.template.count("/"))
    joiner = _Joiner(root, verdicts)
    for verdict in verdicts:
        is_inferred = len(verdict.readings) == 1 and not verdict.framework
        if is_inferred and verdict.readings[0].entry["format"] in _JOINABLE:
            for other in [v for v in others if _is_above(v, verdict)][:_MOST_CANDIDATES]:
                joiner.join(verdict, other)


class _Joiner:
    def __init__(self, root: Path, verdicts: list[Verdict]) -> None:
        self._root, self._verdicts = root, verdicts
        self._offers: dict[tuple[Verdict, bool], dict[str, str]] = {}
        self._counts: dict[Verdict, int | None] = {}

    def join(self, verdict: Verdict, other: Verdict) -> None:
        reading = verdict.readings[0]
        fields = reading.entry["fields"]
        keys = _join_keys(verdict, other)
        offer = self._offer(other, is_listed="records" in keys)
        found = {name: spec for name, spec in offer.items() if name not in fields}
        if reading.entry["format"] == "conversation_list":
            found.pop("content_prompt", None)
        if not found.keys() - {"reference"} or not (match := self._match(verdict, other, keys)):
            return
        join, is_own = match
        is_one_each = reading.rollouts == len(_rows(verdict).records) or reading.is_episode
        if not is_own or not is_one_each or has_other_replies(verdict, other):
            found.pop("score", None)
        if not found.keys() - {"reference"}:
            return
        for entry in reading.entry, *reading.alternatives:
            add_join(entry, join, found)
        what = " and ".join(name.removeprefix("content_") + "s" for name in found)
        file = join.get("beside") or join["file"]
        by_line = ", matched line by line" * (join.get("on") == "$line")
        reading.notes.append(f"The {what} are from {file}{by_line}.")
        for read in self._verdicts:
            if read is other or posixpath.basename(read.family.files[0]) == join.get("beside"):
                read.reason = f"holds the {what}, which are shown with the answers"
                read.rejected, read.is_joined = [], True

    def _offer(self, other: Verdict, *, is_listed: bool = False) -> dict[str, str]:
        """The fields that a file's records could supply."""
        if _lists_conversations(other):
            return {"content_prompt": "$joined"}
        if (other, is_listed) not in self._offers:
            records, stem = (_rows(other) if is_listed else other.sample).records, other.family.stem
            if _is_bare_list(other):
                records = [{stem: value} for value in records]
            found = _offered(Columns(records, stem), stem)
            if _is_bare_list(other):  # the renderer names a bare value for its file
                found = dict.fromkeys(found, spell((posixpath.basename(other.family.files[0]),)))
            self._offers[other, is_listed] = {n: f"$joined.{spec}" for n, spec in found.items()}
        return self._offers[other, is_listed]

    def _match(
        self, verdict: Verdict, other: Verdict, keys: dict[str, str]
    ) -> tuple[dict[str, str], bool] | None:
        """How the records pair up, and whether the other file describes this source alone."""
        file, files = other.family.files[0], verdict.family.files
        neighbours = [v for v in self._verdicts if v.readings and v.folder == other.folder]
        if len(neighbours) > 1 and len(files) == 1:  # `a.jsonl` goes with `a_scores.jsonl`
            named = [v for v in neighbours if v.family.stem in other.family.stem]
            neighbours = sorted(named, key=lambda v: len(v.family.stem))[-1:]
        is_own = neighbours == [verdict] and len(set(map(posixpath.dirname, files))) == len(files)
        beside = {"beside": posixpath.basename(file)}
        if keys:
            own_key = str(fieldpath.parse(keys["on"])[0])
            is_own &= "equals" not in keys and _is_unique(verdict, own_key)
            if len(files) > 1 and is_own:
                return beside | keys, True
            return ({"file": file} | keys, is_own) if len(other.family.files) == 1 else None
        if is_own and verdict.is_one_rollout_a_file and other.sample.is_one_document:
            return beside, True
        if is_own and _have_as_many_in_each_folder(verdict, other):
            return beside | {"on": "$line"}, True
        count = self._count(verdict)
        if not count or count < 3 or count != self._count(other):
            return None
        if _are_in_another_order(verdict, other):
            other.grades = verdict if is_own and "score" in self._offer(other) else other.grades
            return None
        return {"file": file, "on": "$line"}, is_own

    def _count(self, verdict: Verdict) -> int | None:
        """How many records a lone file of moderate size holds."""
        if verdict not in self._counts:
            path, sample = self._root / verdict.family.files[0], verdict.sample
            count = None
            if len(verdict.family.files) == 1 and not sample.is_one_document:
                if sample.is_whole:
                    count = len(sample.records)
                elif size_of(path) < _LARGEST_COUNTED:
                    count = sum(1 for _ in read_records(path))
            self._counts[verdict] = count
        return self._counts[verdict]


def _have_as_many_in_each_folder(verdict: Verdict, other: Verdict) -> bool:
    """As `step_40/completions.json` and `step_40/rewards.json` have."""
    ours, theirs = (Counter(map(posixpath.dirname, v.sample.file_of)) for v in (verdict, other))
    is_whole = verdict.sample.is_whole and other.sample.is_whole
    return is_whole and ours == theirs and len(ours) > 1 and min(ours.values()) > 2


def has_other_replies(verdict: Verdict, other: Verdict) -> bool:
    """Whether the other file holds another system's replies, which are what its scores rate."""
    reading = verdict.readings[0]
    found = (fieldpath.get(r, path) for path in reading.paths[:1] for r in other.sample.records)
    if other.sample.listed and reading.paths:
        found = (fieldpath.get(r, reading.paths[0][-1:]) for r in other.sample.listed[1].records)
    theirs = set(telling([value for value in found if isinstance(value, str)]))
    return len(theirs) > 1 and overlap(theirs, set(telling(reading.outputs))) < 0.3


def _are_in_another_order(verdict: Verdict, other: Verdict) -> bool:
    """Whether a field that both files have holds the same labels, but on other lines."""
    spelled = {phrase(key): key for key in other.sample.keys}
    for key in (key for key in verdict.sample.keys if phrase(key) in spelled):
        ours, theirs = _labels(verdict, key)[:_LINES_COMPARED], _labels(other, spelled[phrase(key)])
        is_label = _is_key(key) and not set(ours).isdisjoint(theirs)
        if is_label and sum(map(str.__ne__, ours, theirs)) > len(ours) / 4:
            return True
    return False


def _is_key(name: str) -> bool:
    return is_an_id(name) or phrase(name) in ("model", "question", "prompt")


def _is_bare_list(verdict: Verdict) -> bool:
    """Such as a `prompts.json` that lists texts, or a `rewards.json` that lists numbers."""
    records = verdict.sample.records
    return len(records) > 2 and all(isinstance(value, (str, int, float)) for value in records)


def _lists_conversations(verdict: Verdict) -> bool:
    """Each request's messages, up to the user's turn that was answered."""
    records = verdict.sample.records
    lists = (as_messages(value) if isinstance(value, list) else None for value in records)
    lasts = (normalise(own or [])[-1:] for own in lists)
    return len(records) > 2 and all(last and last[0]["role"] == "user" for last in lasts)


def _offered(columns: Columns, stem: str) -> dict[str, str]:
    flat, found = columns.beside(()), dict[str, str]()
    prompts = [c for c in flat if c.role is Role.PROMPT or c.conversations]
    prompt = max(prompts, key=lambda column: points(prompt_evidence(column)), default=None)
    if prompt and points(prompt_evidence(prompt)) > 0 and not prompt.is_tokens:
        found["content_prompt"] = spelled(prompt_spec(prompt))
    elif phrase(stem) in ("question", "prompt"):
        texts = (column for column in flat if column.phrase in ("turn", "text"))
        if text := next(texts, None):
            is_nested = columns.get((*text.path, Wild.ITEMS, "content")) is not None
            found["content_prompt"] = text.spelled + "[:].content" * is_nested
    if "content_prompt" in found and (reference := next(filter(_is_answer, flat), None)):
        found["reference"] = reference.spelled
    scores = [column for column in flat if name_sureness(column) > 0 and holds_scores(column)]
    is_summary = "metric" in words(stem) or any("loss" in column.words for column in flat)
    if scores and not is_summary:  # such a row describes a whole step or model
        found["score"] = max(scores, key=name_sureness).spelled
    return found


def _is_answer(column: Column) -> bool:
    return column.is_text and (
        column.role in (Role.REFERENCE, Role.OUTPUT) or column.phrase == "answer"
    )


def add_join(entry: dict[str, Any], join: dict[str, Any], found: dict[str, Any]) -> None:
    """Give an entry one more join, and the fields that it supplies."""
    fields = entry["fields"]
    if "content_prompt" in found and entry["format"] == "raw_text" and fields["content"] != "$":
        entry["format"] = "prompt_completion"
        fields["content_completion"] = fields.pop("content")
    earlier = entry.get("join", [])
    joins = [*(earlier if isinstance(earlier, list) else [earlier]), join]
    entry |= {"join": joins if len(joins) > 1 else join, "fields": found | fields}


def _is_above(other: Verdict, verdict: Verdict) -> bool:
    return not other.folder or f"{verdict.folder}/".startswith(f"{other.folder}/")


def _rows(verdict: Verdict) -> Sample:
    """The records that a join would pair: a document's list, unless a source reads it otherwise."""
    listed = verdict.sample.listed
    is_listed = listed and all(r.entry.get("records") == listed[0] for r in verdict.readings)
    return listed[1] if listed and is_listed else verdict.sample


def _join_keys(verdict: Verdict, other: Verdict) -> dict[str, str]:
    """The keys of a `join` that pairs the records by an id. Empty if there is none."""
    if verdict.is_one_rollout_a_file and other.sample.is_one_document and other.family.has_slots:
        return {}  # each episode has such a document of its own
    listed = {"records": other.sample.listed[0]} if other.sample.listed else {}
    if foreign := _foreign_key(verdict, other):
        return listed | {"on": spell(foreign[:1]), "equals": spell(foreign[1:])}
    key = _shared_key(verdict, other)
    return listed | {"on": spell((key,))} if key else {}


def _labels(verdict: Verdict, key: str) -> list[str]:
    sample = _rows(verdict)
    first, rows = sample.file_of[0], zip(sample.records, sample.file_of, strict=True)
    return [str(r[key]) for r, file in rows if file == first and isinstance(r, dict) and key in r]


def _is_unique(verdict: Verdict, key: str) -> bool:
    return len(labels := _labels(verdict, key)) == len(set(labels))


def _foreign_key(verdict: Verdict, other: Verdict) -> tuple[str, str] | None:
    """As in tables of a database: a result's `prompt` is an `id` in `prompts.jsonl`.

    The result's own `id` may have the same values, by chance.
    """
    table = words(other.family.stem)[-1:]
    ids = [key for key in _rows(other).keys if words(key) == ("id",) and _is_unique(other, key)]
    for key in sorted(_rows(verdict).keys - _rows(other).keys) if ids else ():
        if words(key) == table or (words(key)[:-1] == table and is_an_id(key)):
            ours, theirs = set(_labels(verdict, key)), set(_labels(other, ids[0]))
            needed = 0.9 if other.sample.is_whole else 0.1
            if len(ours & theirs) > needed * len(ours):
                return key, ids[0]
    return None


def _shared_key(verdict: Verdict, other: Verdict) -> str | None:
    """An id that both files have, with many of the same values. A qualified name is the surer."""
    shared = _rows(verdict).keys & _rows(other).keys
    for key in sorted(shared, key=lambda key: (-len(key), key)):
        if is_an_id(key) and "key" not in words(key):  # `answer_key` is none
            ours, theirs = set(_labels(verdict, key)), set(_labels(other, key))
            # Samples of two long files in different orders overlap only in part.
            needed = 0.5 if verdict.sample.is_whole and other.sample.is_whole else 0.1
            is_matched = len(ours & theirs) > needed * min(len(ours), len(theirs))
            if is_matched and _is_unique(other, key) and not _rows(other).is_one_document:
                return key
    return None
