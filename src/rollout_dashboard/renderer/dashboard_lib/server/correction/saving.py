"""Write a corrected source to `run.json`, and keep all else that the file says."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...core import own_files
from ...core.output import to_json
from ...files.streams import read_text
from ...manifest import parse_manifest, parse_source
from ...runs.manifest_file import CHECKSUM, CORRECTED, checksum, is_edited, is_manifest, manifest_in
from ...runs.members import Member
from ...runs.run import Run
from ..guards import Refusal
from .originals import Original, original_named_in
from .other_texts import other_entries
from .targets import (
    NO_LONGER_READ,
    READ_AS_BEFORE,
    REPLACED_BY,
    Target,
    reading_of,
    texts_read,
    without_files,
)

_LOCK = threading.Lock()
_LEFT_OUT = "left out in the page"
_MOST_LISTED = 50


def obstacle(run: Run, member: Member) -> str | None:
    """Why the page may not save this run's manifest, if it may not."""
    if run.is_one_file(member):
        return "Only one file is open, and run.json describes a folder. Serve its folder to save."
    above = manifest_in(run.root) if member.folder != "." else None
    if above and is_edited(above):
        return (
            f"{above} describes several runs and was edited by hand, so the page leaves it alone."
        )
    path = _manifest_path(member)
    if path.is_symlink():
        return f"{path} is a link, so the page will not write there."
    if is_hand_edited(member) and _as_written(path) != to_json(member.manifest.data):
        return f"{path} was edited by hand and is not what this page shows, so it is left alone."
    return None


def is_hand_edited(member: Member) -> bool:
    """Whether saving would change a file that somebody wrote or edited."""
    path = _manifest_path(member)
    return os.path.lexists(path) and not _is_ours(path)


class _Change(NamedTuple):
    target: Target
    entries: list[dict[str, Any]]  # what takes its place among the sources
    unread: list[dict[str, Any]]  # what is added under `ignored`


def save(
    run: Run,
    corrections: list[tuple[Target, dict[str, Any]]],
    stopped: list[Original],
    replaced: list[Target],
) -> dict[str, Any]:
    """Each target with its reading, which includes the texts of the `replaced` sources.

    Raises Refusal, or ManifestError for an invalid source.
    """
    changes = [change for pair in corrections for change in _saved(*pair)]
    changes += [_Change(source, [], []) for source in replaced]
    return _replace(run, changes + [_without(original, stopped) for original in stopped])


def _without(original: Original, stopped: list[Original]) -> _Change:
    """A source keeps those of its files that the copy does not repeat."""
    source = original.source
    if original.files == source.files:
        return _Change(source, [], _offers(source, [one.source for one in stopped]))
    unread = [{"path": file, "reason": _LEFT_OUT} for file in original.files[:_MOST_LISTED]]
    return _Change(source, [without_files(source.entry, original.files, source.files)], unread)


def _saved(target: Target, reading: dict[str, Any]) -> list[_Change]:
    entries, renewed = [target.entry_with(reading)], []
    sources = list(enumerate(target.member.manifest.sources))
    places = {texts_read(source): place for place, source in sources if place != target.place}
    if target.is_second and texts_read(parse_source(entries[0])) in places:
        raise Refusal(409, "Another source reads these texts. Choose another text, list or split.")
    for entry in other_entries(target, reading):
        # A text that has a source already keeps that one's place and name, and so its keys.
        if (place := places.get(texts_read(parse_source(entry)))) is None:
            entries.append(entry)
        else:
            named = entry | {"name": sources[place][1].name}
            renewed.append(_Change(replace(target, place=place), [named], []))
    left_out = {"only": [f for f in target.files if f != target.file], "others": [target.file]}
    unread = [{"path": f, "reason": _LEFT_OUT} for f in left_out.get(target.scope, [])]
    if len(unread) > _MOST_LISTED:
        unread = [{"path": pattern, "reason": _LEFT_OUT} for pattern in _patterns(target)]
    return [_Change(target, entries, [] if target.is_second else unread), *renewed]


def remove(run: Run, targets: list[Target]) -> dict[str, Any]:
    """List sources' files as unread, with their readings on offer, so that they can be put back."""
    if any(target.place is None for target in targets):
        raise Refusal(400, "This file is not read.")
    return _replace(run, [_Change(target, [], _offers(target, targets)) for target in targets])


def _offers(target: Target, dropped: list[Target]) -> list[dict[str, Any]]:
    places = {one.place for one in dropped if one.member is target.member}
    others = [s for n, s in enumerate(target.member.manifest.sources) if n not in places]
    offer = {"alternatives": [{"label": READ_AS_BEFORE, **reading_of(target.entry)}]}
    return [
        {"path": pattern, "reason": _LEFT_OUT, **offer}
        for pattern in _patterns(target)
        if not any(pattern in other.patterns for other in others)
    ]


def _patterns(target: Target) -> list[str]:
    given = target.entry.get("glob") or target.entry["file"]
    return given if isinstance(given, list) else [given]


def _replace(run: Run, changes: list[_Change]) -> dict[str, Any]:
    """Change these sources, and no other source or key. The answer names the first."""
    by_run: dict[str, list[_Change]] = {}
    for change in changes:
        by_run.setdefault(change.target.member.name, []).append(change)
    with _LOCK:
        # Every run is checked before any is written.
        manifests = [
            (own[0].target.member, *_changed_manifest(run, own)) for own in by_run.values()
        ]
        try:
            backups = [_store(member, data) for member, data, _ in manifests]
        finally:
            run.refresh()
    member, _, name = manifests[0]
    prefix = f"{member.name}: " if run.members[1:] else ""
    return {
        "path": str(_manifest_path(member)),
        "source": name and prefix + name,
        "backup": next(filter(None, backups), None),
    }


def _changed_manifest(run: Run, changes: list[_Change]) -> tuple[dict[str, Any], str | None]:
    """One run's manifest after its changes, and the name of the first one's source."""
    member = changes[0].target.member
    if reason := obstacle(run, member):
        raise Refusal(409, reason)
    data = {k: v for k, v in member.manifest.data.items() if k not in (CHECKSUM, CORRECTED)}
    sources, place = _with_changes(data["rollout_sources"], changes)
    unread = {item["path"]: item for change in changes for item in change.unread}
    ignored = _with_replacements([*_still_unread(run, changes), *unread.values()], changes)
    ignored = _with_current_reasons(ignored)
    data |= {"rollout_sources": sources, "ignored": ignored}
    if _manifest_path(member).parent == member.root / own_files.FALLBACK_DIRECTORY:
        data["root"] = ".."
    data = json.loads(to_json(data))
    names = [source.name for source in parse_manifest(data).sources]
    return data, names[place] if changes[0].entries else None


def _store(member: Member, data: dict[str, Any]) -> str | None:
    """Write a run's manifest. Returns the name of its backup, if it needed one."""
    path = _manifest_path(member)
    try:
        backup = _back_up(path) if is_hand_edited(member) else None
        _write(path, to_json(data | {CORRECTED: checksum(data)}, indent=2) + "\n")
    except OSError as error:
        advice = "Make it writable, or use a copy made by `rollout-dash detect --out`."
        raise Refusal(507, f"{path}: {error.strerror}. {advice}") from None
    return backup


def _with_changes(sources: list[Any], changes: list[_Change]) -> tuple[list[Any], int]:
    """The new list of sources, and the place in it of the first change's."""
    slots = [[entry] for entry in sources]
    places = []
    for target, entries, _ in changes:
        places.append(len(slots) if target.place is None else target.place)
        slots[places[-1] : places[-1] + 1] = [entries]
    return [entry for slot in slots for entry in slot], sum(map(len, slots[: places[0]]))


def _still_unread(run: Run, changes: list[_Change]) -> list[Any]:
    target = changes[0].target
    ignored = target.member.manifest.data.get("ignored")
    if ignored is None:  # a folder's manifest lists these for all its runs
        prefix = f"{target.member.folder}/"
        listed = (item for item in run.manifest.data.get("ignored") or [] if isinstance(item, dict))
        ignored = [
            {"path": item["path"].removeprefix(prefix), "reason": item.get("reason", "")}
            for item in listed
            if str(item.get("path")).startswith(prefix)
        ]
    added = [own for own, _, _ in changes if own.place is None]
    read = [own.listed_as for own in added]
    read += [path for own in added if not own.scope for path in own.files]
    return [i for i in ignored if not isinstance(i, dict) or i.get("path") not in read]


def _with_replacements(ignored: list[Any], changes: list[_Change]) -> list[Any]:
    """A stopped original names the copy that is now read, so that putting it back warns too."""
    copies = {original_named_in(own.reason): own.listed_as for own, _, _ in changes if own.reason}

    def current(item: Any) -> Any:
        is_stopped = isinstance(item, dict) and _is_left_out(item)
        copy = copies.get(str(item.get("path"))) if is_stopped else None
        return item | {"reason": f"{REPLACED_BY} {copy}"} if copy else item

    return [current(item) for item in ignored]


def _is_left_out(item: dict[str, Any]) -> bool:
    return str(item.get("reason")).startswith((_LEFT_OUT, REPLACED_BY))


def _with_current_reasons(ignored: list[Any]) -> list[Any]:
    """A file that was skipped for another must not seem covered once that one is left out."""
    listed = [item for item in ignored if isinstance(item, dict)]
    left_out = tuple(f" {item.get('path')}" for item in listed if _is_left_out(item))

    def current(item: Any) -> Any:
        if not isinstance(item, dict) or not isinstance(item.get("reason"), str):
            return item
        reason = item["reason"].removesuffix(NO_LONGER_READ)
        return item | {"reason": reason + NO_LONGER_READ if reason.endswith(left_out) else reason}

    return [current(item) for item in ignored]


def _as_written(path: Path) -> str | None:
    try:
        return to_json(json.loads(read_text(path)))
    except (OSError, ValueError):
        return None


def _back_up(path: Path) -> str:
    """Keep the file byte for byte under a name that is free, and return that name."""
    backups = (path.with_name(f"{path.name}.bak{n or ''}") for n in itertools.count())
    backup = next(name for name in backups if not os.path.lexists(name))
    with backup.open("xb") as file:
        file.write(path.read_bytes())
    return backup.name


def _manifest_path(member: Member) -> Path:
    """Where the run's manifest is. Beside another tool's `run.json`, ours goes in a folder."""
    beside = member.home / own_files.MANIFEST
    if member.folder == "." and is_manifest(beside):
        return beside
    plain = member.root / own_files.MANIFEST
    aside = member.root / own_files.FALLBACK_DIRECTORY / own_files.MANIFEST
    return manifest_in(member.root) or (aside if os.path.lexists(plain) else plain)


def _is_ours(path: Path) -> bool:
    """Whether it is as `detect` or this panel left it."""
    if path.is_symlink() or not is_manifest(path):
        return False
    try:
        data = json.loads(read_text(path))
        return not is_edited(path) or bool(data.pop(CORRECTED, None) == checksum(data))
    except (ValueError, AttributeError):
        return False


def _write(path: Path, text: str) -> None:
    if path.parent.name == own_files.FALLBACK_DIRECTORY and path.parent.is_symlink():
        raise Refusal(409, f"{path.parent} is a link, so the page will not write there.")
    path.parent.mkdir(exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with partial.open("xb") as file:
            file.write(text.encode("utf-8", "backslashreplace"))
        os.replace(partial, path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
