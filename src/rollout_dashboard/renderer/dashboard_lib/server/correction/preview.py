"""A few records of a file, the fields that they offer, and the rollouts that a reading makes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...files.record import Record
from ...runs.run import Run
from .alternatives import alternatives_to, is_text
from .field_rows import field_rows
from .joined_files import joinable, joins_in, ways_to_match, with_join
from .like_targets import chosen_among, like_targets
from .log_lines import lines_shown
from .originals import chosen_originals, originals_of
from .outcome import first_with_a_reply, other_rollouts, outcome
from .plan import plan_for
from .record_lists import record_lists
from .resplitting import resplit, showing_unlabelled_text
from .sampling import MOST_RECORDS, Sample, log_head, source_of
from .saving import is_hand_edited, obstacle
from .targets import GENERAL_FORMATS, Target, reading_of, with_format

_FILES_LISTED = 200


def preview(
    run: Run, target: Target, reading: dict[str, Any], request: dict[str, Any]
) -> dict[str, Any]:
    """All that the panel draws. `request` may choose a record, and mark a line of a log."""
    if request.get("reading") is None and target.listed_as:
        reading = next(one["reading"] for one in alternatives_to(target, None) if one["is_trusted"])
    log = log_head(target) if "text_log" in reading else b""
    target, reading = resplit(target, reading, log, request)
    reading = with_format(reading_of(reading))
    if request.get("join_file"):
        records = Sample(target, reading).records
        reading = with_join(run, target, reading, str(request["join_file"]), records)
    sample = Sample(target, reading, MOST_RECORDS)
    records, source = sample.records, source_of(target, reading) if "format" in reading else None
    if source and request.get("reading") is None:
        at = first_with_a_reply(target, source, records)
    else:
        at = min(_number(request.get("at")), max(0, len(records) - 1))
    record = records[at] if records else None
    alternatives = alternatives_to(target, reading)
    answer = {
        "name": target.entry.get("name") or target.file,
        "file": target.file,
        "reading": reading,
        "saved": saved_reading(target),
        "files": list(dict.fromkeys([*target.files[:_FILES_LISTED], target.file])),
        "file_count": len(target.files),
        "scope": target.scope,
        "is_second": target.is_second,
        **_other_sources(run, target, reading, request),
        "other_texts": target.other_texts,
        "other_fields": target.other_fields,
        "other_rollouts": other_rollouts(target, reading, record) if source else [],
        "joinable": list(joinable(run, target)),
        "joins": [ways_to_match(target, join, records) for join in joins_in(reading)],
        "unmatched": sum(sample.fields.joined(one) is None for one in records),
        "alternatives": alternatives if len(alternatives) > bool(target.listed_as) else [],
        "originals": [{"id": one.id, "name": one.name} for one in originals_of(target)],
        "stop": [one.id for one in chosen_originals(target, request)],
        "doubts": target.entry.get("doubts") or [],
        "is_hand_edited": is_hand_edited(target.member),
        "entry": {k: v for k, v in target.entry_with(reading).items() if k != "alternatives"},
        "obstacle": obstacle(run, target.member),
        "is_general": reading.get("format", "raw_text") in GENERAL_FORMATS,
        "is_text": is_text(target) or "text_log" in reading,
        "at": at,
        "records": len(records),
        "is_whole_file": sample.is_whole,
        "together": (together := _together(request)),
        "fields": (
            field_rows(reading, sample, _with_unlabelled_text(target, reading, record), together)
            if record
            else []
        ),
        "lists": record_lists(target.member.root / target.file, reading),
        "log": lines_shown(reading["text_log"], log, record, request) if log else None,
    }
    return answer | outcome(target, source, sample.items, record)


def _other_sources(
    run: Run, target: Target, reading: dict[str, Any], request: dict[str, Any]
) -> dict[str, Any]:
    """Those that the correction could serve too, and what saving would do to any."""
    likes = like_targets(run, target, reading)
    chosen = chosen_among(likes, target, request)
    others = [like.target for like in chosen if "format" in reading]
    plan = plan_for(target, reading, others, reads_files=False)

    def name(source: Target) -> str:
        prefix = "" if source.member is target.member else f"{source.member.name}: "
        return prefix + str(source.entry.get("name") or source.file)

    return {
        "like": [{"id": like.id, "name": like.name, "group": like.group} for like in likes],
        "also": [like.id for like in chosen],
        "unchanged": [like.id for like in chosen if any(like.target is t for t in plan.unchanged)],
        "included": list(map(name, plan.included)),
        "overlapping": list(map(name, plan.overlapping)),
        "keeps_included": bool(request.get("keeps_included")),
    }


def saved_reading(target: Target) -> dict[str, Any] | None:
    """As the manifest has it. None for a file that is not read."""
    return None if target.place is None else with_format(reading_of(target.entry))


def _together(request: dict[str, Any]) -> dict[str, bool]:
    chosen = request.get("together")
    return chosen if isinstance(chosen, dict) else {}


def _with_unlabelled_text(target: Target, reading: dict[str, Any], record: Record) -> Record:
    """A log's record, with the text that the split keeps only once it has a role."""
    if (fuller := showing_unlabelled_text(reading)) == reading:
        return record
    others = Sample(target, fuller, MOST_RECORDS).records
    text = next((one.value.get("text") for one in others if one.position == record.position), "")
    return replace(record, value={"text": text} | record.value) if text else record


def _number(value: Any) -> int:
    return max(0, value) if type(value) is int else 0
