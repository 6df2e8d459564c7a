"""Stars, tags and notes: an append-only log of edits, one JSON object per line.

Appending is what lets a note survive a kill mid-write, two tabs and two servers.
"""

from __future__ import annotations

import dataclasses
import json
import os
import threading
from dataclasses import dataclass
from datetime import datetime, timezone
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from . import own_files
from .files.lines import LineReader
from .files.record import Problem, Record, problem_from
from .files.streams import open_utf8
from .index.query import Filter
from .index.units import Signature, signature
from .rollout import Message, digest, message_texts

VERSION = 1
_EDITS = {"starred": bool, "text": str, "add_tags": list, "remove_tags": list}
_ANCHOR = {"text_hash": str, "messages": int, "excerpt": str}


class BadNote(Exception):
    """An edit that is not in the expected shape."""


@dataclass(frozen=True)
class Note:
    key: str
    starred: bool = False
    tags: tuple[str, ...] = ()
    text: str = ""
    updated: str = ""
    # What it was written about. Only that many messages are hashed: a live rollout may grow.
    text_hash: str = ""
    messages: int = 0
    excerpt: str = ""

    def is_about(self, messages: list[Message]) -> bool:
        return not self.text_hash or self.text_hash == text_hash(messages[: self.messages])

    def satisfies(self, wanted: Filter) -> bool:
        if wanted.field == "is":
            return self.starred if wanted.text == "starred" else bool(self.text)
        if wanted.is_quoted:
            return wanted.text in self.tags
        pattern = wanted.text.lower().replace("[", "[[]").replace("?", "[?]")
        return any(fnmatchcase(tag.lower(), pattern) for tag in self.tags)


def text_hash(messages: list[Message]) -> str:
    return digest("\0".join(text for m in messages for _, text in message_texts(m)), 8)


def notes_path(root: Path, home: Path) -> Path:
    """Beside the manifest in `home`, unless notes were taken before there was one."""
    beside, earlier = home / own_files.NOTES, root / own_files.NOTES
    return earlier if os.path.lexists(earlier) and not os.path.lexists(beside) else beside


class Notes:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self._notes: dict[str, Note] = {}
        self._stamp: Signature = None
        self._lock = threading.Lock()

    def current(self) -> dict[str, Note]:
        """Every note by its rollout's key, as the file stands now."""
        with self._lock:
            if (stamp := signature(self.path)) != self._stamp:
                self._notes, self.problems = self._read() if stamp else ({}, [])
                self._stamp = stamp
            return self._notes

    def save(self, key: str, edit: dict[str, Any], about: dict[str, Any]) -> Note:
        """Append one edit, and return the note as it then stands. Raises OSError."""
        changes = {name: edit[name] for name in _EDITS if name in edit}
        now = datetime.now(timezone.utc).isoformat(timespec="seconds")
        entry = _checked({"version": VERSION, "key": key, **changes, "time": now, **about})
        line = json.dumps(entry, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
        # A run that somebody sent could hold a link under this name, to any file of the user's.
        if self.path.is_symlink():
            raise OSError(0, "It is a symbolic link")
        with self._lock, open(self.path, "a+b", buffering=0) as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                line = line if file.read(1) == b"\n" else b"\n" + line  # close a torn line
            if file.write(line) != len(line):
                raise OSError(0, "The disk is full")
            os.fsync(file.fileno())
        return self.current().get(key) or _edited(Note(key), entry)

    def _read(self) -> tuple[dict[str, Note], list[Problem]]:
        notes: dict[str, Note] = {}
        problems: list[Problem] = []
        try:
            with open_utf8(self.path) as stream:
                for item in LineReader(stream):
                    if not isinstance(item, Record):
                        problems.append(item)
                        continue
                    try:
                        key = _checked(item.value)["key"]
                        notes[key] = _edited(notes.get(key) or Note(key), item.value)
                    except BadNote as error:
                        problems.append(Problem(f"{error} The line is skipped.", item.line))
        except Exception as error:
            problems.append(problem_from(error))
        return notes, [dataclasses.replace(problem, file=self.path.name) for problem in problems]


def _checked(entry: Any) -> dict[str, Any]:
    if not isinstance(entry, dict) or not isinstance(entry.get("key"), str):
        raise BadNote("A note needs the `key` of a rollout.")
    if entry.get("version", VERSION) != VERSION:
        raise BadNote("This note is from a newer rollout-dashboard. Upgrade to read it.")
    for name, kind in (_EDITS | _ANCHOR).items():
        value = entry.get(name, kind())
        is_tags = not isinstance(value, list) or all(isinstance(tag, str) for tag in value)
        if not isinstance(value, kind) or not is_tags:
            wanted = {bool: "true or false", str: "text", list: "a list of texts", int: "a number"}
            raise BadNote(f"A note's `{name}` must be {wanted[kind]}.")
    return entry


def _edited(note: Note, entry: dict[str, Any]) -> Note:
    tags = dict.fromkeys(filter(None, [*note.tags, *map(str.strip, entry.get("add_tags", ()))]))
    return dataclasses.replace(
        note,
        tags=tuple(tag for tag in tags if tag not in entry.get("remove_tags", ())),
        updated=str(entry.get("time", "")),
        **{name: entry[name] for name in ("starred", "text", *_ANCHOR) if name in entry},
    )
