"""The other sources or unread files that one correction could serve, such as each model's file."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace
from itertools import islice
from typing import Any

from ...core.rollout import Rollout
from ...files.tree import Tree
from ...formats.base import Unit
from ...formats.table import read_unit, units_of
from ...manifest import Source, parse_source
from ...runs.run import Run
from .joined_files import joins_in
from .targets import NO_LONGER_READ, Target, reading_of, unread_files, unread_target

_IS_ACCOUNTED_FOR = re.compile("repeats the|equal to|has the same|holds the|more about|settings")
_ITEMS_TRIED = 200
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
        if not _is_accounted_for(str(item.get("reason")))
    ]


def _is_accounted_for(reason: str) -> bool:
    return bool(_IS_ACCOUNTED_FOR.match(reason)) and not reason.endswith(NO_LONGER_READ)


def corrected_alike(
    target: Target, reading: dict[str, Any], others: list[Target]
) -> list[tuple[Target, dict[str, Any]]]:
    """Those of the others that it fits, each with what was changed and the rest its own."""
    before = reading_of(target.entry) if target.place is not None else {}
    # Other records have other fields, so a new split or list brings the whole reading with it.
    is_whole = any(before.get(key) != reading.get(key) for key in ("text_log", "records"))
    old, new = before.get("fields", {}), reading.get("fields", {})
    is_rejoined = before.get("join") != reading.get("join") or old.get("score") != new.get("score")
    if (
        is_rejoined
        and "$joined" in str(new.get("score"))
        and any("file" in join for join in joins_in(reading))
    ):
        return []  # one table of scores is one model's
    found = []
    for other in others:
        own = reading_of(other.entry)
        fields = _changed(own.get("fields", {}), old, new)
        merged = reading if is_whole else _changed(own, before, reading) | {"fields": fields}
        if _fits(other, merged):
            found.append((replace(other, other_texts=target.other_texts), merged))
    return found


def _fits(other: Target, reading: dict[str, Any]) -> bool:
    """Whether a reading makes rollouts of the first file, and finds the score that it names."""
    root, source = other.member.root, parse_source(other.entry_with(reading))
    units = (unit for unit in units_of(Tree(root), source) if isinstance(unit, Unit))
    items = (item for unit in islice(units, 1) for item in read_unit(root, source, unit))
    made = [item for item in islice(items, _ITEMS_TRIED) if isinstance(item, Rollout)]
    is_score_new = source.fields.get("score") not in (
        None,
        other.entry.get("fields", {}).get("score"),
    )
    return any(rollout.score is not None or not is_score_new for rollout in made)


def _changed(own: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    changes = {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}
    return {key: value for key, value in (own | changes).items() if value is not None}
