"""Carry a reading, or a change to one, over to other files where it fits."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ...core.rollout import Rollout
from ...files.tree import Tree
from ...formats.base import RecordFormat, Unit
from ...formats.table import format_of, read_unit, units_of
from ...manifest import parse_source
from .joined_files import joins_in
from .like_targets import is_laid_out_alike
from .originals import original_named_in, originals_of
from .other_texts import counterpart
from .resplitting import after_new_text
from .sampling import Sample
from .targets import (
    GENERAL_FORMATS,
    NO_LONGER_READ,
    Target,
    finding_of,
    reading_of,
    source_targets,
    text_of,
    with_format,
)

_ITEMS_TRIED, _READINGS_TRIED, _READINGS_OFFERED = 200, 12, 3


def readings_that_fit(target: Target) -> list[dict[str, Any]]:
    """For an unread file, how the run's like files are read. First is the one that it repeats.

    `is_trusted` is false for a reading that is in doubt, or whose source the user stopped.
    """
    originals = [original.source.place for original in originals_of(target)]
    read = sorted(
        source_targets(target.member),
        key=lambda other: (other.place not in originals, bool(other.entry.get("doubts"))),
    )
    different: dict[str, Target] = {}
    for other in [*read[: len(originals)], *_dropped(target), *read[len(originals) :]]:
        is_log = "text_log" in other.entry
        if text_of(other.entry) and (not is_log or is_laid_out_alike(target, other, other.entry)):
            different.setdefault(repr(reading_of(other.entry)), other)
    offers = (
        offer | {"is_trusted": other.place in originals or _is_sure(other)}
        for other in islice(different.values(), _READINGS_TRIED)
        if (offer := _offer(target, other))
    )
    return list(islice(offers, _READINGS_OFFERED))


def _is_sure(other: Target) -> bool:
    return other.place is not None and not other.entry.get("doubts")


def _dropped(target: Target) -> Iterator[Target]:
    """The source that a file was skipped for, if that is no longer read."""
    named = original_named_in(target.reason) if target.reason.endswith(NO_LONGER_READ) else None
    for item in target.member.manifest.data.get("ignored") or []:
        if named and isinstance(item, dict) and item.get("path") == named:
            for reading in Target(target.member, item, "").alternatives[:1]:
                yield Target(target.member, reading, str(item["path"]))


def _offer(target: Target, other: Target) -> dict[str, Any] | None:
    """Another file's reading, less the roles that this one has no field for."""
    reading = {k: v for k, v in reading_of(other.entry).items() if k not in ("join", "where")}
    if reading.get("format") not in GENERAL_FORMATS:
        return None
    sample = Sample(target, reading)
    if not sample.has(text_of(reading)):
        return None
    fields = {role: spec for role, spec in reading["fields"].items() if sample.has(spec)}
    where = {path: test for path, test in other.entry.get("where", {}).items() if sample.has(path)}
    label = f"Read it like {other.entry.get('name') or other.file}"
    label += ", which you stopped" if other.place is None else ""
    return reading | {"label": label, "fields": fields, "where": where}


def takes_scores_from_one_file(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """Whether the change joins a table of scores, which is one model's."""
    old, new = (reading.get("fields", {}).get("score") for reading in (before, after))
    is_changed = before.get("join") != after.get("join") or old != new
    return is_changed and "$joined" in str(new) and any("file" in join for join in joins_in(after))


def carried_over(
    other: Target, before: dict[str, Any], after: dict[str, Any]
) -> tuple[dict[str, Any], list[Any]]:
    """Another file's reading after the change, and the fields that its records must have."""
    old, new = before.get("fields", {}), after.get("fields", {})
    if other.place is None:
        return after, []
    is_moved = finding_of(before) != finding_of(after)
    is_same_list = finding_of(other.entry) == finding_of(before) and "text_log" not in after
    # Other records have other fields, so a new split or list brings the whole reading with it.
    if not before or (is_moved and not is_same_list):
        return after, [new[role] for role in other.entry.get("fields", {}) if role in new]
    merged = _merged(other, before, after)
    changed = (role for role in merged["fields"] if role in new and old.get(role) != new[role])
    needed = merged["fields"] if is_moved else changed
    return merged, [merged["fields"][role] for role in needed if merged["fields"][role]]


def _merged(other: Target, before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """Its own reading with the changes. Where it has `reply_b` for `reply_a`, names follow suit."""
    own = reading_of(other.entry)
    old, new, sample = before.get("fields", {}), dict(after.get("fields", {})), Sample(other, own)
    for role, spec in new.items():
        named = counterpart(spec, text_of(before), text_of(own))
        if old.get(role) != spec != named and sample.has(named):
            new[role] = named
    fields = _changed(own.get("fields", {}), old, new)
    if text_of(before) != text_of(after):  # its own text may be under another key
        fields = {k: v for k, v in fields.items() if k in new or v != text_of(own)}
    where = _changed(own.get("where", {}), before.get("where", {}), after.get("where", {}))
    merged = _changed(own, before, after) | {"fields": fields, "where": where}
    merged = after_new_text(merged, text_of(own))
    # A role that went with its former text is filled as in the corrected source.
    lost = [role for role in fields if role not in merged["fields"] and role in new]
    merged["fields"] |= {role: new[role] for role in lost if sample.has(new[role])}
    return with_format(reading_of(merged))


def fits(other: Target, reading: dict[str, Any], needed: list[Any]) -> bool:
    """Whether a reading makes rollouts of the first file, and finds the fields that it must."""
    root, source = other.member.root, parse_source(other.entry_with(reading))
    units = (unit for unit in units_of(Tree(root), source) if isinstance(unit, Unit))
    items = (item for unit in islice(units, 1) for item in read_unit(root, source, unit))
    if not any(isinstance(item, Rollout) for item in islice(items, _ITEMS_TRIED)):
        return False
    if not needed or not isinstance(format_of(source), RecordFormat):
        return True
    return all(map(Sample(other, reading, _ITEMS_TRIED).has, needed))


def _changed(own: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    changes = {key: after.get(key) for key in before | after if before.get(key) != after.get(key)}
    return {key: value for key, value in (own | changes).items() if value is not None}
