"""Choose the line forms that make up a sample, and write them as a `text_log`'s `patterns`.

A script prints in a cycle: a form that is its own comes once for each reply, or once for every so
many. What a model writes keeps no such count.
"""

from __future__ import annotations

import bisect
import contextlib
import re
from collections import Counter
from itertools import pairwise

from ...renderer.dashboard_lib.files.text_log.split import MESSAGE_START, WORD_SLOT
from ..names import OUTPUT_ROLES, role_of
from .candidate import Candidate
from .ends import is_metrics_line
from .excerpts import Log
from .form_slots import (
    TEXTS,
    Slot,
    is_a_bare_score,
    is_a_prompt,
    is_a_step,
    is_metrics,
    reply_of,
    slots_by_form,
)
from .line_forms import Form, Kind
from .roles import TEXT_ROLES, LabelRole, label_role
from .steps import step_keys
from .trial import Trial, read_excerpts

_MOST_TRIED, _MOST_PATTERNS, _MOST_ENDS, _LONGEST_PATTERN = 4, 10, 10, 380
_REGULAR = 0.8
_SENTENCE = re.compile(r"(?:[^\W\d]+,? ){3,}(?![^\d]{0,30}[:=])")
_SLOT_KINDS = {Kind.NUMBER: ":number", Kind.WORD: ":word", Kind.QUOTED: ":quoted", Kind.TEXT: ""}


def patterned_trial(log: Log) -> Trial | None:
    """The likeliest cycle of lines that holds replies, as the real reader reads it."""
    slots = slots_by_form(log)
    forms = list(slots)
    found = []
    for form in forms:
        if reply := reply_of(slots[form]):
            cycle = _cycle(log, form, slots)
            if points := _points(reply, [slot for own in cycle for slot in slots[own]]):
                found.append((points, form, reply, cycle))
    found.sort(key=lambda each: (-each[0], -len(each[1].lines)))
    for _, form, reply, cycle in found[:_MOST_TRIED]:
        with contextlib.suppress(ValueError):
            if trial := _tried(log, form, reply, {own: slots[own] for own in cycle}, forms):
                return trial
    return None


def _replies_to_each(log: Log, form: Form, replies: list[int]) -> int:
    """How many replies there are to each line of a form, if it is nearly always as many."""
    is_whole = all(excerpt.is_head and excerpt.is_tail for excerpt in log.excerpts)
    gaps = Counter(
        bisect.bisect(replies, b) - bisect.bisect(replies, a)
        for a, b in pairwise(form.lines)
        if is_whole or any(a in part and b in part for part in log.parts)
    )
    count, times = gaps.most_common(1)[0] if gaps else (0, 0)
    is_throughout = count * len(form.lines) > _REGULAR * len(replies)
    return count if times >= _REGULAR * gaps.total() and is_throughout else 0


def _cycle(log: Log, form: Form, slots: dict[Form, list[Slot]]) -> list[Form]:
    """The forms that tell of a reply, in the order printed. Those under a whole group do not."""
    cycle = [form]
    for other in slots:
        count = _replies_to_each(log, other, form.lines) if other is not form else 0
        is_above = other.lines[0] < form.lines[0]
        is_telling = any(s.role is not LabelRole.NONE or is_a_step(s) for s in slots[other])
        is_telling = is_telling or (count == 1 and any(map(is_a_bare_score, slots[other])))
        if is_above and count:
            is_telling = is_telling or any(map(is_a_prompt, slots[other]))
        if count and is_telling and (is_above or count == 1):
            cycle.append(other)
    return sorted(cycle[:_MOST_PATTERNS], key=lambda own: own.lines[0])


def _points(reply: Slot, slots: list[Slot]) -> float:
    """How much says that these are samples. 0 if too little does."""
    has_score = any(slot.role is LabelRole.SCORE or is_a_bare_score(slot) for slot in slots)
    has_prompt = any(is_a_prompt(slot) for slot in slots if slot is not reply)
    named = {LabelRole.OUTPUT: 1.5, LabelRole.MAYBE_OUTPUT: 1}.get(reply.role, 0)
    points = has_score + has_prompt + named + any(map(is_a_step, slots)) / 2
    return points if points >= 1.5 else 0


def _tried(
    log: Log, form: Form, reply: Slot, cycle: dict[Form, list[Slot]], forms: list[Form]
) -> Trial | None:
    if reply.is_open and any(_opens_with_a_sentence(b) for a, b in pairwise(cycle) if a is form):
        return None
    names = _names(reply, form, cycle)
    first = next(iter(cycle))
    entry = {
        "start": _starts(log, first),
        "patterns": [_pattern(own, slots, names) for own, slots in cycle.items()],
    }
    if ends := _ends(log, form, [other for other in forms if other not in cycle]):
        entry["end"] = ends
    shared = {"timestamps": log.timestamps, "prefix": log.prefix, "convert": log.conversion}
    candidate = Candidate(entry | {key: value for key, value in shared.items() if value})
    trial = read_excerpts(log.excerpts, candidate)
    trial.output = names[reply]
    if trial.records and not any(map(is_a_step, names)):
        keys, doubts = step_keys(log, candidate.entry, "\n".join(trial.outputs()))
        candidate.entry |= keys
        trial = read_excerpts(log.excerpts, candidate)
        trial.output, trial.doubts = names[reply], doubts
    is_whole = len(trial.outputs()) >= _REGULAR * len(trial.records) > 2
    return trial if is_whole else None


def _opens_with_a_sentence(form: Form) -> bool:
    """`So the answer is 4. (reward 1.0)` begins as the reply's last line, which would be lost."""
    return bool(_SENTENCE.match("".join(piece.example for piece in form.pieces).strip()))


def _names(reply: Slot, form: Form, cycle: dict[Form, list[Slot]]) -> dict[Slot, str]:
    """A field for each value that has a name or a use. Any other number is only wording."""
    names: dict[Slot, str] = {}
    for own, slots in cycle.items():
        for slot in slots:
            name, is_each = slot.name, len(own.lines) > _REGULAR * len(form.lines)
            if slot is reply:
                is_plain = role_of(name) in OUTPUT_ROLES and slot.role is LabelRole.OUTPUT
                name = name if is_plain else "response"
            elif is_a_prompt(slot):
                name = name if slot.role is LabelRole.PROMPT else "prompt"
            elif is_each and is_a_bare_score(slot):
                name = "score"
            elif slot.is_text:
                name = name or "text"
            elif slot.role is LabelRole.SCORE and (not is_each or is_metrics(own)):
                name = ""  # a mean, which must not pass for the reply's own
            elif name == "R":
                name = "reward"
            elif label_role(name) in TEXT_ROLES:
                name = f"{name} number"
            if name or (slot.piece and slot.piece.kind is Kind.WORD):
                taken = sum(other.partition(" #")[0] == name for other in names.values())
                names[slot] = f"{name or 'label'} #{taken + 1}" if taken else name or "label"
    return names


def _pattern(form: Form, slots: list[Slot], names: dict[Slot, str]) -> str:
    by_piece = {id(slot.piece): slot for slot in slots}
    written = ""
    for piece in form.pieces:
        slot = by_piece.get(id(piece))
        if slot and slot in names:
            gap = " " * (piece.kind is Kind.TEXT and piece.example[:1] == " ")
            written += f"{gap}{{{names[slot]}{'...' if slot.is_open else _SLOT_KINDS[piece.kind]}}}"
        else:
            written += piece.example
    if slots[-1].piece is None:
        written += f" {{{names[slots[-1]]}...}}"
    if len(written) > _LONGEST_PATTERN:
        raise ValueError("Too long for a script's line.")
    return written


def _opening(log: Log, form: Form) -> str:
    """A marker for its lines: all that stands before the first text."""
    line = log.lines[form.lines[0]].lstrip(MESSAGE_START)
    marker = line[: len(line) - len(line.lstrip())]
    for piece in form.pieces:
        if piece.kind in TEXTS:
            break
        marker += WORD_SLOT if piece.kind is Kind.WORD else piece.example
    return marker.rstrip()[:_LONGEST_PATTERN] or marker


def _starts(log: Log, form: Form) -> list[str]:
    opening = _opening(log, form)
    return [opening] if opening.strip() else [opening + "'", opening + '"']


def _ends(log: Log, form: Form, others: list[Form]) -> list[str]:
    """The script's other lines: metrics, and any rule or figures that keep the cycle."""
    ends = []
    for other in others:
        line = log.lines[other.lines[0]].lstrip(MESSAGE_START)
        is_figures = not any(piece.kind in TEXTS for piece in other.pieces)
        is_regular = _replies_to_each(log, other, form.lines) > 0
        if is_metrics_line(line) or (is_regular and is_figures and len(line.strip()) > 4):
            ends.append(_opening(log, other))
    return ends[:_MOST_ENDS]
