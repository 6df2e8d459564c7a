"""A log of typed events, in which concurrent rollouts interleave and some never end."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core import fieldpath
from ..core.rollout import Message, Rollout
from ..core.values import to_label, to_score
from ..files.containers import Container, is_seekable, sniff
from ..files.lines import LineReader, decode_value
from ..files.record import Problem, Record
from ..files.streams import open_stored
from ..manifest import Source, suggestion
from .base import Checkpoint, Item, Unit, UnitFormat
from .coding_agents import add_agent_event, add_call, opens_a_session
from .conversation import add_reasoning, opening, prompt_messages, turns
from .dialects import is_message, normalise, text_of, tool_call
from .fields import Fields
from .table import records_of

_ENDINGS = ("rollout_end", "rollout_complete", "rollout_done", "episode_end")
_TEXT_KEYS = ("content", "text", "result", "output", "message", "preview")
_SPEAKERS = {"assistant": "assistant", "user": "user", "system": "system", "env": "user"}
_DEFAULT_FIELDS = {"id": "rollout_id", "score": "reward", "step": "step"}
# An ended rollout may still get a late event, such as its reward.
_ENDED_KEPT = 512


@dataclass
class _Episode:
    position: int
    spans: list[tuple[int, int]] = field(default_factory=list)
    ended: bool = False
    events: list[dict[str, Any]] | None = None  # None: unchanged since the last reading


def kind_of(event: dict[str, Any]) -> str:
    return str(event.get("type") or event.get("event") or "")


class _Assembler:
    """Collects events by rollout, holding only the open rollouts and the latest ended ones."""

    def __init__(self, root: Path, source: Source, unit: Unit) -> None:
        given = {name: spec for name, spec in source.fields.items() if name != "content"}
        # In rows that are whole turns, `step` counts the turns unless the manifest says otherwise.
        defaults = {"id": "rollout_id"} if "content_completion" in given else _DEFAULT_FIELDS
        source = dataclasses.replace(source, fields=defaults | given)
        self._fields = Fields(root, source, unit.path)
        self._file = root / unit.path
        saved = unit.resume["episodes"] if unit.resume else {}
        self._episodes = {name: _Episode(*state) for name, state in saved.items()}
        self._ended = dict.fromkeys(name for name, e in self._episodes.items() if e.ended)
        self._stray: Record | None = None

    def add(self, record: Record) -> Iterator[Rollout]:
        event = record.value
        name = to_label(self._fields.get["id"](record, ())) if isinstance(event, dict) else None
        if name is None:  # about the run, not a rollout
            if isinstance(event, dict) and kind_of(event).startswith("rollout_"):
                self._stray = self._stray or record
            return
        if name in self._ended and kind_of(event).endswith("_start"):
            yield from self._release(name)  # the id is being used again
        earlier = self._episodes.get(name)
        if earlier and earlier.position != record.position and opens_a_session(event):
            self._ended.pop(name, None)
            yield from self._rollout(self._episodes.pop(name))
        episode = self._episodes.setdefault(name, _Episode(record.position))
        if episode.events is None:
            episode.events = self._earlier_events(episode)
        if record.length and episode.spans and episode.spans[-1][0] == record.start:
            return  # a last line without its newline, read again
        episode.events.append(event)
        episode.spans.append((record.start, record.length))
        if kind_of(event) in _ENDINGS:
            episode.ended = True
            self._ended[name] = None
            if len(self._ended) > _ENDED_KEPT:
                yield from self._release(next(iter(self._ended)))

    def finish(self) -> Iterator[Rollout | Problem]:
        for episode in self._episodes.values():
            yield from self._rollout(episode)
        if self._stray and not self._episodes:
            spec = self._fields.source.fields["id"]
            hint = suggestion(str(spec), self._stray.value)
            yield Problem(f"No event has {spec!r}. Correct fields.id.{hint}", self._stray.line)

    def state(self) -> dict[str, Any]:
        return {name: [e.position, e.spans, e.ended] for name, e in self._episodes.items()}

    def _release(self, name: str) -> Iterator[Rollout]:
        del self._ended[name]
        return self._rollout(self._episodes.pop(name))

    def _earlier_events(self, episode: _Episode) -> list[dict[str, Any]]:
        events: list[dict[str, Any]] = []
        if episode.spans:
            with open_stored(self._file) as stream:
                for start, length in episode.spans:
                    stream.seek(start)
                    events.append(decode_value(stream.read(length)))
        return events

    def _rollout(self, episode: _Episode) -> Iterator[Rollout]:
        if not episode.events:
            return
        messages: list[Message] = []
        facts: dict[str, Any] = {}
        latest: dict[str, Any] = {}
        for event in episode.events:
            is_turn = self._add_row(messages, event) or _add_event(messages, event)
            about = {k: v for k, v in event.items() if v is not None and k not in ("type", "event")}
            if is_turn:  # a turn's own reward or step number yields to the rollout's
                labels = ("step", "task", "reward", *self._label_keys())
                latest |= {k: about[k] for k in labels if k in about}
            else:
                facts |= about
        facts = latest | facts
        record = Record(facts, episode.position)
        if not self._fields.keeps(record):
            return
        meta = {name: value for name, value in facts.items() if name != "prompt"}
        if not episode.ended and kind_of(episode.events[0]).endswith("_start"):
            meta["unfinished"] = True
        rollout = Rollout(episode.position, messages, meta=meta, raw=episode.events)
        self._fields.label(rollout, record)
        if self._fields.get.keys() >= {"content_completion", "score"}:
            scores = [self._value("score", event) for event in episode.events]
            rollout.score, rollout.meta["turn_scores"] = to_score(scores), scores
        yield rollout

    def _add_row(self, messages: list[Message], row: dict[str, Any]) -> bool:
        """Add a row that is one whole turn, at the paths that the content fields give."""
        said = self._value("content_completion", row)
        thought = self._value("content_reasoning", row)
        if said is None and not thought:
            return False
        if not messages:
            messages += opening(self._fields, Record(row, 0), ())[0]
        asked = self._value("content_turn_prompts", row)
        seen = self._value("content_observations", row)
        turn = turns([(asked, "" if said is None else said, seen)])
        add_reasoning(turn, thought)
        messages += turn
        return True

    def _value(self, name: str, event: dict[str, Any]) -> Any:
        return self._fields.optional(name, Record(event, 0), ())

    def _label_keys(self) -> list[str]:
        fields = self._fields.source.fields.items()
        specs = (s for name, s in fields if isinstance(s, str) and not name.startswith("content"))
        return [str(path[0]) for path in map(fieldpath.parse, specs) if path]


def _add_event(messages: list[Message], event: dict[str, Any]) -> bool:
    """Add what an event says. Returns whether it was a turn, rather than news of the rollout."""
    if add_agent_event(messages, event):
        return True
    kind = kind_of(event)
    text = next((event[key] for key in _TEXT_KEYS if event.get(key) is not None), None)
    if kind == "tool_call":
        add_call(messages, tool_call(event))
    elif kind in ("tool_result", "tool_response", "observation"):
        result = {**event, "role": "tool", "content": text_of(text), "name": event.get("tool")}
        messages.extend(normalise([result]))
    elif "role" not in event and is_message(inner := event.get("message")):
        messages.extend(normalise([inner]))
    elif "role" not in event and is_message(event) and not kind:
        messages.extend(normalise([event]))
    elif role := event.get("role") or _SPEAKERS.get(kind.partition("_")[0]):
        if text is None and not event.get("tool_calls") and role != "assistant":
            return False
        messages.extend(normalise([{**event, "role": role, "content": text}]))
    else:
        if event.get("prompt") and not messages:
            messages.extend(prompt_messages(event["prompt"])[0])
        return False
    return True


def _read(root: Path, source: Source, unit: Unit) -> Iterator[Item]:
    file = root / unit.path
    assembler = _Assembler(root, source, unit)
    is_printed = "text_log" in source.entry
    if is_printed or source.records or sniff(file) is not Container.LINES or not is_seekable(file):
        for item in records_of(root, source, unit.path):
            if isinstance(item, Record):  # several printed events may share one span
                yield from assembler.add(
                    dataclasses.replace(item, length=0) if is_printed else item
                )
            else:
                yield item
        yield from assembler.finish()
        return
    offset, lines = (unit.resume["offset"], unit.resume["lines"]) if unit.resume else (0, 0)
    with open_stored(file) as stream:
        stream.seek(offset)
        reader = LineReader(stream, offset)
        reader.lines = lines
        for item in reader:
            yield from assembler.add(item) if isinstance(item, Record) else [item]
    yield from assembler.finish()
    yield Checkpoint(
        {"offset": reader.offset, "lines": reader.lines, "episodes": assembler.state()}
    )


FORMAT = UnitFormat(_read)
