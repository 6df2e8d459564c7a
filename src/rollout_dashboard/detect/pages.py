"""Rollouts in files that hold no records: HTML logs and plain text."""

from __future__ import annotations

import re

from ..renderer.dashboard_lib.files.tree import Tree
from ..renderer.dashboard_lib.formats import templates
from .families import Family
from .infer.names import vocabulary, words
from .infer.reading import Reading
from .infer.signals import LONG, Signal, path_signals
from .sample import opening_of

_HEAD = 1 << 15
_LOG_CLASS = re.compile(r"""class=["'][^"']{0,200}?\b(?:lt|rollout|turn)-""")
_NAMED_FOR_TEXT = vocabulary("sample generation completion rollout transcript response generated")
_NAMED_FOR_LOGS = vocabulary("log readme stdout stderr prompt note metric")


def _head(tree: Tree, family: Family) -> str:
    return opening_of(tree.root / family.files[0], _HEAD)


def page_reading(tree: Tree, family: Family) -> list[Reading]:
    if family.extension not in (".html", ".htm") or not _LOG_CLASS.search(_head(tree, family)):
        return []
    signals = [
        Signal(2, "HTML with lt-, rollout- or turn- classes"),
        *path_signals(family.files[0]),
    ]
    fields = {"content": "root", "step_from_path": family.has_step}
    return [Reading({"format": "logtree_ast", "fields": fields}, signals, 1)]


def text_reading(tree: Tree, family: Family) -> list[Reading]:
    """One rollout per file, shown as written."""
    if family.extension not in (".txt", ".md") or _NAMED_FOR_LOGS & set(words(family.stem)):
        return []
    text = _head(tree, family)
    signals = [Signal(1, "long text")] if len(text) >= LONG else []
    has_turns = len(templates.NUMBERED_TURNS.opening.findall(text)) > 1
    if has_turns:
        signals.append(Signal(3, "text with `Turn N - Speaker:` markers"))
    elif _NAMED_FOR_TEXT & set(words("/".join(family.template.split("/")[-3:]))) and text.strip():
        signals.append(Signal(2, "plain text, named as generated"))
    else:
        return []
    has_step = family.has_step or (family.has_bare_number and family.numbers_are_spaced)
    fields = {"id": "$path[-1]", "content": "$"} | ({"step_from_path": True} if has_step else {})
    entry = {"format": "turn_text" if has_turns else "raw_text", "fields": fields}
    notes = ["Each file is shown whole, as one rollout."]
    return [Reading(entry, signals + path_signals(family.files[0]), 1, notes, is_episode=True)]
