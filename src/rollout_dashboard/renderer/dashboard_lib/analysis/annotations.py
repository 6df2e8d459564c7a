"""Notes, joined to the rollouts that they are about: listing, saving and exporting them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..index.selection import Selection
from ..index.units import origin_of
from ..notes import BadNote, Note
from ..notes.attached import Placed
from ..runs.question import NotFound, Question
from ..runs.run import Run
from .problems import described
from .reading import exported, find

_NOT_KNOWN = ("source", "format", "group", "task", "score", "advantage", "turns", "chars")


def notes(run: Run, question: Question) -> dict[str, Any]:
    """Every note, one for each rollout, and those that have lost theirs."""
    with run.select(question, "") as everything:
        shown = [_shown(run, everything, placed) for placed in _one_a_rollout(run, everything)]
    return {
        "file": run.notes.path.name,
        "notes": shown,
        "problems": described(run.notes.problems()),
    }


def save_note(run: Run, edit: Any) -> dict[str, Any]:
    """Apply one edit to the note on the rollout `key`, or to the note `id`.

    A note that has lost its rollout is never moved to the text that took its place.
    """
    if not isinstance(edit, dict) or not isinstance(key := edit.get("id") or edit.get("key"), str):
        raise BadNote("A note needs the `key` of a rollout.")
    with run.select(Question(patience=0)) as everything:
        target = _target(run, everything, key, is_id=bool(edit.get("id")))
        if isinstance(target, Placed):
            target.book.file.save(target.note.name, edit, target.note.anchor)
        else:
            run.notes.save(everything, target, edit)
        for placed in _one_a_rollout(run, everything):
            if placed.id == target.id if isinstance(target, Placed) else placed.rowid == target:
                return _shown(run, everything, placed)
    raise NotFound("The note is saved, but its rollout's file has just changed.")


def noted_rollouts(run: Run, chosen: Selection, words: str = "") -> Iterator[dict[str, Any]]:
    """What the Notes tab lists under a filter, as rollouts for an export.

    Of the query, only `run:` and `source:` terms count. All that is left of a detached note's
    rollout is its excerpt, which stands as its message.
    """
    sources = set(chosen.sources_in_scope().values())
    runs = {origin_of(s).run for s in run.index.sources.values() if s.name in sources}
    hidden = {origin_of(s).run for s in run.index.sources.values()} - runs
    for placed in _one_a_rollout(run, chosen):
        note, anchor = placed.note, placed.note.anchor
        row = (placed.rowid and chosen.row(placed.rowid)) or {"preview": anchor.excerpt}
        if row["source"] not in sources if "source" in row else placed.run in hidden:
            continue
        text = " ".join([row["preview"], note.text, *note.tags]).lower()
        if note.is_blank or not all(word in text for word in words.lower().split()):
            continue
        rollout = (placed.rowid and exported(chosen, placed.rowid)) or {
            **{name: getattr(anchor, name) for name in ("key", "id", "step", "file")},
            **dict.fromkeys(_NOT_KNOWN),
            "flags": ["detached"],
            "meta": {},
            "messages": [{"role": "assistant", "content": anchor.excerpt}],
        }
        yield rollout | note.fields() | {"detached": "detached" in rollout["flags"]}


def _target(run: Run, everything: Selection, key: str, *, is_id: bool) -> int | Placed:
    """A rollout's rowid, or a note that has no rollout."""
    every_note = run.notes.placed(everything)
    if is_id:
        if named := next((placed for placed in every_note if placed.id == key), None):
            return named.rowid or named
        raise NotFound(f"No note has the id {key[:60]!r}.")
    try:
        return find(everything, key)
    except NotFound:
        if begun := next((placed for placed in every_note if placed.note.anchor.key == key), None):
            return begun.rowid or begun
        raise


def _one_a_rollout(run: Run, chosen: Selection) -> Iterator[Placed]:
    attached: dict[int, Note] = dict(run.notes.attached(chosen))
    for placed in run.notes.placed(chosen):
        if placed.rowid is None:
            yield placed
        elif note := attached.pop(placed.rowid, None):
            yield placed._replace(note=note)


def _shown(run: Run, chosen: Selection, placed: Placed) -> dict[str, Any]:
    note, anchor = placed.note, placed.note.anchor
    row = (placed.rowid and chosen.row(placed.rowid)) or {}
    in_its_place = None if row else placed.book.locator.at_key(chosen, anchor)
    successor = (in_its_place and chosen.row(in_its_place)) or {}
    return {
        "id": placed.id,
        "key": (row or successor).get("key", anchor.key),
        **{name: getattr(note, name) for name in ("starred", "tags", "text", "updated")},
        "excerpt": row.get("preview", anchor.excerpt),
        "step": row.get("step", anchor.step),
        "score": row.get("score"),
        "source": row.get("source"),
        "run": placed.run,
        "detached": run.notes.is_detached(placed),
        "rewritten": bool(successor),  # `key` then names the rollout that took its place
    }
