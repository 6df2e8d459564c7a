"""The other sources or unread files that one correction could serve, such as each model's file."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace
from typing import Any

from ...manifest import Source
from ...runs.run import Run
from .targets import Target, reading_of, unread_files, unread_target

_IS_ACCOUNTED_FOR = re.compile("repeats the|equal to|has the same|holds the")
_TEXT_FIELDS = ("content", "content_completion", "content_chosen")


def like_targets(run: Run, target: Target) -> list[Target]:
    """Sources with the model's text in the same field; or unread files of its kind and folder."""
    if target.place is None:
        return _like_files(run, target)
    own = target.member.manifest.sources[target.place]
    return [
        Target(target.member, source.entry, source.patterns[0], place)
        for place, source in enumerate(target.member.manifest.sources)
        if _kind(source) == _kind(own) and source.patterns != own.patterns
    ]


def _kind(source: Source) -> tuple[Any, ...]:
    texts = [source.fields.get(name) for name in _TEXT_FIELDS]
    return (
        source.records,
        "text_log" in source.entry,
        [text for text in texts if text] or source.format,
    )


def _like_files(run: Run, target: Target) -> list[Target]:
    def kind(path: str) -> tuple[str, str]:
        return posixpath.dirname(path), posixpath.splitext(path)[1]

    member, listed = target.member, unread_files(run)
    own = posixpath.normpath(posixpath.join(member.folder, target.listed_as or ""))
    return [
        unread_target(run, path)
        for path, item in listed.items()
        if path != own and kind(path) == kind(own) and (run.root / path).is_file()
        if not _IS_ACCOUNTED_FOR.match(str(item.get("reason")))
    ]


def corrected_alike(
    target: Target, reading: dict[str, Any], others: list[Target]
) -> list[tuple[Target, dict[str, Any]]]:
    """Each of the others with what was changed in the target's reading, and the rest its own."""
    before = reading_of(target.entry) if target.place is not None else {}
    # Other records have other fields, so a new split or list brings the whole reading with it.
    is_whole = any(before.get(key) != reading.get(key) for key in ("text_log", "records"))
    found = []
    for other in others:
        own = reading_of(other.entry)
        fields = _changed(
            own.get("fields", {}), before.get("fields", {}), reading.get("fields", {})
        )
        merged = reading if is_whole else _changed(own, before, reading) | {"fields": fields}
        found.append((replace(other, other_texts=target.other_texts), merged))
    return found


def _changed(own: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    changes = {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}
    return {key: value for key, value in (own | changes).items() if value is not None}
