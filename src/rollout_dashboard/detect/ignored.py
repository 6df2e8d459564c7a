"""The manifest's list of what was not read, each with its reason, kept short by patterns."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from ..renderer.dashboard_lib.files.streams import without_compression
from .examine import Verdict
from .families import Family, directory_template, pattern_of
from .walk import Survey

_MOST_LISTED = 200
_MOST_ALIKE, _MOST_DOUBTFUL = 6, 40

Ignored = list[dict[str, Any]]


def list_ignored(survey: Survey, verdicts: list[Verdict], used: set[str], depth: int) -> Ignored:
    """Every file and folder that is not read. `used` are those read as metrics or config."""
    reasons: dict[str, str] = {}
    deeper = f"below the depth limit of {depth}; use --depth {depth + 2} to look inside"
    read = [verdict.family.template for verdict in verdicts if verdict.readings]
    holds_sources = {"/".join(template.split("/")[: depth + 1]) for template in read}
    unseen = [path for path in survey.cut_off if directory_template(path) not in holds_sources]
    reasons |= {f"{path}/": deeper for path in _folded(unseen)}
    reasons |= {f"{path}/": "cannot be read; check its permissions" for path in survey.unreadable}
    reasons |= dict.fromkeys(_unopened(survey, verdicts), "too many to open them all; point at one")
    for finding in survey.findings.values():
        reasons |= finding.ignored
    alike: dict[str, list[str]] = defaultdict(list)
    for verdict in verdicts:
        family = verdict.family
        if not verdict.readings and (len(family.files) > 1 or family.files[0] not in used):
            is_charted = family.files[-1] in used
            reason = "earlier copies of the file that is read" if is_charted else verdict.reason
            alike[reason].append(_shown(family))
    for path, reason in survey.skipped.items():
        if path not in used:
            alike[reason].append(path)
    alike["a pickle, which is never loaded; save the text as JSON Lines"] = survey.pickles
    alike["not a data file"] += survey.other_files
    offers = dict(_offer(v) for v in verdicts if v.rejected and v.family.files[-1] not in used)
    doubtful = [path for path, offer in offers.items() if "doubtful" in offer][:_MOST_DOUBTFUL]
    for reason, paths in alike.items():
        # A pattern would carry no warning and no offer.
        reasons |= {path: reason for path in paths if path in doubtful}
        reasons |= dict.fromkeys(_folded(path for path in paths if path not in doubtful), reason)
    reasons |= survey.links
    listed = [{"path": p, "reason": reason, **offers.get(p, {})} for p, reason in reasons.items()]
    if len(listed) > _MOST_LISTED:
        more = {"path": "...", "reason": f"{len(listed) - _MOST_LISTED} more, not listed"}
        return [*listed[:_MOST_LISTED], more]
    return listed


def _shown(family: Family) -> str:
    return family.pattern if family.has_slots else family.files[0]


def _offer(verdict: Verdict) -> tuple[str, dict[str, Any]]:
    """How a file that nearly was a source could be read."""
    family, reading = verdict.family, verdict.rejected[0]
    place = {"file": family.files[0]} | ({"glob": family.pattern} if family.has_slots else {})
    entries = [{"label": "Read it as rollouts", **reading.entry}, *reading.alternatives[:2]]
    offer: dict[str, Any] = {"alternatives": [entry | place for entry in entries]}
    is_doubtful = reading.is_near_miss or verdict.may_hold_rollouts
    return _shown(family), offer | ({"doubtful": True} if is_doubtful else {})


def _unopened(survey: Survey, verdicts: list[Verdict]) -> list[str]:
    """Large directories of which only a part was opened, unless a glob matches the rest."""
    patterns = [verdict.family.pattern.split("/") for verdict in verdicts if verdict.readings]
    opened = {file for verdict in verdicts if verdict.readings for file in verdict.family.files}
    directories = survey.samples.keys() - set(survey.files) - set(survey.other_files)
    large = {
        path.rpartition("/")[0]: path.split("/")
        for path in sorted(survey.passed_over | directories | (opened & survey.samples.keys()))
    }
    return _folded(
        f"{parent}/*" if parent else "*"
        for parent, parts in large.items()
        if not any(_takes_in(pattern, parts) for pattern in patterns)
    )


def _takes_in(pattern: list[str], parts: list[str]) -> bool:
    is_wild = len(pattern) >= len(parts) and "*" in "".join(pattern[: len(parts)])
    return is_wild and all(map(fnmatchcase, map(without_compression, parts), pattern))


def _folded(paths: Iterable[str]) -> list[str]:
    """Paths that differ by a step share a pattern, and so do many of a kind in one directory."""
    kinds: dict[tuple[str, str], set[str]] = defaultdict(set)
    for path in paths:
        directory, slash, name = path.rpartition("/")
        kinds[directory + slash, name[name.rfind(".") :] if "." in name else ""].add(name)
    folded: dict[tuple[str, str], set[str]] = defaultdict(set)
    for (directory, extension), names in kinds.items():
        folded[_with_stars(directory), extension] |= names
    by_top: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (directory, extension), names in folded.items():
        shown = ["*" + extension] if len(names) > _MOST_ALIKE else names
        by_top[directory.partition("/")[0], extension] += (directory + name for name in shown)
    return sorted(
        path
        for (top, extension), found in by_top.items()
        for path in ([f"{top}/**/*{extension}"] if len(found) > 2 * _MOST_ALIKE else found)
    )


def _with_stars(directory: str) -> str:
    template = directory_template(directory.rstrip("/"))
    return directory if template == directory.rstrip("/") else pattern_of(template) + "/"


def tfevents_patterns(survey: Survey) -> list[str]:
    return sorted({re.sub(r"(?<=tfevents\.)[^/]*$", "*", path) for path in survey.tfevents})[:50]
