"""The rollouts that a reading makes of the sampled records, as the panel shows them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from typing import Any

from ...core.rollout import Rollout, is_policy
from ...files.record import Problem, Record
from ...formats.base import RecordFormat, Unit
from ...formats.table import converted, format_of, read_unit
from ...manifest import Source, parse_source
from .other_texts import other_entries
from .record_fields import VALUE_CHARACTERS, clipped
from .targets import Target

_ROLLOUTS_SHOWN, _MESSAGES_SHOWN, _MESSAGE_CHARACTERS = 3, 12, 2500


def other_rollouts(target: Target, reading: dict[str, Any], record: Record | None) -> list[Any]:
    """Each further text's source, its fields, and for a few the rollout of the shown record."""
    found = []
    for n, entry in enumerate(other_entries(target, reading)):
        records = [record] if record and n < _ROLLOUTS_SHOWN else []
        made = itertools.chain(*_converted(target, parse_source(entry), records) if records else ())
        first = next((_described(item) for item in made if isinstance(item, Rollout)), None)
        found.append({"source": entry["name"], "fields": entry["fields"], "rollout": first})
    return found


def _is_blank(rollout: Rollout) -> bool:
    said = filter(is_policy, rollout.messages)
    return not any(m["content"].strip() or m.get("reasoning") or m.get("tool_calls") for m in said)


def first_with_a_reply(target: Target, source: Source, records: list[Record]) -> int:
    """The place of the record to show first."""
    for n, items in enumerate(_converted(target, source, records)):
        if any(isinstance(item, Rollout) and not _is_blank(item) for item in items):
            return n
    return 0


def _converted(
    target: Target, source: Source, records: Iterable[Record | Problem]
) -> list[list[Any]]:
    reader = format_of(source)
    if not isinstance(reader, RecordFormat):
        return []
    convert = reader.converter(target.member.root, source, target.file)
    return [list(converted(convert, record)) for record in records]


def outcome(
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
    every = [item for item in made if isinstance(item, Rollout)]
    rollouts = list({rollout.identity or n: rollout for n, rollout in enumerate(every)}.values())
    problems = [_with_remedy_here(item.reason) for item in made if isinstance(item, Problem)]
    scores = [rollout.score for rollout in rollouts if rollout.score is not None]
    own = [item for item in own if isinstance(item, Rollout)]
    return {
        "rollouts": list(map(_described, own[:_ROLLOUTS_SHOWN])),
        "from_record": len(own),
        "tally": {
            "rollouts": len(rollouts),
            "repeats": len(every) - len(rollouts),
            "blank": sum(map(_is_blank, rollouts)),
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


def _with_remedy_here(reason: str) -> str:
    """The reader's advice is to edit `run.json`, which the panel is there to spare."""
    remedy = "If others have it, tick “Leave out empty replies”."
    return re.sub(r"(?s)If none has, correct fields\.content(?:_completion)? .*", remedy, reason)
