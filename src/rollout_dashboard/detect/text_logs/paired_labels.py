"""Labels in styles that prose and code use too: `<prompt>`, `prompt =`, `Prompt -`, `Prompt`.

Such a style counts only where it names a prompt and an output about equally often.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict

from ...renderer.dashboard_lib.files.text_log.split import ANYWHERE, MESSAGE_START, WORD_SLOT
from .marks import Kind, Mark, mark_of
from .roles import OUTPUT_ROLES, LabelRole

_NAME = r"[A-Za-z]{1,20}(?:[ _-][A-Za-z]{1,20}){0,2}"
_TAG = re.compile(rf"[ \t]{{0,8}}<{_NAME}>:?")
_NEXT_TAG = re.compile(rf"</{_NAME}>\s{{0,4}}(<{_NAME}>)")
_QUALIFIED = re.compile(r"(\s*\[?)([A-Za-z]{2,20})(\]? [A-Za-z_ ]{2,30}:)")
_STYLES = (
    _TAG,
    re.compile(rf"[ \t]{{0,8}}{_NAME} {{0,12}}=(?!=)"),
    re.compile(rf"[ \t]{{0,8}}{_NAME} {{1,12}}(?:->?|=>|>>+|→)(?= |$)"),
    re.compile(rf"{_NAME}(?=\s*$)"),
)


def paired_labels(lines: list[str], outputs: int) -> dict[int, list[Mark]]:
    """The marks of such lines, by line. `outputs` is how often a plain label names an output."""
    for style in _STYLES:
        found = {
            number: marks
            for number, line in enumerate(lines)
            if (marks := _marks(style, line.lstrip(MESSAGE_START)))
        }
        if style is _TAG:
            found = _outside_texts(lines, found)
        counts = Counter(mark for marks in found.values() for mark in marks)
        asked = max((n for mark, n in counts.items() if mark.role is LabelRole.PROMPT), default=0)
        said = (n for mark, n in counts.items() if mark.role in OUTPUT_ROLES)
        if asked > max(2, 2 * outputs) and any(0.8 * asked <= n <= 16 * asked for n in said):
            return found
    return {}


def qualified_labels(counts: Counter[Mark]) -> dict[Mark, Mark]:
    """`easy pred:` and `hard pred:` are one label, if `easy gold:` and `hard gold:` go with them.

    `Base reply:` and `Tuned reply:` are two, and differ in being printed equally often.
    """
    by_label: dict[str, dict[str, Mark]] = defaultdict(dict)
    for mark in counts:
        if mark.kind is Kind.LABEL and (found := _QUALIFIED.fullmatch(mark.example)):
            by_label[f"{found[1]}{WORD_SLOT}{found[3]}"][found[2]] = mark
    general = {mark_of(example, Kind.LABEL): own for example, own in by_label.items()}
    for output, own in general.items():
        times = {word: counts[mark] for word, mark in own.items()}
        if output.role is LabelRole.OUTPUT and min(times.values()) < 0.8 * max(times.values()) - 1:
            alike = [label for label, other in general.items() if other.keys() == own.keys()]
            if len(alike) > 1:
                return {mark: label for label in alike for mark in general[label].values()}
    return {}


def _marks(style: re.Pattern[str], line: str) -> list[Mark]:
    if not (opening := style.match(line)):
        return []
    marks = [mark_of(opening[0], Kind.LABEL)]
    if style is _TAG:
        marks += (mark_of(ANYWHERE + tag[1], Kind.LABEL) for tag in _NEXT_TAG.finditer(line))
    return [mark for mark in marks if mark.role is not LabelRole.NONE]


def _outside_texts(lines: list[str], found: dict[int, list[Mark]]) -> dict[int, list[Mark]]:
    """A tag within `<response>` and `</response>` is the model's, and so within a prompt's."""
    kept, closed_at = {}, -1
    for number, marks in found.items():
        if number > closed_at:
            kept[number] = marks
            if marks[-1].role in (LabelRole.PROMPT, LabelRole.OUTPUT):
                tag = "</" + marks[-1].example.partition("<")[2]
                below = range(number, min(number + 400, len(lines)))
                closed_at = next((n for n in below if tag in lines[n]), number)
    return kept
