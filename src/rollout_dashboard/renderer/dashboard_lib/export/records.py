"""What an export is made of: whole rollouts, or flat rows of chosen columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..analysis.columns import whole_values
from ..analysis.previews import sharpen_previews
from ..analysis.reading import exported
from ..analysis.tokens import TokenReader
from ..columns.registry import USER, ColumnType
from ..core.failure import Failure
from ..core.output import to_json
from ..core.rollout import Message, is_policy, message_texts, model_texts, opening
from ..index.selection import Selection
from ..runs.run import Run

Row = dict[str, Any]


def speaker(message: Message) -> str:
    """A message's role, with whatever tells it from others of that role."""
    labels = message["role"], message.get("name"), message.get("variant"), message.get("thread")
    return ", ".join(filter(None, labels))


def _transcript(messages: list[Message]) -> str:
    texts = ("\n".join(text for _, text in message_texts(m) if text) for m in messages)
    return "\n\n".join(f"[{speaker(m)}]\n{text}" for m, text in zip(messages, texts, strict=True))


def _side(rollout: Row, variant: str | None) -> str:
    return "\n\n".join(model_texts([m for m in rollout["messages"] if m.get("variant") == variant]))


def _model_text(rollout: Row) -> str:
    sides = (f"[{v}]\n{text}" for v in ("chosen", "rejected") if (text := _side(rollout, v)))
    return "\n\n".join(filter(None, [_side(rollout, None), *sides]))


def is_one_reply(messages: list[Message]) -> bool:
    """Whether the prompt and the model's text say all, so that a transcript would repeat them."""
    return not any(map(is_policy, messages[:-1]))


# Texts that an export can hold beside the columns. They are read from the run's files.
TEXTS: dict[str, Callable[[Row], str]] = {
    "flags": lambda rollout: " ".join(rollout["flags"]),
    "prompt": lambda rollout: "\n\n".join(m["content"] for m in opening(rollout["messages"])),
    "model_text": _model_text,
    "transcript": lambda rollout: _transcript(rollout["messages"]),
    "chosen": lambda rollout: _side(rollout, "chosen"),
    "rejected": lambda rollout: _side(rollout, "rejected"),
    "messages": lambda rollout: to_json(rollout["messages"]),
    "meta": lambda rollout: to_json(rollout["meta"]),
}


def user_columns(chosen: Selection) -> list[str]:
    """The names of the user's own columns, which whole rollouts carry with them."""
    return [column.name for column in chosen.columns() if column.origin == "user"]


def whole_rollouts(
    run: Run, chosen: Selection, rowids: Iterable[int], *, with_tokens: bool
) -> Iterator[Row]:
    """Rollouts with their messages, star, tags, note and `my` values."""
    notes, own, lost = run.notes.attached(chosen), user_columns(chosen), 0
    tokens = TokenReader(run, chosen) if with_tokens else None
    runs = ["run"] if len(run.members) > 1 else []
    for rowid, *values in chosen.values_of(rowids, ["rowid", *own, *runs]):
        if (rollout := exported(chosen, rowid)) is None:
            lost += 1
            continue
        note = notes.get(rowid)
        rollout |= note.fields() if note else {"starred": False, "tags": [], "note": ""}
        if runs:
            rollout["run"] = values.pop()
        if own:
            rollout["my"] = dict(zip((n.removeprefix(USER) for n in own), values, strict=True))
        if tokens:
            rollout["tokens"] = tokens.read(rowid)
        yield rollout
    if lost:
        raise _changed(f"{lost:,}")


def column_types(chosen: Selection, names: list[str]) -> dict[str, ColumnType]:
    """Raises QueryError for a name that is neither a column nor one of the texts."""
    return {name: "text" if name in TEXTS else chosen.column(name).type for name in names}


def flat_rows(chosen: Selection, rowids: Iterable[int], names: list[str]) -> Iterator[Row]:
    """For each rollout, just these columns, under the names as they were given."""
    indexed, texts = [n for n in names if n not in TEXTS], [n for n in names if n in TEXTS]
    canonical = [chosen.column(name).name for name in indexed]
    for rowid, *values in whole_values(chosen, rowids, ["rowid", *canonical]):
        row = dict(zip(indexed, values, strict=True))
        if "prompt_preview" in row and (listed := chosen.row(rowid)):
            sharpen_previews(chosen, {rowid: listed})  # else a template is all that it shows
            row["prompt_preview"] = listed["prompt"]
        if texts:
            if (rollout := exported(chosen, rowid)) is None:
                raise _changed("some")
            row = {name: TEXTS[name](rollout) if name in TEXTS else row[name] for name in names}
        yield row


def _changed(how_many: str) -> Failure:
    return Failure(
        f"Files changed during the export, which lacks {how_many} rollouts. Do it again."
    )
