"""A few records of a file, the fields that they offer, and the rollouts that a reading makes."""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from ...core import limits
from ...core.rollout import Rollout
from ...files.containers import Container, sniff
from ...files.record import Problem, Record, problem_from
from ...files.streams import open_utf8
from ...files.text_log.reader import LogReader
from ...files.text_log.split import split_of
from ...formats.base import RecordFormat, Unit
from ...formats.fields import Fields, paths_of
from ...formats.table import converted, format_of, read_unit, records_of
from ...manifest import Source, parse_source
from ...runs.run import Run
from .joined_files import joinable, joins_in, ways_to_match, with_join
from .like_targets import like_targets
from .log_lines import TURN_USES, lines_shown, with_inline_label, with_line_as
from .record_fields import VALUE_CHARACTERS, clipped, fields_of, record_lists
from .saving import is_hand_edited, obstacle
from .targets import Target, reading_of

_RECORDS, _ROLLOUTS_SHOWN, _MESSAGES_SHOWN = 50, 3, 12
_MESSAGE_CHARACTERS, _FILES_LISTED = 2500, 200
_LOG_BYTES = 8 * limits.MB
_GENERAL_FORMATS = ("conversation_list", "raw_text", "prompt_completion", "preference_pair")


def preview(
    run: Run, target: Target, reading: dict[str, Any], request: dict[str, Any]
) -> dict[str, Any]:
    """All that the panel draws. `request` may choose a record, and mark a line of a log."""
    path = target.member.root / target.file
    if request.get("reading") is None and target.place is None:
        nearly = [reading_of(alternative) for alternative in target.alternatives]
        reading = (
            nearly[0] if nearly else {"text_log": {}} if sniff(path) is Container.OTHER else {}
        )
    log = b""
    if "text_log" in reading:
        with open_utf8(path) as stream:
            log = _head(stream)
        reading = reading | {"text_log": _marked(reading["text_log"], log, request)}
        if request.get("mark") or request.get("label"):
            reading = _following_marks(target, reading, log, request)
    reading = with_format(reading)
    is_complete = "format" in reading
    items = list(itertools.islice(_records(target, _source(target, reading), log), _RECORDS))
    records = [item for item in items if isinstance(item, Record)]
    if request.get("join_file"):
        reading = with_join(run, target, reading, str(request["join_file"]), records)
    source = _source(target, reading)
    if is_complete and not request.get("mark") and request.get("reading") is None:
        at = _first_with_rollouts(target, source, records)
    else:
        at = min(_number(request.get("at")), max(0, len(records) - 1))
    record = records[at] if records else None
    joined = Fields(target.member.root, source, target.file).joined(record) if record else None
    answer = {
        "name": target.entry.get("name") or target.file,
        "file": target.file,
        "reading": reading,
        "saved": saved_reading(target),
        "files": list(dict.fromkeys([*target.files[:_FILES_LISTED], target.file])),
        "file_count": len(target.files),
        "scope": target.scope,
        "like": [str(other.entry.get("name") or other.file) for other in like_targets(run, target)],
        "to_all": bool(request.get("to_all")),
        "other_texts": target.other_texts,
        "other_rollouts": _other_rollouts(target, reading, record) if is_complete else [],
        "joinable": list(joinable(run, target)),
        "joins": [ways_to_match(target, join, records) for join in joins_in(reading)],
        "alternatives": _alternatives(target),
        "doubts": target.entry.get("doubts") or [],
        "is_hand_edited": is_hand_edited(target.member),
        "entry": {k: v for k, v in target.entry_with(reading).items() if k != "alternatives"},
        "obstacle": obstacle(run, target.member),
        "is_general": reading.get("format", "raw_text") in (*_GENERAL_FORMATS, "turn_text"),
        "is_text": _is_text(target) or "text_log" in reading,
        "at": at,
        "records": len(records),
        "fields": list(fields_of(record, joined)) if record else [],
        "lists": record_lists(path, reading),
        "log": lines_shown(reading["text_log"], log, record, request) if log else None,
    }
    return answer | _outcome(target, source if is_complete else None, items, record)


def saved_reading(target: Target) -> dict[str, Any] | None:
    """As the manifest has it. None for a file that is not read."""
    return None if target.place is None else with_format(reading_of(target.entry))


def _marked(split: dict[str, Any], log: bytes, request: dict[str, Any]) -> dict[str, Any]:
    if isinstance(mark := request.get("mark"), dict):
        return with_line_as(split, log, mark)
    return with_inline_label(split, log, str(request["label"])) if request.get("label") else split


def _following_marks(
    target: Target, reading: dict[str, Any], log: bytes, request: dict[str, Any]
) -> dict[str, Any]:
    """A mark changes what fields the records have, so the roles follow it."""
    split = reading["text_log"]
    items = _records(target, _source(target, {"text_log": split}), log)
    records = [item.value for item in itertools.islice(items, _RECORDS) if isinstance(item, Record)]
    names = {name for record in records for name in record}

    def is_there(spec: Any) -> bool:
        starts = [path[0] for path in paths_of(spec) if path] if spec is not True else []
        return not records or all(name in names or str(name).startswith("$") for name in starts)

    fields = {name: spec for name, spec in (reading.get("fields") or {}).items() if is_there(spec)}
    use = request["mark"].get("use") if isinstance(request.get("mark"), dict) else None
    if use == "step":
        fields = {k: v for k, v in fields.items() if k != "step_from_path"} | {"step": "step"}
    if use in TURN_USES:
        fields = {k: v for k, v in fields.items() if k != "content_completion"}
        fields["content"] = "messages"
    where = {path: value for path, value in (reading.get("where") or {}).items() if is_there(path)}
    rest = {key: value for key, value in reading.items() if key not in ("where", "format")}
    kept = {"format": reading["format"]} if "format" in reading and use not in TURN_USES else {}
    return rest | kept | {"fields": fields} | ({"where": where} if where else {})


def _source(target: Target, reading: dict[str, Any]) -> Source:
    """Records can be listed before any field is chosen."""
    stand_in = {} if "format" in reading else {"format": "raw_text", "fields": {"content": "text"}}
    return parse_source(target.entry_with(reading) | stand_in)


def _other_rollouts(target: Target, reading: dict[str, Any], record: Record | None) -> list[Any]:
    """The first rollout that each further text makes of the shown record."""
    found = []
    for entry in target.other_entries(reading) if record else ():
        made = itertools.chain(*_converted(target, parse_source(entry), filter(None, [record])))
        if first := next((item for item in made if isinstance(item, Rollout)), None):
            found.append({"source": entry["name"], "rollout": _described(first)})
    return found


def with_format(reading: dict[str, Any]) -> dict[str, Any]:
    """The format follows from the fields that are given. Without the model's text there is none."""
    fields, old = reading.get("fields") or {}, reading.get("format")
    if old not in (None, *_GENERAL_FORMATS, "turn_text"):
        return reading
    rest = {key: value for key, value in reading.items() if key != "format"}
    if fields.get("content_chosen") and fields.get("content_rejected"):
        return {"format": "preference_pair"} | rest
    if fields.get("content_completion"):
        return {"format": "prompt_completion"} | rest
    if fields.get("content"):
        return {"format": old if old and old != "preference_pair" else "conversation_list"} | rest
    return rest


def _alternatives(target: Target) -> list[dict[str, Any]]:
    """An alternative that names no split keeps the source's."""
    kept = {key: target.entry[key] for key in ["text_log"] if key in target.entry}
    return [
        {"label": str(other.get("label")), "reading": with_format(kept | reading_of(other))}
        for other in target.alternatives
    ]


def _number(value: Any) -> int:
    return max(0, value) if type(value) is int else 0


def _is_text(target: Target) -> bool:
    path = target.member.root / target.file
    is_named_so = path.suffix.lower() in (".log", ".txt", ".out", ".csv", ".tsv")
    return path.is_file() and (is_named_so or sniff(path) is Container.OTHER)


def _head(stream: io.BufferedReader) -> bytes:
    data = b""
    try:
        while len(data) < _LOG_BYTES and (block := stream.read1(limits.MB)):
            data += block
    except EOFError:
        pass  # a compressed file that is still being written
    return data


def _records(target: Target, source: Source, log: bytes) -> Iterator[Record | Problem]:
    try:
        if "text_log" in source.entry:
            yield from LogReader(io.BytesIO(log), split_of(source.entry["text_log"]))
        elif isinstance(format_of(source), RecordFormat):
            yield from records_of(target.member.root, source, target.file)
    except Exception as error:
        yield problem_from(error)


def _first_with_rollouts(target: Target, source: Source, records: list[Record]) -> int:
    made = _converted(target, source, records)
    return next(
        (n for n, items in enumerate(made) if any(isinstance(i, Rollout) for i in items)), 0
    )


def _converted(
    target: Target, source: Source, records: Iterable[Record | Problem]
) -> list[list[Any]]:
    reader = format_of(source)
    if not isinstance(reader, RecordFormat):
        return []
    convert = reader.converter(target.member.root, source, target.file)
    return [list(converted(convert, record)) for record in records]


def _outcome(
    target: Target, source: Source | None, items: list[Record | Problem], record: Record | None
) -> dict[str, Any]:
    """The shown record's rollouts, and a tally over all that were sampled."""
    made: list[Any] = [item for item in items if isinstance(item, Problem)]
    own: list[Any] = []
    if source and isinstance(format_of(source), RecordFormat):
        each = _converted(target, source, items)
        made = list(itertools.chain.from_iterable(each))
        own = next((mine for item, mine in zip(items, each, strict=True) if item is record), [])
    elif source:
        unit = read_unit(target.member.root, source, Unit(target.file, (target.file,)))
        own = made = list(itertools.islice(unit, _ROLLOUTS_SHOWN))
    rollouts = [item for item in made if isinstance(item, Rollout)]
    problems = [item.reason for item in made if isinstance(item, Problem)]
    scores = [rollout.score for rollout in rollouts if rollout.score is not None]
    own = [item for item in own if isinstance(item, Rollout)]
    return {
        "rollouts": list(map(_described, own[:_ROLLOUTS_SHOWN])),
        "from_record": len(own),
        "tally": {
            "rollouts": len(rollouts),
            "scored": len(scores),
            "score_mean": sum(scores) / len(scores) if scores else None,
            "steps": len({rollout.step for rollout in rollouts} - {None}),
            "problems": len(problems),
            "problem": next(iter(problems), None),
        },
    }


def _described(rollout: Rollout) -> dict[str, Any]:
    messages = [
        {
            "role": message["role"],
            "content": clipped(message["content"], _MESSAGE_CHARACTERS),
            "reasoning": clipped(message.get("reasoning") or "", VALUE_CHARACTERS),
        }
        for message in rollout.messages[:_MESSAGES_SHOWN]
    ]
    reference = rollout.meta.get("reference")
    return {
        **{name: getattr(rollout, name) for name in ("id", "step", "score")},
        "group": rollout.group,
        "reference": None if reference is None else clipped(reference, 120),
        "messages": messages,
        "more_messages": len(rollout.messages) - len(messages),
    }
