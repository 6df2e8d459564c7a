"""Sources compete: a copy, an excerpt or an input set loses to the file that explains it."""

from __future__ import annotations

import json
import posixpath
import re
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.files.text_log.cleaning import cleaned, decoded
from ..renderer.dashboard_lib.files.text_log.split import split_of
from .examine import Verdict
from .families import split_extension, without_slots
from .names import Role, vocabulary, words
from .readings import LITTLE_EVIDENCE, Reading
from .sample import opening_of, passages_in, size_of, spread
from .signals import THRESHOLD, is_named_like_a_dataset, total

_TEXTS_COMPARED = 8
_SHORTEST_TELLING = 24  # two models may well give the same shorter answer
_SHORTEST_CONTAINED = 60
_BYTES_SEARCHED = 24 << 20  # in all, for the texts of small files that may be excerpts
_MOST_COMPARED = 200
_REPORTS = vocabulary("report summary analysis metric stat insight recommendation")
_LONGEST_WRITE_UP = _OPENING = 64 << 10

Entry = tuple[Verdict, Reading]


def settle(root: Path, verdicts: list[Verdict]) -> None:
    """Take the readings away from files that only repeat others, or that are their input."""
    _drop_companions(verdicts)
    _drop_rendered_views(verdicts)
    entries = [(verdict, reading) for verdict in verdicts for reading in verdict.readings]
    entries = sorted((entry for entry in entries if entry[1].outputs), key=_fullness)
    _drop_copies(root, entries[:_MOST_COMPARED])
    _drop_printed_copies(entries[:_MOST_COMPARED])
    _drop_parts_of_episodes(root, verdicts)
    _drop_side_files(verdicts)
    _drop_reports(verdicts)
    _drop_lone_texts(root, verdicts)
    _doubt_unread_twins(root, verdicts)
    readings = [reading for verdict in verdicts for reading in verdict.readings]
    unnamed = [r for r in readings if r.outputs and r.signals[0].points < THRESHOLD - 1]
    for reading in unnamed if len(unnamed) < len(readings) else ():
        if total(reading.signals) <= THRESHOLD + 1:  # and the run has surer sources
            reading.add_doubt(0.6, LITTLE_EVIDENCE)


def accept_near_misses(verdicts: list[Verdict]) -> None:
    """In a run with no other source, read the files that fell one point short, and say so."""
    for verdict in verdicts:
        for reading in verdict.rejected:
            if reading.is_near_miss:
                reading.add_doubt(0.4, LITTLE_EVIDENCE)
                verdict.readings.append(reading)
        verdict.rejected = [] if verdict.readings else verdict.rejected


def _drop(verdict: Verdict, reading: Reading, reason: str, *, is_copy: bool) -> None:
    verdict.readings = [other for other in verdict.readings if other is not reading]
    if not verdict.readings:
        verdict.reason, verdict.is_copy = reason, is_copy
        verdict.rejected = [] if is_copy else [reading]
    else:
        verdict.readings[0].notes.append(f"Left out {reading.name!r}, which {reason}.")


def _drop_companions(verdicts: list[Verdict]) -> None:
    for framework in {v.framework.name: v.framework for v in verdicts if v.framework}.values():
        for pattern, reason in framework.companions.items():
            companions = [v for v in verdicts if re.search(pattern, v.family.files[0])]
            if any(v.framework is framework and v not in companions for v in verdicts):
                for verdict in companions:
                    verdict.readings, verdict.reason, verdict.is_copy = [], reason, True


def _size(entry: Entry) -> float:
    return entry[1].rollouts * entry[0].scale


def _fullness(entry: Entry) -> tuple[Any, ...]:
    """Of two sources with the same texts, the lower in this order is the copy."""
    verdict, reading = entry
    fields = reading.entry.get("fields", {})
    return (
        "score" in fields,
        bool(verdict.sample.records) and verdict.family.extension not in (".log", ".txt", ".md"),
        "step" in fields or "step_from_path" in fields,
        -len(verdict.readings),
        len(reading.columns),
        verdict.family.extension != ".csv",
        _size(entry),
    )


def _telling(values: list[Any]) -> list[str]:
    texts = (value.strip() if isinstance(value, str) else repr(value) for value in values)
    texts = (text.replace("\r\n", "\n") for text in texts)
    return list(dict.fromkeys(text for text in texts if len(text) >= _SHORTEST_TELLING))


def _drop_copies(root: Path, entries: list[Entry]) -> None:
    if len(entries) < 2:
        return
    texts = [_telling(reading.outputs) for _, reading in entries]
    sets = [set(own) for own in texts]
    budget = [_BYTES_SEARCHED]

    @cache
    def contents(verdict: Verdict) -> str:
        size = sum(size_of(root / file) for file in verdict.family.files[:500])
        if size > budget[0]:
            return ""
        budget[0] -= size
        return "".join(opening_of(root / file, size) for file in verdict.family.files[:500])

    dropped: set[int] = set()
    for number, entry in enumerate(entries):
        # Only the first records of a long file are sampled, so equal openings count too.
        probes = spread(texts[number], _TEXTS_COMPARED), texts[number][:_TEXTS_COMPARED]
        if sum(map(len, probes[0])) < 100:
            continue
        holders = [n for n, o in enumerate(entries) if n not in dropped and _may_repeat(entry, o)]
        for other in reversed(holders):
            is_small = _size(entry) * 1.5 < _size(entries[other])
            is_copy = _mostly_in(probes[0], sets[other]) or (
                not is_small and _mostly_in(probes[1], sets[other])
            )
            if entry[0] is not entries[other][0] and _stem_path(entry) == _stem_path(
                entries[other]
            ):  # one table in two formats
                is_copy |= sum(text in sets[other] for text in probes[1]) * 2 >= len(probes[1])
            if not is_copy and is_small and _is_excerpt_like(entry, entries[other]):
                is_copy = all(_is_written_in(t, contents(entries[other][0])) for t in probes[0])
            if not is_copy and _is_counterpart(entry, entries[other]):
                is_copy = any(_mostly_shared(own, texts[other]) for own in probes)
            if is_copy:
                dropped.add(number)
                reason = f"repeats the rollouts of {entries[other][0].family.shown}"
                _drop(*entry, reason, is_copy=True)
                break
    kept = [n for n in range(len(entries)) if n not in dropped and len(sets[n]) > 3]
    for first, second in combinations(kept, 2):
        ours, theirs = entries[first][0], entries[second][0]
        if ours is not theirs and _overlap(sets[first], sets[second]) > 0.8:
            doubt = f"Its texts are also in {theirs.family.shown}, and may be counted twice."
            if not any("counted twice" in known for known in entries[first][1].doubts):
                entries[first][1].add_doubt(0.6, doubt)


def _drop_printed_copies(entries: list[Entry]) -> None:
    """A log may print several files' samples, rewrapped and cut short."""
    logs = [entry for entry in entries if "text_log" in entry[1].entry and entry[0].readings]
    stored = [e for e in entries if logs and "text_log" not in e[1].entry and e[0].readings]
    texts = ["\0".join("".join(t.split()) for t in _telling(r.outputs)) for _, r in stored]
    for log in logs:
        probes = ["".join(t.split()).rstrip(".…")[:160] for t in _telling(log[1].outputs)]
        probes = spread(probes, 2 * _TEXTS_COMPARED)
        holders = [next((n for n, own in enumerate(texts) if p in own), None) for p in probes]
        found = [number for number in holders if number is not None]
        if len(found) > 0.7 * len(probes) and _size(log) <= 1.1 * sum(map(_size, stored)):
            _drop(*log, f"repeats the rollouts of {stored[found[0]][0].family.shown}", is_copy=True)


def _stem_path(entry: Entry) -> str:
    return split_extension(entry[0].family.template)[0]


def _mostly_in(values: list[Any], known: set[str]) -> bool:
    return bool(values) and sum(str(v).strip() in known for v in values) > 0.8 * len(values)


def _overlap(first: set[str], second: set[str]) -> float:
    """The share of the smaller set that is in the other."""
    return len(first & second) / max(1, min(len(first), len(second)))


def _may_repeat(copy: Entry, original: Entry) -> bool:
    """Two runs with greedy decoding may write the same texts, so likeness alone is not enough."""
    ours, theirs = copy[0], original[0]
    if ours is theirs:  # such as `errors` beside `results` in one document
        return _size(copy) * 1.1 < _size(original)
    if _size(original) < 0.9 * _size(copy):
        return False
    folders = sorted(posixpath.dirname(v.family.template) + "/" for v in (ours, theirs))
    is_near = folders[0] == "/" or folders[1].startswith(folders[0])
    if ours.sample.keys != theirs.sample.keys:
        same_name = ours.family.stem == theirs.family.stem
        return is_near or (same_name and ours.sample.keys < theirs.sample.keys)
    stems = sorted((without_slots(v.family.stem) for v in (ours, theirs)), key=len)
    is_related = stems[0] in stems[1] and folders[0] == folders[1]
    is_union = {"all", "merged", "combined", "final"} & set(re.split(r"[\W_]", theirs.family.stem))
    return is_related or (is_near and (bool(is_union) or _size(copy) * 1.5 < _size(original)))


def _is_excerpt_like(copy: Entry, original: Entry) -> bool:
    """Worth a search through the other's bytes."""
    return copy[0].sample.is_whole and len(original[1].outputs) < _size(original)


def _is_counterpart(copy: Entry, original: Entry) -> bool:
    """As many rollouts under other fields, as before and after grading. Two models share theirs."""
    is_as_long = abs(_size(copy) - _size(original)) <= 0.1 * _size(original)
    keys = copy[0].sample.keys, original[0].sample.keys
    return is_as_long and all(keys) and keys[0] != keys[1]


def _mostly_shared(texts: list[str], others: list[str]) -> bool:
    """Whether another source has these texts, perhaps with more or less of their prompts."""
    long = [other for other in others if len(other) > _SHORTEST_CONTAINED]
    found = [
        any(text in other or other in text for other in long)
        for text in texts
        if len(text) > _SHORTEST_CONTAINED
    ]
    return len(found) > 2 and sum(found) > 0.6 * len(found)


def _is_written_in(text: str, contents: str) -> bool:
    forms = (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    return any(form in contents for form in dict.fromkeys((*forms, text.replace('"', '""'), text)))


def _drop_parts_of_episodes(root: Path, verdicts: list[Verdict]) -> None:
    """Where each folder has its whole conversation, its calls and its summary only repeat that."""
    for whole in verdicts:
        files = {posixpath.dirname(file): file for file in whole.family.files}
        if not _is_conversations(whole) or not whole.is_one_rollout_a_file:
            continue
        for verdict in verdicts if len(files) == len(whole.family.files) > 2 else ():
            file = verdict.family.files[0]
            is_inside = all(posixpath.dirname(own) in files for own in verdict.family.files)
            if is_inside and len(verdict.readings) == 1 and not _is_conversations(verdict):
                ours = passages_in(opening_of(root / files[posixpath.dirname(file)], _OPENING))
                theirs = opening_of(root / file, _OPENING)
                if not verdict.framework and any(passage in theirs for passage in ours[:200]):
                    reason = f"a part of the episode in {whole.family.shown}"
                    _drop(verdict, verdict.readings[0], reason, is_copy=False)
                    verdict.rejected = []


def _is_conversations(verdict: Verdict) -> bool:
    return [reading.entry["format"] for reading in verdict.readings] == ["conversation_list"]


def _doubt_unread_twins(root: Path, verdicts: list[Verdict]) -> None:
    """An unread file with a source's fields, or with its labels, may hold more of its rollouts."""
    unread = [v for v in verdicts if not v.readings and not v.is_copy][:_MOST_COMPARED]
    for verdict in (v for v in verdicts[:_MOST_COMPARED] if v.readings and not v.framework):
        folder, split = _folder(verdict), verdict.readings[0].entry.get("text_log", {})
        for other in (v for v in unread if _folder(v) == folder):
            if split.get("labels") and other.family.extension == verdict.family.extension:
                own = split_of(split)
                text = decoded(opening_of(root / other.family.files[0], _OPENING).encode())
                text = cleaned(text, own.timestamps, own.prefix)
                is_twin = all(label.search(text) for label in own.labels)
            else:
                is_comparable = len(other.sample.keys) > 1 and not other.sample.is_one_document
                is_twin = is_comparable and other.sample.keys == verdict.sample.keys
            if is_twin:
                doubt = f"{other.family.shown} is laid out alike, but is not read."
                verdict.readings[0].add_doubt(0.6, doubt)
                break


def _folder(verdict: Verdict) -> str:
    return posixpath.dirname(verdict.family.files[0])


def _drop_side_files(verdicts: list[Verdict]) -> None:
    sources = [(v, v.readings[0]) for v in verdicts if v.readings][:_MOST_COMPARED]
    for verdict, reading in sources:
        fields = reading.entry.get("fields", {})
        is_labelled = fields.keys() & {"score", "step", "step_from_path", "content_chosen"}
        if verdict.framework or len(verdict.readings) > 1:
            continue
        relation, what = (_grades, "grades") if is_labelled else (_is_input_of, "input set")
        others = (other for other in sources if other[0] is not verdict and other[0].readings)
        if other := next((o for o in others if relation((verdict, reading), o)), None):
            _drop(verdict, reading, f"the {what} of {other[0].family.shown}", is_copy=False)
            is_as_sure = reading.signals[0].points >= other[1].signals[0].points
            if is_as_sure and not is_named_like_a_dataset(verdict.family.files[0]):
                doubt = (
                    f"Took {verdict.family.shown} as its input, but a model may have written it."
                )
                other[1].add_doubt(0.6, doubt)
        elif not is_labelled and _is_dataset_beside_outputs(verdict, verdicts):
            if "dataset" in words(verdict.family.stem):
                _drop(verdict, reading, "a dataset, beside the run's outputs", is_copy=False)
            else:
                reading.add_doubt(0.5, "This may be a dataset that the run used, not its output.")


def _is_dataset_beside_outputs(verdict: Verdict, verdicts: list[Verdict]) -> bool:
    others = (v for v in verdicts if v.readings and v.sample.keys != verdict.sample.keys)
    has_outputs = any(not is_named_like_a_dataset(v.family.files[0]) for v in others)
    return has_outputs and is_named_like_a_dataset(verdict.family.files[0])


def _drop_reports(verdicts: list[Verdict]) -> None:
    """A few unscored passages in a report are about the run's rollouts, and not among them."""

    def is_report(verdict: Verdict) -> bool:
        is_plain = all(
            reading.entry["format"] != "conversation_list"
            and "score" not in reading.entry.get("fields", {})
            and (reading.doubts or reading.signals[0].points < THRESHOLD)
            for reading in verdict.readings
        )
        is_named = bool(_REPORTS.intersection(words(verdict.family.template)))
        return is_named and is_plain and verdict.sample.is_one_document and verdict.rollouts < 20

    sources = [verdict for verdict in verdicts if verdict.readings]
    reports = [verdict for verdict in sources if not verdict.framework and is_report(verdict)]
    for verdict in reports if len(reports) < len(sources) else ():
        for reading in verdict.readings:
            _drop(verdict, reading, "a report, beside the run's outputs", is_copy=False)


def _drop_lone_texts(root: Path, verdicts: list[Verdict]) -> None:
    """Beside records, one text file that would be one rollout is a write-up of them."""
    records = next((v for v in verdicts if v.readings and v.sample.records), None)
    if not records:
        return
    for verdict in verdicts:
        is_whole = [r.entry.get("fields", {}).get("content") for r in verdict.readings] == ["$"]
        if is_whole and not verdict.sample.records and len(verdict.family.files) == 1:
            reason = "one text, beside files that hold the rollouts as records"
            _drop(verdict, verdict.readings[0], reason, is_copy=False)
            if size_of(root / (file := verdict.family.files[0])) > _LONGEST_WRITE_UP:
                doubt = f"{file} may hold more rollouts, but no way to split it was found."
                records.readings[0].add_doubt(0.6, doubt)


def _grades(entry: Entry, other: Entry) -> bool:
    """Whether a file holds a score and a judge's comment for each rollout of an unscored one."""
    ours, theirs = (reading.entry.get("fields", {}) for _, reading in (entry, other))
    is_weaker = entry[1].signals[0].points < other[1].signals[0].points
    is_as_long = abs(_size(entry) - _size(other)) <= 0.2 * _size(other)
    return is_weaker and is_as_long and "score" in ours and "score" not in theirs


def _is_input_of(entry: Entry, other: Entry) -> bool:
    (verdict, reading), (theirs, their_reading) = entry, other
    answers = set(map(str, reading.outputs))
    if not answers or not their_reading.outputs or verdict.sample.keys == theirs.sample.keys:
        return False
    prompts = {t for c in reading.columns if c.role is Role.PROMPT for t in _telling(c.values)}

    columns = their_reading.columns
    shares_prompts = any(_overlap(set(_telling(c.values)), prompts) > 0.7 for c in columns)
    holds_answers = any(c.varies and _mostly_in(c.values, answers) for c in columns)
    is_weaker = reading.signals[0].points < their_reading.signals[0].points
    if shares_prompts and (holds_answers or is_weaker):
        return True
    paths = verdict.family.files[0], theirs.family.files[0]
    is_dataset = is_named_like_a_dataset(paths[0]) and not is_named_like_a_dataset(paths[1])
    their_fields = their_reading.entry.get("fields", {})
    lacks_prompts = "content_completion" in their_fields and "content_prompt" not in their_fields
    is_aligned = lacks_prompts and abs(_size(entry) - _size(other)) <= 0.05 * _size(other)
    return is_dataset and (shares_prompts or is_aligned)


def _drop_rendered_views(verdicts: list[Verdict]) -> None:
    structured = {
        split_extension(v.family.template)[0].removesuffix("_logtree"): v.family
        for v in verdicts
        if v.readings and v.sample.records
    }
    for verdict in verdicts:
        original = structured.get(split_extension(verdict.family.template)[0])
        if (
            original
            and not verdict.sample.records
            and verdict.family.extension in (".html", ".htm", ".txt", ".md")
        ):
            verdict.readings, verdict.is_copy = [], True
            verdict.reason = f"rendered view of {posixpath.basename(original.shown)}"
