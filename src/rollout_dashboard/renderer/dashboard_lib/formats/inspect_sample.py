"""A sample of an Inspect log. Its `events` and `output` only repeat its `messages`."""

from __future__ import annotations

from itertools import chain
from pathlib import Path
from typing import Any

from ..core import fieldpath
from ..core.rollout import Rollout, is_policy
from ..core.values import dig, objects, to_score
from ..files.archive import read_archive
from ..files.containers import Container, read_records, sniff
from ..files.record import Record, Unreadable
from ..manifest import Source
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


def read_header(file: Path) -> dict[str, Any]:
    """A log's `eval` and `results`, as far as they have been written."""
    header: dict[str, Any] = {}
    if sniff(file) is Container.ARCHIVE:
        members = chain(
            read_archive(file, "header.json"), read_archive(file, "_journal/start.json")
        )
        found = next((member.value for member in members if isinstance(member, Record)), None)
        return found if isinstance(found, dict) else header
    for name in "eval", "results":
        if isinstance(record := next(read_records(file, name), None), Record):
            header[name] = record.value
    return header


def _headline(header: dict[str, Any]) -> tuple[str | None, str | None]:
    """The scorer to report, by default the first; and a key, should its value be an object."""
    named = dig(header, "results", "headline") or dig(header, "eval", "headline_metric")
    if dig(named, "scorer"):
        return named["scorer"], named.get("score")
    if scores := objects(dig(header, "results", "scores")):
        return scores[0].get("scorer") or scores[0].get("name"), scores[0].get("name")
    scorers = objects(dig(header, "eval", "scorers"))
    return scorers[0].get("name") if scorers else None, dig(named, "score")


def _add_scores(
    rollout: Rollout, scores: dict[str, Any], headline: tuple[str | None, str | None]
) -> None:
    """The headline scorer's value is the score. If it declined, no other stands in."""
    if not scores:
        return
    values: dict[str, float | None] = {}
    for scorer, entry in scores.items():
        value = dig(entry, "value")
        named = {f"{scorer}/{k}": v for k, v in value.items()} if isinstance(value, dict) else None
        for name, part in (named or {scorer: value}).items():
            values[name] = None if isinstance(part, (list, dict)) else to_score(part)
    scorer, key = headline[0] or next(iter(scores)), headline[1]
    if scorer not in scores:  # the header may give the scorer's package too
        scorer = scorer.rpartition("/")[2]
    own = [name for name in values if name == scorer or name.startswith(f"{scorer}/")]
    chosen = f"{scorer}/{key}" if f"{scorer}/{key}" in own else next(iter(own), scorer)
    rollout.score = values.get(chosen)
    if values.keys() - {chosen}:
        rollout.meta["rewards"] = {name: v for name, v in values.items() if v is not None}
        rollout.meta["notes"] = [f"The score is that of {chosen}, the log's headline scorer."]
    rollout.meta["scores"] = scores


def _rollout(sample: Any, headline: tuple[str | None, str | None]) -> Rollout:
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
    elif sample.get("invalidation"):
        rollout.meta["error"] = "This sample was invalidated, to be run again."
    scores = sample.get("scores") or {}
    if not scores and sample.get("score"):  # logs of version 1 have one scorer
        scores, headline = {"score": sample["score"]}, (None, None)
    _add_scores(rollout, _resolved(scores, attachments), headline)
    return rollout


def _converter(root: Path, source: Source, path: str) -> Converter:
    headline = _headline(read_header(root / path))
    return Fields(root, source, path).converter(
        lambda record, binding: _rollout(record.value, headline), keep_leftovers=False
    )


FORMAT = RecordFormat(_converter)
