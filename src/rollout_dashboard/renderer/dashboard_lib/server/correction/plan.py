"""What saving a correction does to the other sources, so that no text is lost or read twice."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from .other_texts import other_entries
from .overlaps import Texts
from .shared_readings import carried_over, fits, takes_scores_from_one_file
from .targets import Target, filters_of, reading_of, source_targets, text_of


@dataclass
class Plan:
    corrections: list[tuple[Target, dict[str, Any]]]  # the target's is first
    unchanged: list[Target] = field(default_factory=list)  # were chosen, but cannot follow
    included: list[Target] = field(default_factory=list)  # a correction reads all their texts
    overlapping: list[Target] = field(default_factory=list)  # it reads some of their texts


def plan_for(
    target: Target, reading: dict[str, Any], others: list[Target], *, reads_files: bool
) -> Plan:
    """The target's correction, and that of each of the `others` that can follow it.

    Without `reads_files`, each is assumed to have the fields that it needs.
    """
    before = reading_of(target.entry) if target.place is not None else {}
    members = {one.member.name: one.member for one in (target, *others)}
    sources = [source for member in members.values() for source in source_targets(member)]
    changes, unchanged = [_Correction(target, reading)], []
    # Of several sources of one file, the one that is read as the target was has the first claim.
    for other in sorted(others, key=lambda one: _selection(one.entry) != _selection(before)):
        merged, needed = carried_over(other, before, reading)
        further = replace(other, other_texts=target.other_texts, other_fields=target.other_fields)
        if (
            takes_scores_from_one_file(before, reading)
            or _loses_its_texts(other, merged, before, reading, sources)
            or (reads_files and not fits(other, merged, [*needed, *target.other_texts]))
            or _repeats_texts(change := _Correction(further, merged), changes, sources)
        ):
            unchanged.append(other)
        else:
            changes.append(change)
    plan = Plan([(change.target, change.reading) for change in changes])
    for source in _left_alone(sources, changes):
        if any(change.includes(source) for change in changes):
            plan.included.append(source)
        elif any(change.reaches_into(source) for change in changes):
            plan.overlapping.append(source)
    plan.unchanged = [one for one in unchanged if not any(map(one.is_source, plan.included))]
    return plan


class _Correction:
    """A target's new reading, with the texts that it and its further sources read."""

    def __init__(self, target: Target, reading: dict[str, Any]) -> None:
        self.target, self.reading = target, reading
        files = target.files_in_scope
        self._before = None if target.place is None else Texts.of(target.entry, target.files)
        self.texts = Texts.of(reading, files)
        further = other_entries(target, reading) if "format" in reading else []
        self._further = [Texts.of(entry, files) for entry in further]

    def reaches_into(self, source: Target) -> bool:
        """Whether it begins to read texts of this source."""
        if not source.shares_files_with(self.target):
            return False
        if (theirs := Texts.of(source.entry, source.files)) in self._further:
            return False  # a further text that has a source takes that one's place anyway
        is_known = self._before is not None and self._before.overlaps(theirs)
        return not is_known and any(own.overlaps(theirs) for own in (self.texts, *self._further))

    def includes(self, source: Target) -> bool:
        """Whether it can stand in for the source, with every text and every role."""
        return (
            not self.target.is_second
            and self.reaches_into(source)
            and self.texts.includes(Texts.of(source.entry, source.files))
            and _roles(source.entry) <= _roles(self.reading)
        )


def _roles(reading: dict[str, Any]) -> set[str]:
    given = (role for role, spec in (reading.get("fields") or {}).items() if spec)
    return set(given) - {"content", "content_completion"}


def _left_alone(sources: list[Target], changes: list[_Correction]) -> list[Target]:
    return [one for one in sources if not any(one.is_source(c.target) for c in changes)]


def _repeats_texts(change: _Correction, earlier: list[_Correction], sources: list[Target]) -> bool:
    """Whether it would share texts with another correction, or with a source that must stay."""
    own = change.target
    near = [one for one in sources if one.shares_files_with(own)]
    staying = _left_alone(near, [*earlier, change])
    return any(change.reaches_into(one) and not change.includes(one) for one in staying) or any(
        other.target.shares_files_with(own)
        and other.texts.overlaps(change.texts)
        and not _overlapped(other.target, own)
        for other in earlier
    )


def _overlapped(one: Target, other: Target) -> bool:
    """Whether both are sources that share texts already."""
    are_read = None not in (one.place, other.place)
    return are_read and Texts.of(one.entry, one.files).overlaps(Texts.of(other.entry, other.files))


def _loses_its_texts(
    other: Target,
    merged: dict[str, Any],
    before: dict[str, Any],
    after: dict[str, Any],
    sources: list[Target],
) -> bool:
    """Whether the change overwrites a list of its own, or what parts it from its file's others.

    A file's only source may take another split or text, since its own was probably a wrong guess.
    """
    own = other.entry
    if other.place is None or Texts.of(merged, other.files).includes(Texts.of(own, other.files)):
        return False
    mine, next_mine, old, new = map(_selection, (own, merged, before, after))
    overwritten = [
        key for key in mine if old.get(key) != mine[key] != next_mine.get(key) == new.get(key)
    ]
    shares_files = any(one.shares_files_with(other) and not one.is_source(other) for one in sources)
    return "records" in overwritten or (shares_files and bool(overwritten))


def _selection(reading: dict[str, Any]) -> dict[str, Any]:
    """All that decides which texts of a file a reading takes."""
    filters = {f"where {path}": test for path, test in filters_of(reading).items()}
    finding = {key: reading.get(key) for key in ("records", "text_log")}
    return finding | filters | {"text": text_of(reading)}
