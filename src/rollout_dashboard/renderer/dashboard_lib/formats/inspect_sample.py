"""A sample of an Inspect log. Its `events` and `output` only repeat its `messages`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .. import fieldpath
from ..fieldpath import Binding
from ..files.record import Record, Unreadable
from ..manifest import Source
from ..rollout import Rollout, is_policy
from ..values import to_score
from .base import Converter, RecordFormat
from .conversation import prompt_messages
from .dialects import normalise
from .fields import Fields

_ATTACHMENT = "attachment://"
_KEPT = ("epoch", "uuid", "choices", "model_usage", "total_time", "working_time", "limit")


def _resolved(value: Any, attachments: dict[str, str]) -> Any:
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return value


def _add_scores(rollout: Rollout, scores: dict[str, Any]) -> None:
    """The first scorer's value is the score, as in Inspect's own summaries."""
    values: dict[str, float] = {}
    for scorer, entry in scores.items():
        value = fieldpath.get(entry, ("value",))
        named = {f"{scorer}/{k}": v for k, v in value.items()} if isinstance(value, dict) else None
        for name, part in (named or {scorer: value}).items():
            if not isinstance(part, list) and (number := to_score(part)) is not None:
                values[name] = number
    rollout.score = next(iter(values.values()), None)
    if len(values) > 1:
        rollout.meta["rewards"] = values
        rollout.meta["notes"] = [
            f"The score is that of {next(iter(values))}, the first of several."
        ]
    if scores:
        rollout.meta["scores"] = scores


def _build(record: Record, binding: Binding) -> Rollout:
    sample = record.value
    if not isinstance(sample, dict) or "messages" not in sample:
        raise Unreadable("This is not an Inspect sample: it has no `messages`.")
    attachments = sample.get("attachments") or {}
    items = _resolved(sample["messages"] or [], attachments)
    rollout = Rollout(0, [])
    for item in items:
        for message in normalise([item]):
            if message["role"] == "assistant" and item.get("source") == "input":
                message["context"] = True
            rollout.messages.append(message)
    if not items:
        rollout.messages = prompt_messages(_resolved(sample.get("input"), attachments))[0]
    stop = fieldpath.get(sample, ("output", "choices", 0, "stop_reason"))
    said = [message for message in rollout.messages if is_policy(message)]
    if said and stop in ("max_tokens", "model_length"):
        said[-1]["truncated"] = True
    rollout.meta = dict(sample.get("metadata") or {}) | {
        k: sample[k] for k in _KEPT if sample.get(k)
    }
    if model := fieldpath.get(sample, ("output", "model")):
        rollout.meta["model"] = model
    if error := sample.get("error"):
        rollout.meta["error"] = fieldpath.get(error, ("message",)) or error
    _add_scores(rollout, _resolved(sample.get("scores") or {}, attachments))
    return rollout


def _converter(root: Path, source: Source, path: str) -> Converter:
    return Fields(root, source, path).converter(_build, keep_leftovers=False)


FORMAT = RecordFormat(_converter)
