"""An episode that is stored twice counts once: find the files that only repeat others."""

from __future__ import annotations

import posixpath
import re

from .examine import Verdict
from .families import split_extension, without_slots


def drop_copies(verdicts: list[Verdict]) -> None:
    """Take the readings away from files that only repeat others."""
    for framework in {v.framework.name: v.framework for v in verdicts if v.framework}.values():
        for pattern, reason in framework.companions.items():
            companions = [v for v in verdicts if re.search(pattern, v.family.files[0])]
            if any(v.framework is framework and v not in companions for v in verdicts):
                for verdict in companions:
                    verdict.readings, verdict.reason, verdict.is_copy = [], reason, True
    by_opening: dict[str, list[Verdict]] = {}
    for verdict in verdicts:
        if verdict.readings and len(opening := repr(verdict.readings[0].outputs)) > 100:
            by_opening.setdefault(opening, []).append(verdict)
    for alike in by_opening.values():
        fullest, *others = sorted(
            alike, key=lambda v: (-len(v.sample.keys), v.family.extension == ".csv")
        )
        for other in others:
            if _is_copy(other, fullest):
                other.readings, other.is_copy = [], True
                other.reason = f"repeats the rollouts of {fullest.family.shown}"
    _drop_rendered_views(verdicts)


def _is_copy(copy: Verdict, original: Verdict) -> bool:
    """Both open with the same outputs. Two runs may too, so their names must be related."""
    first, second = (posixpath.dirname(v.family.template) for v in (copy, original))
    stems = sorted((without_slots(v.family.stem) for v in (copy, original)), key=len)
    is_related = stems[0] in stems[1] or copy.sample.keys < original.sample.keys
    is_fuller = original.rollouts >= 0.9 * copy.rollouts
    return first == second and is_related and is_fuller


def _drop_rendered_views(verdicts: list[Verdict]) -> None:
    structured = {
        split_extension(v.family.template)[0].removesuffix("_logtree"): v.family
        for v in verdicts
        if v.readings and v.sample.records
    }
    for verdict in verdicts:
        original = structured.get(split_extension(verdict.family.template)[0])
        if (
            original
            and not verdict.sample.records
            and verdict.family.extension in (".html", ".htm", ".txt", ".md")
        ):
            verdict.readings, verdict.is_copy = [], True
            verdict.reason = f"rendered view of {posixpath.basename(original.shown)}"
