"""All the notes files of the open runs, joined to the rollouts that the notes are about."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..core import own_files
from ..core.rollout import digest
from ..files.record import Problem
from ..index.anchors import Locator, anchor_of
from ..index.selection import Selection
from ..index.units import signature
from ..runs.members import Member
from ..runs.question import NotFound
from .file import Note, NotesFile

_FOLDERS_ABOVE = 3


class _Book(NamedTuple):
    """A notes file, and the folder that its keys are relative to."""

    file: NotesFile
    directory: Path
    folder: str  # the same, relative to the root
    locator: Locator


class Placed(NamedTuple):
    """A note, with its rollout's rowid. That is None while its text is not found."""

    id: str
    note: Note
    rowid: int | None
    book: _Book
    run: str | None  # the name of the run that holds, or held, the rollout


@dataclass
class _Placement:
    notes: list[Placed] = field(default_factory=list)
    by_rowid: dict[int, Note] = field(default_factory=dict)


class Notes:
    """Notes are kept with their own run, and show from whichever folder it is opened."""

    def __init__(self, root: Path, home: Path) -> None:
        self._root, self._home = root, home
        self._members: list[Member] = []
        self._books: dict[Path, _Book] = {}
        self._detached: set[str] = set()
        self._latest: tuple[Selection, _Placement] | None = None

    @property
    def path(self) -> Path:
        """The first run's file."""
        return _own_path(self._members[0])

    def update(self, members: list[Member], others: Iterable[str]) -> None:
        """Take note of the runs, and of the other notes files that were seen inside them."""
        places = {_own_path(member): member.root for member in members}
        if os.path.isfile(beside_manifest := self._home / own_files.NOTES):
            places.setdefault(beside_manifest, self._root)
        seen = [self._root / path for path in others]
        for member in members:
            depth = len(member.root.parts) - len(self._root.parts) + _FOLDERS_ABOVE
            for folder in [member.root, *list(member.root.parents)[:depth]]:
                seen += [
                    folder / own_files.NOTES,
                    folder / own_files.FALLBACK_DIRECTORY / own_files.NOTES,
                ]
        for path in filter(os.path.isfile, dict.fromkeys(seen)):
            is_aside = (
                path.parent.name == own_files.FALLBACK_DIRECTORY and path.parent != self._root
            )
            places.setdefault(path, path.parent.parent if is_aside else path.parent)
        self._members = members
        self._books = {
            path: self._books.get(path) or self._book(path, directory)
            for path, directory in places.items()
        }

    def stamp(self) -> str:
        """Changes when any notes file does."""
        return digest(repr([(path, signature(path)) for path in self._books]))

    def problems(self) -> list[Problem]:
        """The lines that could not be read."""
        return [
            dataclasses.replace(problem, file=self._name(path))
            for path, book in self._books.items()
            if not book.folder.startswith("..")
            for problem in book.file.read()[1]
        ]

    def placed(self, chosen: Selection) -> list[Placed]:
        """Every note, in the order in which they were first made."""
        return self._placement(chosen).notes

    def attached(self, chosen: Selection) -> dict[int, Note]:
        """The notes by their rollout's rowid. Two on one rollout are shown as one."""
        return self._placement(chosen).by_rowid

    def fields(self, chosen: Selection, rowid: int) -> dict[str, Any]:
        """What an export holds of a rollout's note."""
        latest = self._latest  # an export asks once for each rollout
        if latest is None or latest[0] is not chosen:
            latest = self._latest = chosen, self._placement(chosen)
        return latest[1].by_rowid.get(rowid, _BLANK).fields()

    def is_detached(self, placed: Placed) -> bool:
        """Whether the rollout was missing when the index was last whole."""
        return placed.rowid is None and placed.id in self._detached

    def save(self, chosen: Selection, rowid: int, edit: dict[str, Any]) -> None:
        """Edit the note on a rollout's text as that now stands, or begin one. Raises OSError."""
        earlier = [placed for placed in self.placed(chosen) if placed.rowid == rowid]
        targets = [(placed.book, placed.note.name) for placed in earlier]
        for place, (book, name) in enumerate(targets or [(self._book_for(chosen, rowid), "")]):
            anchor = anchor_of(chosen, rowid, book.folder)
            if anchor is None:
                raise NotFound("This rollout's file has just changed. Try again.")
            own = edit | {"text": ""} if place and "text" in edit else edit
            book.file.save(name or book.file.unused_name(anchor), own, anchor)

    def _placement(self, chosen: Selection) -> _Placement:
        name = "notes", self.stamp(), chosen.complete
        return chosen.remembered(name, lambda: self._place(chosen), of_whole_run=True)

    def _place(self, chosen: Selection) -> _Placement:
        placement = _Placement()
        for path, book in self._books.items():
            notes = [note for note in book.file.read()[0].values() if self._is_ours(book, note)]
            rowids = book.locator.locate(chosen, [note.anchor for note in notes])
            for note in notes:
                rowid = rowids.get(note.anchor)
                if rowid is not None and chosen.row(rowid) is None:
                    rowid = None  # a published site may leave the rollout out
                name = digest(f"{self._name(path)}:{note.name}")
                placement.notes.append(Placed(name, note, rowid, book, self._run_of(book, note)))
                if rowid is not None:
                    other = placement.by_rowid.get(rowid)
                    placement.by_rowid[rowid] = other.merged(note) if other else note
        if chosen.complete:
            self._detached = {placed.id for placed in placement.notes if placed.rowid is None}
        return placement

    def _is_ours(self, book: _Book, note: Note) -> bool:
        """A file in a folder above also holds notes on runs that are not open."""
        about = book.directory / note.anchor.file
        if any(about.is_relative_to(member.root) for member in self._members):
            return True
        return book.directory == self._root and not (note.anchor.file and os.path.exists(about))

    def _run_of(self, book: _Book, note: Note) -> str | None:
        """The innermost run around the note's file. None if runs share that folder."""
        about = book.directory / note.anchor.file
        around = [member for member in self._members if about.is_relative_to(member.root)]
        depth = max((len(member.root.parts) for member in around), default=0)
        names = [member.name for member in around if len(member.root.parts) == depth]
        return names[0] if len(names) == 1 else None

    def _book_for(self, chosen: Selection, rowid: int) -> _Book:
        """That of the innermost folder that holds the rollout."""
        stored = chosen.loader.unit_of(rowid)
        file = self._root / (stored.unit.path if stored else "")
        books = [book for book in self._books.values() if file.is_relative_to(book.directory)]
        return max(books, key=lambda book: len(book.directory.parts))

    def _book(self, path: Path, directory: Path) -> _Book:
        folder = Path(os.path.relpath(directory, self._root)).as_posix()
        return _Book(NotesFile(path), directory, folder, Locator(folder))

    def _name(self, path: Path) -> str:
        is_inside = path.is_relative_to(self._root)
        return path.relative_to(self._root).as_posix() if is_inside else str(path)


_BLANK = Note()


def _own_path(member: Member) -> Path:
    """Beside the manifest, unless notes were taken before there was one."""
    beside, earlier = member.home / own_files.NOTES, member.root / own_files.NOTES
    return earlier if os.path.lexists(earlier) and not os.path.lexists(beside) else beside
