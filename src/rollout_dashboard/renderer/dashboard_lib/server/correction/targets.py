"""What can be corrected: a source of the manifest, or a file that it lists as unread."""

from __future__ import annotations

import glob
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ...core import own_files
from ...files.text_log.notebook_output import NOTEBOOK, is_notebook
from ...files.tree import Tree
from ...formats.base import Unit
from ...formats.table import units_of
from ...manifest import Source
from ...runs.members import Member
from ...runs.question import NotFound
from ...runs.run import Run
from ..guards import Refusal

READING_KEYS = ("format", "records", "text_log", "where", "unique", "join", "fields")
GENERAL_FORMATS = (
    "conversation_list",
    "raw_text",
    "turn_text",
    "prompt_completion",
    "preference_pair",
)
NO_LONGER_READ = ", which is no longer read"  # ends a reason that names a dropped source
REPLACED_BY = "replaced in the page by"  # opens the reason of a source whose copy is read instead
READ_AS_BEFORE = "Read it as before"  # labels the reading of a source that was stopped
_MOST_FILES, _MOST_TEXTS = 200, 200
_REMAINING = "*"  # under `ignored`: those in the run's folder that are listed nowhere else
_LOGS = (".log", ".out", ".err", ".txt")
_TABLES = (".json", ".jsonl", ".csv", ".tsv")
_TEXT_FIELDS = ("content_completion", "content", "content_chosen")
# The page shows a config only with its secrets removed, so the panel must not show it whole.
_NEVER_SHOWN = re.compile(
    r"(?i)(^|/)\.|(config|args|h?params|settings|secret|credential|password|metadata)[^/]*$"
    r"|(^|[/_.-])(keys?|token|env)(\.[a-z]+)?$"
    r"|\.(ya?ml|toml|ini|cfg|pem|py|sh|png|jpe?g|gif|pdf|bin|pt|pth|pkl|pickle|np[yz]"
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
    reason: str = ""  # why it is listed there
    files: list[str] = field(default_factory=list)  # all that it matches
    scope: str = ""  # "only" the sampled file is to be read, or only the "others"
    other_texts: list[str] = field(default_factory=list)  # paths that become a source each
    other_fields: dict[str, Any] = field(default_factory=dict)  # for each, roles of its own
    is_second: bool = False  # its files have a source already, which stays

    def as_chosen(self, request: dict[str, Any]) -> Target:
        """With the request's choice of a file, a scope and further models' texts."""
        texts, fields = request.get("other_texts") or [], request.get("other_fields") or {}
        if not isinstance(texts, list) or not all(isinstance(t, str) and t for t in texts):
            raise Refusal(400, "`other_texts` must be a list of fields.")
        if len(texts) > _MOST_TEXTS:
            raise Refusal(400, f"At most {_MOST_TEXTS} other texts can be saved at once.")
        if not isinstance(fields, dict) or not all(isinstance(f, dict) for f in fields.values()):
            raise Refusal(400, "`other_fields` must give an object for each text.")
        is_scoped = request.get("scope") in ("only", "others") and len(self.files) > 1
        return replace(
            self._second() if request.get("is_second") and self.place is not None else self,
            file=request["sample"] if request.get("sample") in self.files else self.file,
            scope=request["scope"] if is_scoped else "",
            other_texts=texts,
            other_fields=fields,
        )

    def _second(self) -> Target:
        """A new source for the same files, as for a log that holds two kinds of sample."""
        kept = {k: v for k, v in self.entry.items() if k in ("name", "file", "glob", "exclude")}
        is_log = "text_log" in self.entry
        start = {"text_log": {}} if is_log else {"records": self.entry.get("records")}
        return replace(self, entry=kept | start, place=None, is_second=True)

    def is_source(self, other: Target) -> bool:
        """Whether both are the same source."""
        return self.member is other.member and self.place is not None and self.place == other.place

    def shares_files_with(self, other: Target) -> bool:
        return self.member is other.member and not set(self.files).isdisjoint(other.files)

    @property
    def is_printed_output(self) -> bool:
        """A notebook's code may hold keys, so only a source written by hand may read its JSON."""
        return is_notebook(self.file) and (self.place is None or "text_log" in self.entry)

    @property
    def files_in_scope(self) -> list[str]:
        """Those that it reads once it is saved."""
        if self.scope == "others":
            return [file for file in self.files if file != self.file]
        return [self.file] if self.scope else self.files

    @property
    def alternatives(self) -> list[dict[str, Any]]:
        listed = self.entry.get("alternatives")
        return (
            [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
        )

    def alternatives_for(self, reading: dict[str, Any]) -> list[dict[str, Any]]:
        """Less those that only vary the roles of a split or list that the reading has left.

        "There is no prompt" would bring that back. An unread file's first stands for its entry.
        """
        offered, is_read = self.alternatives, self.place is not None
        first = self.entry if is_read else next(iter(offered), {})
        if finding_of(reading) == finding_of(first):
            return offered
        split = {key: first[key] for key in ["text_log"] if key in first}
        return [
            one for one in offered if one is first or finding_of(split | one) != finding_of(first)
        ]

    def checked(self, reading: dict[str, Any] | None) -> dict[str, Any]:
        """The reading that was sent, or else the entry's own."""
        if reading is None:
            return self.converting(reading_of(self.entry))
        if not all(isinstance(reading.get(key) or {}, dict) for key in ("fields", "text_log")):
            raise Refusal(400, "`fields` and `text_log` must be objects.")
        return self.converting(reading_of(reading))

    def converting(self, reading: dict[str, Any]) -> dict[str, Any]:
        """The reading as this file allows it."""
        if not self.is_printed_output:
            return reading
        split = (reading.get("text_log") or {}) | {"convert": NOTEBOOK}
        return {key: v for key, v in reading.items() if key != "records"} | {"text_log": split}

    def entry_with(self, reading: dict[str, Any]) -> dict[str, Any]:
        """The entry once the user has chosen, without the detector's guesses about the old one."""
        outdated = {*READING_KEYS, "confidence", "doubts", "n_rollouts"}
        if "confidence" in self.entry:  # otherwise the notes may be the user's
            outdated.add("notes")
        entry = {key: value for key, value in self.entry.items() if key not in outdated}
        if self.alternatives:
            entry["alternatives"] = self.alternatives_for(reading)
        if self.scope == "only":
            entry = {key: value for key, value in entry.items() if key not in ("glob", "exclude")}
            entry |= _one_file(self.file)
            entry |= {"name": self.file} if self.place is None else {}
        elif self.scope == "others":
            entry = without_files(entry, [self.file], self.files)
        return entry | reading


def without_files(entry: dict[str, Any], dropped: list[str], files: list[str]) -> dict[str, Any]:
    """A source's entry, less some of its `files`."""
    earlier = entry.get("exclude") or []
    earlier = earlier if isinstance(earlier, list) else [earlier]
    entry = entry | {"exclude": [*earlier, *map(glob.escape, dropped)]}
    if entry.get("file") in dropped:
        entry["file"] = next(file for file in files if file not in dropped)
    return entry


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


def with_format(reading: dict[str, Any]) -> dict[str, Any]:
    """The format follows from the fields that are given. Without the model's text there is none."""
    fields, old = reading.get("fields") or {}, reading.get("format")
    if old not in (None, *GENERAL_FORMATS):
        return reading
    rest = {key: value for key, value in reading.items() if key != "format"}
    if fields.get("content_chosen") and fields.get("content_rejected"):
        return {"format": "preference_pair"} | rest
    if fields.get("content_completion"):
        return {"format": "prompt_completion"} | rest
    if fields.get("content"):
        return {"format": old if old and old != "preference_pair" else "conversation_list"} | rest
    return rest


def text_of(reading: dict[str, Any]) -> Any:
    """The entry of `fields` that gives the model's text, or None."""
    fields = reading.get("fields") or {}
    return next((fields[name] for name in _TEXT_FIELDS if fields.get(name)), None)


def finding_of(reading: dict[str, Any]) -> tuple[Any, Any]:
    """How its records are found: the list of a document, and the split of a log."""
    return reading.get("records") or None, reading.get("text_log")


def filters_of(reading: dict[str, Any]) -> dict[str, Any]:
    """Its `where`, less what only leaves out empty values."""
    tests = (reading.get("where") or {}).items()
    return {path: test for path, test in tests if test not in ({"not": None}, {"not": ""})}


def texts_read(source: Source) -> str:
    """Equal for two sources that would show the same texts twice."""
    how = *finding_of(source.entry), filters_of(source.entry), text_of(source.entry)
    return json.dumps([source.patterns, source.exclude, *how], sort_keys=True)


def source_targets(member: Member) -> Iterator[Target]:
    """Each of a run's sources that has a file, sampled at its first."""
    tree = Tree(member.root)
    for place, source in enumerate(member.manifest.sources):
        if files := list(tree.glob(source.patterns, source.exclude)):
            yield Target(member, source.entry, files[0], place, files=files)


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
    # A table with little text, or a log whose samples were not found, may be read for its metrics.
    more = run.manifest.data.get("more_metrics") or []
    charted = [run.manifest.section("metrics").get("file"), *more]
    listed += [{"path": path} for path in charted if str(path).endswith((*_TABLES, *_LOGS))]
    hopeful = sorted(listed, key=lambda item: not item.get("alternatives"))
    return {
        path: item
        for item in hopeful[:_MOST_FILES]
        if isinstance(path := item.get("path"), str)
        if may_be_shown(path) or (_was_a_source(item) and _is_the_runs(path))
    }


def _was_a_source(item: dict[str, Any]) -> bool:
    """Then it has been shown already, whatever its name suggests."""
    offers = item.get("alternatives")
    first = offers[0] if isinstance(offers, list) and offers else None
    return isinstance(first, dict) and first.get("label") == READ_AS_BEFORE


def files_listed_as(member: Member, path: str) -> list[str]:
    """The files that a path or pattern under `ignored` stands for, and that may be shown."""
    if (member.root / path).is_file():
        return [path]
    return list(filter(may_be_shown, Tree(member.root).glob([path], [])))


def unread_in(run: Run, member: Member) -> list[str]:
    """One run's unread paths and patterns, from its own folder."""
    return [_inside(member, path) for path in unread_files(run) if run.member_of(path) is member]


def may_be_shown(path: str) -> bool:
    """Whether a file could be data, and not settings, code or one of ours."""
    return _is_the_runs(path) and not _NEVER_SHOWN.search(path)


def _is_the_runs(path: str) -> bool:
    name = path.rpartition("/")[2]
    is_ours = name == own_files.MANIFEST or own_files.is_own(name)
    is_inside = not re.match(r"[/\\]|[A-Za-z]:", path) and ".." not in re.split(r"[/\\]", path)
    return bool(name) and is_inside and not is_ours


def unread_target(run: Run, path: str, taken: set[str] | None = None) -> Target:
    """A path or pattern that is listed as unread, less the files that are `taken`, or else read."""
    if (item := unread_files(run).get(path)) is None:
        raise NotFound(f"{path[:200]!r} is not among the unread files that may hold rollouts.")
    member = run.member_of(path)
    own = _inside(member, path)
    is_file = (member.root / own).is_file()
    files = files_listed_as(member, own)
    if taken is None:
        taken = set() if is_file else files_read(member)
    read = taken.intersection(files)
    if not is_notebook(own):
        read.update(filter(is_notebook, files))
    if own == _REMAINING:
        apart = (listed for listed in unread_in(run, member) if listed != own)
        read.update(file for listed in apart for file in files_listed_as(member, listed))
    if not (files := [file for file in files if file not in read]):
        raise NotFound(f"{path} is no longer there.")
    entry: dict[str, Any] = {"name": own, "file": files[0]}
    if read:
        entry["exclude"] = sorted(map(glob.escape, read))
    if not is_file or glob.has_magic(own):
        entry["glob"] = glob.escape(own) if is_file else own
    if own == _REMAINING:
        entry = _remaining_files(entry, files)
    if isinstance(item.get("alternatives"), list):
        entry["alternatives"] = item["alternatives"]
    return Target(
        member, entry, files[0], listed_as=own, reason=str(item.get("reason")), files=files
    )


def _remaining_files(entry: dict[str, Any], files: list[str]) -> dict[str, Any]:
    """They are named if they are few, since `*` also matches code and backups of `run.json`."""
    named = {"name": "remaining files", "file": files[0]}
    if len(files) <= _MOST_FILES:
        return named | {"glob": list(map(glob.escape, files))}
    return entry | named | {"exclude": [*entry.get("exclude", []), f"{own_files.MANIFEST}*"]}


def files_read(member: Member) -> set[str]:
    """Those of all the run's sources."""
    return {file for target in source_targets(member) for file in target.files}


def _inside(member: Member, path: str) -> str:
    return path if member.folder == "." else path.removeprefix(member.folder + "/")
