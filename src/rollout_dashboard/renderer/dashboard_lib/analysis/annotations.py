"""Notes, joined to the rollouts that they are about."""

from __future__ import annotations

from typing import Any

from ..notes import BadNote, Note, text_hash
from ..question import NotFound, Question
from ..run import Run
from .problems import described
from .reading import find, readable


def notes(run: Run, question: Question) -> dict[str, Any]:
    with run.select(question, "") as everything:
        detached = run.detached_notes(everything)
    return {
        "file": run.notes.path.name,
        "notes": [_shown(note, note.key in detached) for note in run.notes.current().values()],
        "problems": described(run.notes.problems),
    }


def save_note(run: Run, edit: Any) -> dict[str, Any]:
    """Apply one edit. It attaches the note to the rollout's text as that now stands."""
    if not isinstance(edit, dict) or not isinstance(key := edit.get("key"), str):
        raise BadNote("A note needs the `key` of a rollout.")
    with run.select(Question(patience=0)) as everything:
        try:
            rollout = readable(everything, find(everything, key))
        except NotFound:
            if key not in run.notes.current():
                raise
            rollout = None
    about = rollout and {
        **{name: rollout[name] for name in ("file", "step", "id")},
        "excerpt": rollout["preview"],
        "messages": len(rollout["messages"]),
        "text_hash": text_hash(rollout["messages"]),
    }
    return _shown(run.notes.save(key, edit, about or {}), detached=rollout is None)


def _shown(note: Note, detached: bool) -> dict[str, Any]:
    names = "key", "starred", "tags", "text", "updated", "excerpt"
    return {name: getattr(note, name) for name in names} | {"detached": detached}
