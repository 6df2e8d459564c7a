"""A selection of rollouts as JSON Lines, CSV or Markdown."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, NamedTuple

from .analysis.reading import exported
from .failure import Failure
from .index.query import QueryError
from .manifest import suggestion
from .output import to_json
from .question import Question
from .rollout import Message, is_policy, message_texts, model_texts
from .run import Run

Rollouts = Iterable[dict[str, Any]]

_LABELS = ("key", "source", "id", "step", "group", "task", "score", "advantage", "turns", "chars")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>#|!&~$]")


def export(run: Run, question: Question) -> Generator[str, None, None]:
    """The export piece by piece. A bad question is refused before the first piece."""
    writer = format_named(question.text("format", "jsonl"))
    limit = question.integer("limit", 0) if question.text("limit") else None
    with run.select(question) as chosen:
        rowids = chosen.rowids(question.text("sort"), 0, limit)
        yield ""
        yield from writer.write(_still_there(exported(chosen, rowid) for rowid in rowids))


def _still_there(rollouts: Iterable[dict[str, Any] | None]) -> Rollouts:
    lost = 0
    for rollout in rollouts:
        if rollout:
            yield rollout
        else:
            lost += 1
    if lost:
        raise Failure(
            f"Files changed during the export, which lacks {lost:,} rollouts. Do it again."
        )


def _jsonl(rollouts: Rollouts) -> Iterator[str]:
    return (to_json(rollout) + "\n" for rollout in rollouts)


def _csv(rollouts: Rollouts) -> Iterator[str]:
    yield _csv_row([*_LABELS, "flags", "prompt", "model_text", "transcript", "meta"])
    for rollout in rollouts:
        messages: list[Message] = rollout["messages"]
        first = next((n for n, message in enumerate(messages) if is_policy(message)), len(messages))
        is_one_reply = first >= len(messages) - 1
        turns = (f"[{_speaker(message)}]\n{_text(message)}" for message in messages)
        yield _csv_row(
            [
                *(rollout[name] for name in _LABELS),
                " ".join(rollout["flags"]),
                "\n\n".join(message["content"] for message in messages[:first]),
                "\n\n".join(model_texts(messages)),
                "" if is_one_reply else "\n\n".join(turns),
                to_json(rollout["meta"]),
            ]
        )


def _csv_row(cells: list[Any]) -> str:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text."""
    line = io.StringIO()
    guarded = (f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in cells)
    csv.writer(line).writerow(c.replace("\0", "\\0") if isinstance(c, str) else c for c in guarded)
    return line.getvalue()


def _markdown(rollouts: Rollouts) -> Iterator[str]:
    for rollout in rollouts:
        facts = [f"{name} {rollout[name]}" for name in _LABELS[:8] if rollout[name] is not None]
        yield f"## {_literal(rollout['id'] or rollout['key'])}\n\n{_literal(' · '.join(facts))}\n\n"
        for message in rollout["messages"]:
            for part, text in message_texts(message):
                if text or part != "content" or len(message) == 2:
                    kind = {"reasoning": " (reasoning)", "call": " (tool call)"}.get(part, "")
                    yield f"**{_literal(_speaker(message))}{kind}**\n\n{_fenced(text)}\n\n"


def _speaker(message: Message) -> str:
    labels = message["role"], message.get("name"), message.get("variant"), message.get("thread")
    return ", ".join(filter(None, labels))


def _text(message: Message) -> str:
    return "\n".join(text for _, text in message_texts(message) if text)


def _literal(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.split()))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


class Format(NamedTuple):
    media_type: str
    write: Callable[[Rollouts], Iterator[str]]


FORMATS = {
    "jsonl": Format("application/x-ndjson", _jsonl),
    "csv": Format("text/csv", _csv),
    "md": Format("text/markdown", _markdown),
}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise QueryError(f"{name!r} is not an export format.{suggestion(name, FORMATS)}")
    return FORMATS[name]
