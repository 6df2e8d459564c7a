"""What can be corrected: a source of the manifest, or a file that it lists as unread."""

from __future__ import annotations

import glob
import itertools
import re
from dataclasses import dataclass, field, replace
from typing import Any

from ...core import own_files
from ...files.tree import Tree
from ...formats.base import Unit
from ...formats.table import units_of
from ...runs.members import Member
from ...runs.question import NotFound
from ...runs.run import Run
from ..guards import Refusal

READING_KEYS = ("format", "records", "text_log", "where", "unique", "join", "fields")
NO_LONGER_READ = ", which is no longer read"  # ends a reason that names a dropped source
_MOST_FILES, _MOST_TEXTS = 200, 8
_TABLES = (".json", ".jsonl", ".csv", ".tsv")
_OF_ONE_TEXT = ("score", "rewards", "advantage", "content_reasoning")
# The page shows a config only with its secrets removed, so the panel must not show it whole.
_NEVER_SHOWN = re.compile(
    r"(?i)(^|/)\.|(config|args|h?params|settings|secret|credential|password|metadata)[^/]*$"
    r"|(^|[/_.-])(keys?|token|env)(\.[a-z]+)?$"
    r"|\.(ya?ml|toml|ini|cfg|pem|py|sh|ipynb|png|jpe?g|gif|svg|pdf|bin|pt|pth|pkl|pickle|np[yz]"
    r"|safetensors|ckpt|wandb|bak\d*)$|tfevents|(^|/)wandb/"
)


@dataclass
class Target:
    """One entry of a run's manifest, present or to be added."""

    member: Member
    entry: dict[str, Any]
    file: str  # the one that is sampled, relative to the member's folder
    place: int | None = None  # among the member's sources
    listed_as: str | None = None  # its path or pattern under `ignored`
    files: list[str] = field(default_factory=list)  # all that it matches
    scope: str = ""  # "only" the sampled file is to be read, or only the "others"
    other_texts: list[str] = field(default_factory=list)  # paths that become a source each

    def as_chosen(self, request: dict[str, Any]) -> Target:
        """With the request's choice of a file, a scope and further models' texts."""
        texts = request.get("other_texts") or []
        if not isinstance(texts, list) or not all(isinstance(t, str) and t for t in texts):
            raise Refusal(400, "`other_texts` must be a list of fields.")
        is_scoped = request.get("scope") in ("only", "others") and len(self.files) > 1
        return replace(
            self,
            file=request["sample"] if request.get("sample") in self.files else self.file,
            scope=request["scope"] if is_scoped else "",
            other_texts=texts[:_MOST_TEXTS],
        )

    @property
    def alternatives(self) -> list[dict[str, Any]]:
        listed = self.entry.get("alternatives")
        return (
            [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
        )

    def checked(self, reading: dict[str, Any] | None) -> dict[str, Any]:
        """The reading that was sent, or else the entry's own."""
        if reading is None:
            return reading_of(self.entry)
        if not all(isinstance(reading.get(key) or {}, dict) for key in ("fields", "text_log")):
            raise Refusal(400, "`fields` and `text_log` must be objects.")
        return reading_of(reading)

    def entry_with(self, reading: dict[str, Any]) -> dict[str, Any]:
        """The entry once the user has chosen, without the detector's guesses about the old one."""
        outdated = {*READING_KEYS, "confidence", "doubts", "n_rollouts"}
        if "confidence" in self.entry:  # otherwise the notes may be the user's
            outdated.add("notes")
        entry = {key: value for key, value in self.entry.items() if key not in outdated}
        if self.scope == "only":
            entry = {key: value for key, value in entry.items() if key not in ("glob", "exclude")}
            entry |= _one_file(self.file)
            entry |= {"name": self.file} if self.place is None else {}
        elif self.scope == "others":
            earlier = entry.get("exclude") or []
            earlier = earlier if isinstance(earlier, list) else [earlier]
            entry["exclude"] = [*earlier, glob.escape(self.file)]
            if entry.get("file") == self.file:
                entry["file"] = next(file for file in self.files if file != self.file)
        return entry | reading

    def other_entries(self, reading: dict[str, Any]) -> list[dict[str, Any]]:
        """A source for each further text. A score belongs to one text, so it is not shared."""
        entry = {k: v for k, v in self.entry_with(reading).items() if k != "alternatives"}
        fields = reading.get("fields") or {}
        shared = {name: spec for name, spec in fields.items() if name not in _OF_ONE_TEXT}
        role = "content" if "content" in fields else "content_completion"
        name = entry.get("name") or self.file
        return [
            entry | {"name": f"{name}/{path}", "fields": shared | {role: path}}
            for path in self.other_texts
        ]


def _one_file(path: str) -> dict[str, str]:
    """The keys of a source that reads just this file."""
    return {"file": path} | ({"glob": glob.escape(path)} if glob.has_magic(path) else {})


def reading_of(entry: dict[str, Any]) -> dict[str, Any]:
    """An entry's keys that say how it is read. An empty `text_log` still says "as a log"."""
    return {
        key: entry[key]
        for key in READING_KEYS
        if entry.get(key) or (key == "text_log" and entry.get(key) == {})
    }


def find_target(run: Run, name: str, file: str) -> Target:
    """The source of this name, sampled at `file` if that is one of its own; or an unread file."""
    if not name:
        return unread_target(run, file)
    names = iter(source.name for source in run.manifest.sources)
    for member in run.members:
        for place, source in enumerate(member.manifest.sources):
            if next(names, None) == name:
                units = itertools.islice(units_of(Tree(member.root), source), 100_000)
                paths = [unit.path for unit in units if isinstance(unit, Unit)]
                if not paths:
                    raise NotFound(f"No file matches {', '.join(source.patterns)} yet.")
                own = _inside(member, file)
                sampled = own if own in paths else paths[0]
                return Target(member, source.entry, sampled, place, files=paths)
    raise NotFound(f"No source is named {name[:80]!r}.")


def unread_files(run: Run) -> dict[str, dict[str, Any]]:
    """The paths and patterns that may yet hold rollouts, each with its entry under `ignored`."""
    listed = [item for item in run.manifest.data.get("ignored") or [] if isinstance(item, dict)]
    listed += [{"path": path} for path in run.uncovered]
    # A table of results with little text may have been taken for metrics.
    more = run.manifest.data.get("more_metrics") or []
    charted = [run.manifest.section("metrics").get("file"), *more]
    listed += [{"path": path} for path in charted if str(path).endswith(_TABLES)]
    hopeful = sorted(listed, key=lambda item: not item.get("alternatives"))
    return {
        path: item
        for item in hopeful[:_MOST_FILES]
        if isinstance(path := item.get("path"), str) and _may_be_shown(path)
    }


def files_listed_as(member: Member, path: str) -> list[str]:
    """The files that a path or pattern under `ignored` stands for, and that may be shown."""
    if (member.root / path).is_file():
        return [path]
    return list(filter(_may_be_shown, Tree(member.root).glob([path], [])))


def unread_in(run: Run, member: Member) -> list[str]:
    """One run's unread paths and patterns, from its own folder."""
    return [_inside(member, path) for path in unread_files(run) if run.member_of(path) is member]


def _may_be_shown(path: str) -> bool:
    name = path.rpartition("/")[2]
    is_ours = name == own_files.MANIFEST or own_files.is_own(name)
    is_inside = not re.match(r"[/\\]|[A-Za-z]:", path) and ".." not in re.split(r"[/\\]", path)
    return bool(name) and is_inside and not is_ours and not _NEVER_SHOWN.search(path)


def unread_target(run: Run, path: str) -> Target:
    """A path or pattern that is listed as unread, less the files that a source reads."""
    if (item := unread_files(run).get(path)) is None:
        raise NotFound(f"{path[:200]!r} is not among the unread files that may hold rollouts.")
    member = run.member_of(path)
    own = _inside(member, path)
    is_file = (member.root / own).is_file()
    files = files_listed_as(member, own)
    read = [] if is_file else _files_read(member).intersection(files)
    if not (files := [file for file in files if file not in read]):
        raise NotFound(f"{path} is no longer there.")
    entry: dict[str, Any] = {"name": own, "file": files[0]}
    if read:
        entry["exclude"] = sorted(map(glob.escape, read))
    if not is_file or glob.has_magic(own):
        entry["glob"] = glob.escape(own) if is_file else own
    if isinstance(item.get("alternatives"), list):
        entry["alternatives"] = item["alternatives"]
    return Target(member, entry, files[0], listed_as=own, files=files)


def _files_read(member: Member) -> set[str]:
    tree = Tree(member.root)
    return {file for s in member.manifest.sources for file in tree.glob(s.patterns, s.exclude)}


def _inside(member: Member, path: str) -> str:
    return path if member.folder == "." else path.removeprefix(member.folder + "/")
