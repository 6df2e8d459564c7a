"""What the values in a line form are: a reply, a prompt, a score or a step."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise, permutations

from ...renderer.dashboard_lib.core.values import to_step
from ...renderer.dashboard_lib.files.text_log.reader import NAMED_STEP
from ...renderer.dashboard_lib.files.text_log.split import MESSAGE_START, is_rule
from ..names import Role, role_of
from ..ranking.steps import are_periodic
from ..ranking.structures import is_sentence
from .ends import is_metrics_line
from .excerpts import Log
from .line_forms import Form, Kind, Piece, line_forms
from .marks import MODEL_HEADINGS
from .prose import prose_share
from .roles import OUTPUT_ROLES, LabelRole, label_role

_MOST, _PROSE, _LINES_OF_A_TEXT = 0.8, 0.3, 12
_WORDS = re.compile(r"[^\W\d_]+(?:[ _][^\W\d_]+)*")
_NO_NAME = re.compile(r"[][#|(] *$|\[[A-Z]$")  # before an index, or after a tag
_OF_A_STEP = re.compile(r"(?i)(?<![a-z])(?:loss|lr|kl|grad|mean|avg)")
_AN_ID = re.compile(r"(?:\d+[a-f]+){3}")
_MARKUP = re.compile(r"</?\w+>|```|####|\\")
TEXTS = (Kind.TEXT, Kind.QUOTED)
_NAMING = (LabelRole.OUTPUT, LabelRole.MAYBE_OUTPUT, LabelRole.PROMPT, LabelRole.REFERENCE)


@dataclass(eq=False)
class Slot:
    """A value of a form, or the text that stands under its lines."""

    name: str
    role: LabelRole
    values: list[str]
    piece: Piece | None
    is_open: bool = False  # it runs on over the following lines

    @property
    def is_text(self) -> bool:
        return self.piece is None or self.piece.kind in TEXTS


def slots_by_form(log: Log) -> dict[Form, list[Slot]]:
    """For each form that the script may have printed."""
    forms = [form for form in line_forms(log.lines) if _may_be_the_scripts(form)]
    printed = {line for form in forms if _has_named_value(form) for line in form.lines}
    for form, other in permutations(forms, 2):  # whatever stands under each line of another
        if len(form.lines) == len(other.lines) and list(map(log.below, form.lines)) == other.lines:
            printed.update(other.lines)
    return {form: _slots(log, form, printed) for form in forms}


def _wording(form: Form) -> str:
    return "".join(p.example if p.kind is Kind.WORDING else " " for p in form.pieces)


def _may_be_the_scripts(form: Form) -> bool:
    """Not a model's `<think>`, its `Step 1: add the two`, or a prompt that is asked again."""
    wording = _wording(form)
    is_heading = MODEL_HEADINGS.search(wording) and form.pieces[-1].kind is Kind.TEXT
    is_marked_up = _MARKUP.match(wording.strip()) and not _has_named_value(form)
    if _AN_ID.search("".join(p.example for p in form.pieces if p.kind not in TEXTS)):
        return False  # one episode's lines, among those of others
    is_constant = all(len(set(piece.values.values())) == 1 for piece in form.pieces)
    if is_constant and is_sentence("".join(piece.example for piece in form.pieces)):
        return any(_role(name, Kind.TEXT) in _NAMING for name in _WORDS.findall(wording)[:1])
    return not (is_marked_up or "{" in wording or (is_heading and not _has_named_value(form)))


def _has_named_value(form: Form) -> bool:
    names = (_name_before(form, n) for n, p in enumerate(form.pieces) if p.kind is not Kind.WORDING)
    return any(label_role(name) is not LabelRole.NONE for name in names) or is_metrics(form)


def is_metrics(form: Form) -> bool:
    """Whether it reports on a whole step, so that a reward in it is a mean."""
    line = "".join(piece.example for piece in form.pieces)
    return is_metrics_line(line) and bool(_OF_A_STEP.search(line))


def _name_before(form: Form, place: int) -> str:
    """The last words of the wording just before a value."""
    wording = ""
    for piece in reversed(form.pieces[:place]):
        if piece.kind in TEXTS or (piece.kind is Kind.NUMBER and not wording.startswith("]")):
            break
        wording = piece.example * (piece.kind is Kind.WORDING) + wording
    words: list[str] = _WORDS.findall(wording)
    is_a_number = place < len(form.pieces) and form.pieces[place].kind is Kind.NUMBER
    is_apart = is_a_number and bool(_NO_NAME.search(wording))
    return words[-1] if words and not is_apart else ""


def _slots(log: Log, form: Form, printed: set[int]) -> list[Slot]:
    slots = []
    for place, piece in enumerate(form.pieces):
        if piece.kind is not Kind.WORDING:
            name = _name_before(form, place)
            name = "step" if name.lower() in ("checkpoint", "ckpt") else name
            values = [piece.values[line].strip() for line in form.lines]
            slots.append(Slot(name, _role(name, piece.kind), values, piece))
    below = [_text_below(log, line, printed) for line in form.lines[:40]]
    if form.pieces[-1].kind is Kind.TEXT:
        slots[-1].is_open = sum(map(bool, below)) > 1  # the last may be followed by anything
    elif sum(map(bool, below)) > _MOST * len(below) and not any(s.is_text for s in slots):
        name = _name_before(form, len(form.pieces))
        slots.append(Slot(name, _role(name, Kind.TEXT), below, None, is_open=True))
    # `Completion 2 (reward 0.5):` names its text further back.
    names = (name for name in _WORDS.findall(_wording(form)) if _role(name, Kind.TEXT) in _NAMING)
    texts = [slot for slot in slots if slot.is_text]
    if len(texts) == 1 and texts[0].role not in _NAMING and (name := next(names, "")):
        texts[0].name, texts[0].role = name, label_role(name)
    return slots


def _role(name: str, kind: Kind) -> LabelRole:
    role = label_role("r" if name == "R" else name)
    if kind in TEXTS:
        return LabelRole.NONE if role is LabelRole.SCORE else role
    return role if role in (LabelRole.SCORE, LabelRole.REFERENCE) else LabelRole.NONE


def _text_below(log: Log, line: int, printed: set[int]) -> str:
    """The lines under one, as far as the script's next."""
    found = []
    for number in range(line + 1, min(line + _LINES_OF_A_TEXT, len(log.lines))):
        text = log.lines[number].lstrip(MESSAGE_START)
        if number in printed or (is_rule(text) and "`" not in text) or is_metrics_line(text):
            break
        found.append(text)
    return "\n".join(found).strip()


def reply_of(slots: list[Slot]) -> Slot | None:
    """The last text that differs from line to line, if a name, a score or a step vouches for it."""
    is_scored = any(slot.role is LabelRole.SCORE or is_a_bare_score(slot) for slot in slots)
    is_scored = is_scored or any(map(_names_checkpoints, slots))
    possible = [
        slot
        for slot in slots
        if slot.is_text and (slot.role in OUTPUT_ROLES or (is_scored and _is_unnamed(slot)))
        if sum(a != b for a, b in pairwise(slot.values)) * 2 > len(slot.values)
        if prose_share(slot.values) > _PROSE
    ]
    return max(reversed(possible), key=lambda slot: slot.role is LabelRole.OUTPUT, default=None)


def _is_unnamed(slot: Slot) -> bool:
    """`reasons=` says that a text is something else."""
    is_other = role_of(slot.name) in (Role.NOT_PROSE, Role.JUDGEMENT)
    return slot.role is LabelRole.NONE and not is_other


def is_a_step(slot: Slot) -> bool:
    """Whether it is a number named as the training step."""
    return not slot.is_text and bool(NAMED_STEP.fullmatch(slot.name))


def _names_checkpoints(slot: Slot) -> bool:
    """A model's own `Step 2` counts in ones."""
    return is_a_step(slot) and are_periodic(map(to_step, slot.values))


def is_a_prompt(slot: Slot) -> bool:
    """Named as one, or mostly questions."""
    is_asked = sum("?" in value for value in slot.values) * 2 > len(slot.values)
    is_asked = is_asked and slot.role is LabelRole.NONE and slot.piece is not None
    return slot.is_text and (slot.role is LabelRole.PROMPT or is_asked)


def is_a_bare_score(slot: Slot) -> bool:
    """Fractions that vary, under no name."""
    is_number = slot.piece is not None and slot.piece.kind is Kind.NUMBER
    are_fractions = all(re.fullmatch(r"[-+]?\d{1,2}\.\d+", value) for value in slot.values)
    return is_number and not slot.name and are_fractions and len(set(slot.values)) > 1
