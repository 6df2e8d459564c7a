"""The open runs side by side: what to call each, what differs, and which are the same."""

from __future__ import annotations

import re
from collections import Counter
from hashlib import blake2b
from typing import Any

from ..index.aggregate import count, total
from ..index.selection import Selection
from ..runs.members import Member
from ..runs.run import Run

_WORD_START = re.compile(r"(?<=[-_/ ,+])|(?<=\D\.)")
_SEPARATORS = "-_/ ,+."
_OPAQUE = re.compile(r"(?=.*[0-9])[0-9a-fT_:./ -]{6,}")  # a time or a hash
_INCIDENTAL = re.compile(r"port|pid|time|rank|date|job", re.IGNORECASE)
_MOST_SETTINGS, _SHORT_LABEL = 2, 28
_COMPARED = ("step", "id", "score", "chars", "preview", "prompt_preview")


def describe_runs(run: Run, everything: Selection) -> list[dict[str, Any]]:
    """One entry for each open run. `same_as` names an earlier run with identical rollouts."""
    members = run.members
    sizes = everything.remembered("sizes of runs", lambda: _sizes(run, everything))
    same = {}
    if everything.complete and len(members) > 1:
        same = everything.remembered("identical runs", lambda: _identical(everything, sizes))
    stamps = tuple((member.name, member.context.stamp()) for member in members)
    names = everything.memo.get(("labels", stamps), lambda: labels(members))
    return [
        {
            "name": member.name,
            "label": label,
            "folder": member.folder,
            "colour": member.colour,
            "rollouts": sum(size[0] for size in sizes.get(member.name, {}).values()),
            "sources": list(sizes.get(member.name, {})),
            "has": {"metrics": member.context.has_metrics, "config": member.context.has_config},
            "same_as": same.get(member.name),
        }
        for member, label in zip(members, names, strict=True)
    ]


def differing_settings(members: list[Member]) -> dict[str, list[Any]]:
    """Each setting that is not the same in all the runs that have a config, with every value."""
    configs = [member.context.config().values for member in members]
    known = [config for config in configs if config]
    names = dict.fromkeys(name for config in known for name in config)
    return {
        name: [config.get(name) for config in configs]
        for name in names
        if any(config.get(name) != known[0].get(name) for config in known)
    }


def labels(members: list[Member]) -> list[str]:
    """The words of each name that the others lack. Times and hashes give way to settings."""
    names = [member.name for member in members]
    if len(names) < 2:
        return names
    short = distinct_parts(names)
    if all(_OPAQUE.fullmatch(label) for label in short):
        return _setting_labels(members) or short
    return short


def distinct_parts(names: list[str]) -> list[str]:
    """Names without the whole words with which they all begin and, if long, end."""
    words = [[word for word in _WORD_START.split(f"{name}-") if word] for name in names]
    shortest = min(map(len, words))

    def shared(place: int) -> bool:
        return len({name[place].rstrip(_SEPARATORS) for name in words}) == 1

    start = next((n for n in range(shortest - 1) if not shared(n)), shortest - 1)
    end = next((n for n in range(shortest - 1 - start) if not shared(-1 - n)), shortest - 1 - start)

    if max(len("".join(name[start:])) for name in words) <= _SHORT_LABEL:
        end = 0  # `no_baseline` and `with_baseline` need their ending

    def cut(first: int) -> list[str]:
        return ["".join(name[first : len(name) - end]).strip(_SEPARATORS) for name in words]

    # A bare number means nothing without the word before it, as in `seed_42` and `lr1e-5`.
    while start and any(
        label[:1].isdigit() and not _OPAQUE.fullmatch(label) for label in cut(start)
    ):
        start -= 1
    parts = cut(start)
    return parts if all(parts) and len(set(parts)) == len(parts) else names


def _setting_labels(members: list[Member]) -> list[str] | None:
    """Only numbers and switches are used: a label is published even when text is not."""
    shown: list[list[str]] = [[] for _ in members]
    for name, values in differing_settings(members).items():
        short = name.rpartition(".")[2]
        if _INCIDENTAL.search(short) or not all(isinstance(v, (int, float)) for v in values):
            continue
        longer = [[*parts, f"{short}={v}"] for parts, v in zip(shown, values, strict=True)]
        if len(set(map(tuple, longer))) > len(set(map(tuple, shown))):
            shown = longer
    is_telling = len(set(map(tuple, shown))) == len(shown) and len(shown[0]) <= _MOST_SETTINGS
    return [" ".join(parts) for parts in shown] if is_telling else None


def _sizes(run: Run, everything: Selection) -> dict[str, dict[str, tuple[Any, ...]]]:
    """By run and source, the number of rollouts and their length in all."""
    sizes: dict[str, dict[str, tuple[Any, ...]]] = {}
    is_alone = len(run.members) == 1
    for source, *figures in everything.aggregate(["source"], [count(), total("chars")]):
        owners = (m.name for m in run.members if is_alone or source.startswith(f"{m.name}: "))
        sizes.setdefault(max(owners, key=len, default=""), {})[source] = tuple(figures)
    return sizes


def _identical(everything: Selection, sizes: dict[str, dict[str, Any]]) -> dict[str, str]:
    """Runs are read through only when their counts and lengths agree exactly."""
    totals = {name: tuple(sorted(sources.values())) for name, sources in sizes.items()}
    uses = Counter(totals.values())
    first: dict[object, str] = {}
    same = {}
    for name in sorted(name for name in totals if uses[totals[name]] > 1):
        fingerprint = sum(
            int.from_bytes(blake2b(ascii(row).encode(), digest_size=8).digest(), "big")
            for row in everything.where_equal(run=name).values(_COMPARED)
        )
        if (original := first.setdefault(fingerprint, name)) != name:
            same[name] = original
    return same
