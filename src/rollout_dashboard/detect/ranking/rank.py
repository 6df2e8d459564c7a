"""Sampled records to their best reading, with its confidence and its alternatives.

1. `columns` flattens the records and profiles each column.
2. `texts`, `prompts`, `scores` and `steps` shortlist a few choices for each role.
3. `candidates` scores every combination with the features in `weights`.
4. The best are run through the real converter, which may demote them.
"""

from __future__ import annotations

import dataclasses
import re
from typing import Any

from ...renderer.dashboard_lib.core import fieldpath
from ...renderer.dashboard_lib.core.fieldpath import Wild
from ...renderer.dashboard_lib.files.containers import Container
from ..families import Family
from ..names import Role, mentions_a_model, names_a_model, names_an_arm, vocabulary
from ..readings import LITTLE_EVIDENCE, Reading
from ..sample import Sample
from ..signals import THRESHOLD, Signal, path_signals
from . import confidence
from .arms import are_plainly_arms, arms_of, restrict
from .candidates import Candidate, candidates_of
from .choices import Rows
from .columns import Column, Columns, spell
from .entries import are_gaps_failed_requests, entry_of, failure_rate, has_rows_never_asked, spelled
from .episodes import episode_reading
from .file_score import content_signals
from .follow_ups import are_turns, turn_fields
from .irregular import renamed_fields, with_new_names, without_non_data_rows
from .splits import find_split
from .structured_replies import structured_reply
from .text_candidates import text_candidates
from .texts import Shape, Text
from .weights import WEIGHTS, explain, points

_TEXTS_RANKED = 4
_TEXTS_BEHIND = 12  # points by which a text may trail the likeliest and still be ranked
_NOT_A_CANDIDATE = -8.0  # points by which a field that was not ranked is taken to trail
_OPENING = 5
_AGREED_ROLES = ("text", "prompt", "score")
_VOUCHING = (
    *("text_possible", "text_markers", "text_holds_prediction"),
    *("siblings_differ", "text_changing", "turns_observed"),
)
_PLAYERS = vocabulary("player participant")
_MOST_NAMED_PARTS, _MOST_ALTERNATIVES = 12, 6


def infer(family: Family, sample: Sample) -> list[Reading]:
    """The best reading; or one for each model or named part that the files hold."""
    sample, where = without_non_data_rows(sample)
    sample, renamed = renamed_fields(sample)
    readings = _readings(family, sample)
    readings += _other_kind_of_record(family, sample, readings)
    for reading in readings:
        for entry in reading.entry, *reading.alternatives:
            if where:
                entry["where"] = entry.get("where", {}) | where
            entry |= with_new_names(entry, renamed)
        reading.notes += [f"{old!r} is called {new!r} later on." for old, new in renamed.items()]
    return readings


def _other_kind_of_record(family: Family, sample: Sample, readings: list[Reading]) -> list[Reading]:
    """Rollouts among the records that lack the model's text, as an evaluation's may in a log."""
    if len(readings) != 1 or sample.is_one_document or "records" in readings[0].entry:
        return []
    fields = readings[0].entry["fields"]
    key = fields.get("content_completion") or fields.get("content")
    key = re.split(r"[.\[]", key)[0] if isinstance(key, str) and key not in sample.keys else key
    if not isinstance(key, str) or key not in sample.keys:
        return []
    unread = [n for n, r in enumerate(sample.records) if isinstance(r, dict) and key not in r]
    if len(unread) < 3:
        return []
    records, files = ([items[n] for n in unread] for items in (sample.records, sample.file_of))
    others = _readings(family, dataclasses.replace(sample, records=records, file_of=files))
    others = [
        other
        for other in others
        if other.signals[0].points >= THRESHOLD and "content_prompt" in other.entry["fields"]
    ]
    for entry in (readings[0].entry, *readings[0].alternatives) if others else ():
        entry["where"] = entry.get("where", {}) | {key: {"not": None}}
    for other in others:
        other.name = other.name or f"without {key}"
        other.add_doubt(0.6, f"Took the records without {key!r} as rollouts of another kind.")
        for entry in other.entry, *other.alternatives:
            entry["where"] = entry.get("where", {}) | {key: None}
    return others


def _readings(family: Family, sample: Sample) -> list[Reading]:
    if episodes := episode_reading(family, sample):
        return [episodes]
    columns = Columns(sample.records, family.stem, sample.peers)
    if tree := _html_tree(columns, family):
        return [tree]
    texts = text_candidates(columns, family.files[0])
    likely = [t for t in texts if points(t.evidence) > points(texts[0].evidence) - _TEXTS_BEHIND]
    ranked = _ranked([Rows(columns, t, sample.file_of) for t in likely[:_TEXTS_RANKED]], family)
    if not ranked:
        return []
    if next_best := _after_an_impossible_text(ranked, family):
        reading = _reading(family, sample, next_best)
        reading.add_doubt(
            0.6, f"Took {next_best[0].label('text')} as the model's text by its name alone."
        )
        return _named_parts(reading, sample)
    arms = arms_of(ranked[0], texts)
    whole = structured_reply(ranked[0], arms)
    if whole and content_signals(ranked[0], family.files[0])[0].points >= 0:
        return [_structured_reading(family, sample, whole, ranked[0])]
    if len(arms) == 1:
        return _named_parts(_reading(family, sample, ranked), sample)
    if are_turns(arms):
        return [_conversation_reading(family, sample, columns, arms)]
    readings = []
    odds = max((arm.odds for arm in arms if arm.odds is not None), default=None)
    for text in arms:
        text.odds = odds  # they are read or left together
        rows = Rows(columns, text, sample.file_of)
        qualifier = restrict(rows, arms)
        reading = _reading(family, sample, _ranked([rows], family, qualifier))
        reading.name = _arm_name(text, arms, qualifier)
        if not are_plainly_arms(arms):
            reading.add_doubt(0.6, f"Took {_listed(arms)} as different models' answers.")
        readings += _named_parts(reading, sample)
    return readings


def _structured_reading(family: Family, sample: Sample, whole: Text, single: Candidate) -> Reading:
    """The best single field stays as the first alternative."""
    whole.odds = single.rows.text.odds
    ranked = _ranked([Rows(single.rows.columns, whole, sample.file_of)], family)
    reading = _reading(family, sample, ranked)
    reading.add_doubt(0.6, f"Took {whole.label} together as the model's text, a section each.")
    is_streamed = sample.is_one_document and sample.container is Container.DOCUMENT
    label = {"label": f"The model's text is only {single.label('text')}"}
    reading.alternatives.insert(0, label | entry_of(single, is_streamed=is_streamed)[0])
    return reading


def _conversation_reading(
    family: Family, sample: Sample, columns: Columns, replies: list[Text]
) -> Reading:
    rows = Rows(columns, replies[0], sample.file_of)
    rows.near = [c for c in rows.near if all(c is not reply.column for reply in replies)]
    reading = _reading(family, sample, _ranked([rows], family))
    prefix = fieldpath.parse(reading.entry.get("records", ""))
    turns = spelled(turn_fields(columns, replies), prefix)
    first = {"label": "Only the first reply", **reading.entry}
    for entry in reading.entry, *reading.alternatives:
        fields = {name: spec for name, spec in entry["fields"].items() if name != "content"}
        entry |= {"format": "prompt_completion", "fields": fields | turns}
    reading.alternatives.insert(0, first)
    reading.add_doubt(0.6, f"Took {_listed(replies)} as the turns of one conversation.")
    return reading


def _after_an_impossible_text(ranked: list[Candidate], family: Family) -> list[Candidate]:
    """If the leading text can be no model's: the readings of those that are named so."""
    leader = ranked[0].rows.text
    is_parsed = leader.column.role is Role.PREDICTION and leader.column.is_numeric
    is_sure = leader.is_named and not is_parsed
    if is_sure or content_signals(ranked[0], family.files[0])[0].points > 0:
        return []
    leaders = {candidate.rows: candidate for candidate in reversed(ranked)}
    signals = {rows: content_signals(best, family.files[0]) for rows, best in leaders.items()}
    return [
        candidate
        for candidate in ranked
        if signals[candidate.rows][0].points > 0 and candidate.evidence["text"].get("text_possible")
    ]


def _listed(arms: list[Text]) -> str:
    """For a sentence. Such arms differ in their own names, so what encloses them is left out."""
    names = [repr(arm.column.name) for arm in arms]
    *first, last = names if len(names) < 5 else [*names[:2], f"{len(arms) - 2} more"]
    return f"{', '.join(first)} and {last}"


def _arm_name(text: Text, arms: list[Text], qualifier: frozenset[str]) -> str:
    """Its own words; or the key as written, where that holds a version such as `llama-2-7b`."""
    other = next(arm for arm in arms if arm is not text).column
    key = next(str(a) for a, b in zip(text.column.path, other.path, strict=False) if a != b)
    is_a_version = mentions_a_model(key) and all(len(word) < 3 for word in qualifier)  # `gpt-4o`
    return " ".join(sorted(qualifier)) if len(qualifier) == 1 and not is_a_version else key


def _ranked(
    views: list[Rows], family: Family, qualifier: frozenset[str] = frozenset()
) -> list[Candidate]:
    """Best first. Whichever text leads is tried on the converter, until one stays in the lead."""
    ranked = [candidate for rows in views for candidate in candidates_of(rows, family, qualifier)]
    tried: set[Rows] = set()
    while ranked:
        ranked.sort(key=lambda candidate: -candidate.points)
        if (rows := ranked[0].rows) in tried:
            break
        tried.add(rows)
        if rate := failure_rate(ranked[0]):
            for candidate in (c for c in ranked if c.rows is rows):
                candidate.evidence["text"] = candidate.evidence["text"] | {"converts_badly": rate}
                candidate.points += rate * WEIGHTS["converts_badly"]
    return ranked


def _reading(family: Family, sample: Sample, ranked: list[Candidate]) -> Reading:
    best = ranked[0]
    text, prompt = best.rows.text, best.prompt.column
    is_streamed = sample.is_one_document and sample.container is Container.DOCUMENT
    entry, prefix = entry_of(best, is_streamed=is_streamed)
    is_one_game = text.shape is Shape.MESSAGES and bool(_PLAYERS & text.column.path_words)
    has_many_prompts = bool(text.levels) and (not prompt or bool(prompt.levels))
    reading = Reading(
        entry,
        content_signals(best, family.files[0]),
        _count(best, sample, is_filtered="where" in entry),
        notes=_notes(best, entry),
        is_episode=sample.is_one_document and (is_one_game or not (prefix or has_many_prompts)),
        outputs=_searchable(text.column).values,
        steps=list(best.step.values),
        prompts=list(best.prompt.values),
        split=find_split(best.rows, lambda path: spelled(path, prefix)),
        confidence=0.99,
        evidence=[
            f"{role} {best.label(role)}: {why}"
            for role, evidence in best.evidence.items()
            if (why := explain(evidence))
        ],
        columns=best.rows.near,
        openings=_openings(best, sample),
        role=text.column.role,
        odds=text.odds,
        paths=[column.path for column in (text.column, best.score.column) if column],
        chosen={role: best.label(role) for role in _AGREED_ROLES},
        support={role: _support(role, ranked) for role in _AGREED_ROLES},
    )
    others = sorted(confidence.runners_up(best, ranked), key=lambda pair: -pair[1].points)
    doubted = set()
    for role, other in others:
        chance = confidence.chance_right(role, best, other)
        if role not in doubted and chance < 1:
            doubted.add(role)
            reading.add_doubt(chance, confidence.doubt(role, best, other))
    for sentence in confidence.unmatched(best, ranked):
        reading.add_doubt(0.6, sentence)
    if has_rows_never_asked(best) and "where" in entry:
        reading.add_doubt(0.6, "Rows with neither a prompt nor a reply are left out, as never run.")
    if not _is_vouched_for(best):
        reading.add_doubt(0.65, LITTLE_EVIDENCE)
    reading.alternatives = [
        {"label": confidence.alternative_label(role, other)}
        | entry_of(other, is_streamed=is_streamed)[0]
        for role, other in others[:_MOST_ALTERNATIVES]
    ]
    _doubt_failed_requests(reading, best)
    return reading


def _searchable(output: Column) -> Column:
    """Of a structured reply its longest text, which a copy in another format holds too."""
    texts = (part for part in output.parts if part.is_text)
    return max(texts, key=lambda part: part.length * len(part.texts), default=output)


def _doubt_failed_requests(reading: Reading, best: Candidate) -> None:
    """A retry often follows one, and then its prompt counts twice."""
    entry = reading.entry
    spec, is_missing, _ = str(entry["fields"].get("content_completion")).partition("|$empty")
    if not is_missing:
        return
    where = entry.get("where", {}) | {spec: {"not": None}}
    other = entry | {"fields": dict(entry["fields"])}
    if are_gaps_failed_requests(best):
        reading.add_doubt(0.6, "Records with an error in place of a reply are left out.")
        reading.alternatives.insert(0, {"label": "Count them as empty rollouts", **other})
        entry["where"] = where
    else:
        reading.add_doubt(0.6, "Some records have no reply, and count as empty rollouts.")
        label = "Leave out records with no reply"
        reading.alternatives.insert(0, {"label": label, **other, "where": where})


def _support(role: str, ranked: list[Candidate]) -> dict[str, float]:
    """How far each choice for a role trails the best."""
    best = ranked[0]
    rivals = (other for other in reversed(ranked) if role == "text" or other.rows is best.rows)
    filled = (repr(column.dotted) for column in best.rows.columns.all if column.values)
    return dict.fromkeys(filled, _NOT_A_CANDIDATE) | {
        other.label(role): other.points - best.points for other in rivals
    }


def _is_vouched_for(best: Candidate) -> bool:
    """Whether anything but being the only candidate says that a model wrote the text."""
    is_rewarded = best.score.evidence.get("score_named", 0) > 0.66
    if names_an_arm(best.rows.text.column.name) and best.prompt.evidence.get("prompt_named"):
        return True
    if not best.rows.text.is_named and sum(names_a_model(c.name) for c in best.rows.near) > 1:
        return False  # each model has a column of its own, and it holds no text
    vouching = set(filter(best.evidence["text"].get, _VOUCHING))
    is_asked = best.prompt.evidence.get("prompt_named")
    if best.rows.text.column.role is Role.JUDGEMENT and not is_asked:
        vouching.discard("siblings_differ")  # the siblings rest on a guess too
    return best.rows.text.is_named or is_rewarded or bool(vouching)


def _notes(best: Candidate, entry: dict[str, Any]) -> list[str]:
    text = best.rows.text
    notes = [] if text.is_named else [f"Guessed that {text.column.dotted!r} is the model's text."]
    notes += [choice.note for choice in (best.prompt, best.score, best.step) if choice.note]
    if reasoning := entry["fields"].get("content_reasoning"):
        notes.append(f"Took {reasoning!r} as the model's reasoning.")
    if entry["fields"].get("group_by_prompt"):
        notes.append("No field names the group, so equal prompts are grouped.")
    return notes


def _openings(best: Candidate, sample: Sample) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for cell, value in best.rows.text.column.cells.items():
        if len(own := found.setdefault(sample.file_of[cell[0]], [])) < _OPENING:
            own.append(value)
    return found


def _count(best: Candidate, sample: Sample, *, is_filtered: bool) -> int:
    text = best.rows.text
    if text.levels:
        return sum(1 for r in sample.records for _ in fieldpath.bindings(r, text.levels[-1]))
    return len(text.cells) if is_filtered else len(sample.records)


def _named_parts(reading: Reading, sample: Sample) -> list[Reading]:
    """A document keyed by split or by model is several sources."""
    path = fieldpath.parse(reading.entry.get("records", ""))
    if Wild.VALUES not in path[:-1] or "$keys" in str(reading.entry["fields"]):
        return [reading]
    at = path.index(Wild.VALUES)
    holder = fieldpath.get(sample.records[0], path[:at])
    if not isinstance(holder, dict) or not sample.is_whole or len(holder) > _MOST_NAMED_PARTS:
        return [reading]
    if len(sample.records) > 1 or any(map(str.isdecimal, holder)):
        return [reading]
    parts = []
    for key in holder:
        own = (*path[:at], key, *path[at + 1 :])
        if count := sum(1 for _ in fieldpath.bindings(sample.records[0], own)):
            part = reading.narrowed("records", spell(own), key, count)
            parts.append(dataclasses.replace(part, outputs=_outputs_under(reading, holder[key])))
    return parts


def _outputs_under(reading: Reading, part: Any) -> list[Any]:
    written = repr(part)
    return [output for output in reading.outputs if repr(output) in written]


def _html_tree(columns: Columns, family: Family) -> Reading | None:
    roots = [c for c in columns.all if len(c.path) == 1 and c.mostly(dict)]
    root = next((c for c in roots if {"tag", "children"} <= c.first_object.keys()), None)
    if root is None:
        return None
    signals = [Signal(2, f"a tree of HTML nodes: {root.spelled}"), *path_signals(family.files[0])]
    has_conversations = any(c.phrase == "type" and "conversation" in c.texts for c in columns.all)
    if has_conversations or family.files[0].endswith("_logtree.json"):
        signals.append(Signal(4, "a logtree"))
    fields = {"content": root.spelled, "step_from_path": family.has_step}
    return Reading({"format": "logtree_ast", "fields": fields}, signals, len(root.cells))
