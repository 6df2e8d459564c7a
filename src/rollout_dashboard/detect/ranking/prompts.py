"""Candidates for the prompt, and the evidence for each."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ...renderer.dashboard_lib.core.fieldpath import Wild
from ...renderer.dashboard_lib.core.rollout import is_policy
from ...renderer.dashboard_lib.core.values import without_left_padding
from ...renderer.dashboard_lib.formats import templates
from ...renderer.dashboard_lib.formats.dialects import normalise
from ..names import (
    LOOSE_PROMPT_WORDS,
    OUTPUT_ROLES,
    PROMPT_WORDS,
    Role,
    describes_its_head,
    vocabulary,
)
from .choices import Choice, Rows, shortlist, spec_of
from .columns import Column
from .references import reference_of
from .structures import are_prompts, is_sentence
from .text_comparisons import open_alike
from .weights import Evidence, points

_MOST_COMPARED, _HEADING = 6, 120
_RATING = re.compile(
    r"\[\[(?:[\d.]{1,4}|[A-C][<>=AB]{0,3})\]\]|(?:^|\n)\W{0,3}(?:Rating|Score|Verdict)\W{0,2}:"
)
_PASSAGES = (
    "context",
    "passage",
    "story",
    "paragraph",
    "article",
    "document",
    "scenario",
    "problem",
)
_IN_TWO_PARTS = (
    ("instruction", "input"),
    ("instruction", "context"),
    *((passage, "question") for passage in _PASSAGES),
)
_MATERIALS = vocabulary("sample story transcript sequence")
_NOT_LATIN = re.compile("[\u0370-\u1dff\u2e80-\ud7ff]")
_SHARE = re.compile(r"-?[\d.]+ ?/ ?[\d.]+\W*$")  # `2.0 / 2.0 ✓`
_PERCENTAGE = re.compile(r"\d\.\d+%")
_ASKS = re.compile(
    r"[?？]|\A\W*(write|solve|find|compute|calculate|explain|describe|translate|summari[sz]e|given"
    r"|please|you are|create|generate|list|prove|answer)\b",
    re.IGNORECASE,
)


def prompt_choices(rows: Rows) -> list[Choice]:
    """The likeliest few, and none. A conversation that holds its prompt needs no other."""
    if rows.text.has_own_prompt:
        return [Choice(values=_openings(rows))]
    possible = {
        c: evidence for c in rows.near if (evidence := prompt_evidence(c, rows.text.column))
    }
    if (original := rows.text.original) and original in possible:
        possible[original] |= {"prompt_other": 0, "prompt_named": 0.7}
    likeliest = sorted(possible, key=lambda column: -points(possible[column]))[:_MOST_COMPARED]
    found = [_choice(rows, [column], possible[column]) for column in likeliest]
    named = [choice for choice in found if choice.evidence.get("prompt_named")]
    for choice in named:
        first = choice.values[0] or ""
        others = (str(other.values[0]).strip() for other in named if other is not choice)
        choice.evidence["prompt_fullest"] = any(o in first and o != first.strip() for o in others)
        # One `prompt` above many `question`s is the instruction that they share.
        choice.evidence["prompt_shared"] = any(
            _is_above(choice, other) or _is_a_heading_of(choice, other) for other in named
        )
    foreign = [choice for choice in named if _is_not_latin(choice.values)]
    if len(foreign) < len(named) and _is_not_latin(rows.text.column.texts):
        for choice in foreign:
            choice.evidence["prompt_same_script"] = 1
    by_name = {(c.path[:-1], c.phrase): c for c in rows.near if c.is_text}
    for choice in found[:]:
        for names in _IN_TWO_PARTS:
            if choice.column and choice.column.phrase in names:
                parts = list(
                    filter(None, (by_name.get((choice.column.path[:-1], n)) for n in names))
                )
                if len(parts) == 2 and ("instruction" in names or _complete_each_other(*parts)):
                    found.append(_choice(rows, parts, choice.evidence | {"prompt_parts": 1}))
    graded = graded_answer(rows)
    if graded and graded.place < rows.text.column.place and graded is not reference_of(rows):
        for choice in (c for c in named if c.column and c.column.place < graded.place):
            parts = [*filter(None, [choice.column]), graded]
            found.append(_choice(rows, parts, choice.evidence | {"prompt_parts": 1}))
    for depth in range(len(rows.text.levels)):
        keys = [cell[depth + 1] for cell in rows.cells]
        texts = rows.text.column.cells.values()
        is_continued = all(str(t).startswith(str(k)) for k, t in zip(keys, texts, strict=False))
        if are_prompts(keys) or (is_continued and any(" " in str(key) for key in keys)):
            evidence = {"prompt": 1, "prompt_prose": 1, "prompt_first": 1, "prompt_asks": 1}
            found.append(Choice({"content_prompt": f"$keys[{depth}]"}, "the key", keys, evidence))
    return shortlist(found, 3)


def _is_not_latin(texts: Sequence[str | None]) -> bool:
    some = "".join(text[:200] for text in texts[:24] if text)
    return len(_NOT_LATIN.findall(some)) * 3 > len(some)


def _is_above(outer: Choice, inner: Choice) -> bool:
    if not outer.column or not inner.column or inner.evidence["prompt_named"] < 1:
        return False
    is_finer = len(set(inner.values)) > 2 * len(set(outer.values))
    return len(outer.column.levels) < len(inner.column.levels) and is_finer


def _is_a_heading_of(heading: Choice, question: Choice) -> bool:
    """Such as `Prompt: baseline, problem 7 of 100`, in which only the numbers change."""

    def wordings(choice: Choice) -> int:
        return len({re.sub(r"\d+", "", value[:_HEADING]) for value in choice.values if value})

    is_a_line = heading.column is not None and 0 < heading.column.length < _HEADING
    is_asked = heading.evidence.get("prompt_asks")
    return is_a_line and not is_asked and wordings(heading) == 1 and wordings(question) > 3


def graded_answer(rows: Rows) -> Column | None:
    """If the model's text reads like a judge's rating: the answer that it rates."""
    answers = (c for c in rows.near if c.role in (*OUTPUT_ROLES, Role.AMBIGUOUS) and c.is_prose)
    return next(answers, None) if holds_ratings(rows.text.column) else None


def holds_ratings(column: Column) -> bool:
    """Whether its texts read like a judge's, with a line such as `Score: 3`."""
    some = column.texts[:8]
    return sum(bool(_RATING.search(text)) for text in some) * 2 > len(some)


def _complete_each_other(passage: Column, question: Column) -> bool:
    """Whether a question needs its passage, and does not already have it."""
    pairs = [(str(text).strip(), str(question.at(cell))) for cell, text in passage.cells.items()][
        :8
    ]
    is_repeated = any(a[:80] in b or b.strip()[:80] in a for a, b in pairs if a and b)
    return passage.phrase == "context" or (passage.is_prose and not is_repeated)


def prompt_evidence(column: Column, output: Column | None = None) -> Evidence:
    """Empty if the column cannot be a prompt."""
    role = column.role
    evidence: Evidence = {
        "prompt": 1,
        "prompt_first": output is not None and column.place < output.place,
        "prompt_constant": len(column.values) > 1 and not column.varies,
    }
    if column.conversations:
        if not any(m["role"] == "user" for messages in column.conversations for m in messages):
            return {}
        is_other = role in (Role.JUDGEMENT, Role.REFERENCE) or _is_self_play(column, output)
        evidence["prompt_named"] = 0.5 * ("prompt" in column.words and role is Role.PROMPT)
        return evidence | {"prompt_messages": 1, "prompt_prose": 1, "prompt_other": 2 * is_other}
    if output and not output.levels and _lists_questions(column):
        return evidence | {"prompt_prose": 1, "prompt_asks": 1}
    if output and not output.levels and evidence["prompt_first"] and _lists_passages(column):
        return evidence | {"prompt_prose": 1}
    if not column.is_text or not column.values or column.is_numeric:
        return {}
    if role is Role.PROMPT:
        named = [word for word in reversed(column.words) if word in PROMPT_WORDS]
        word = (named or [w for w in PROMPT_WORDS if w in column.path_words] or ["context"])[0]
        is_label = describes_its_head(column.name) and column.length < 40
        if (word in LOOSE_PROMPT_WORDS or is_label) and not column.is_prose and column.length < 500:
            return {}
        evidence["prompt_named"] = 0.3 if is_label else 0.7 if word in LOOSE_PROMPT_WORDS else 1
        evidence["prompt_first"] *= 0.4 if not is_label else 1
        is_full = bool(
            {"full", "formatted", "model", "target", "final", "user"} & set(column.words)
        )
        is_plain = len(column.words) == 1 or is_full
        evidence["prompt_preferred"] = (
            (1 - PROMPT_WORDS.index(word) / 8 if word not in LOOSE_PROMPT_WORDS else 0)
            - (not is_plain) * 0.3
            + is_full * 0.1
            - bool({"original", "orig"} & set(column.words))  # the model saw the changed one
        )
    elif not column.is_prose or _holds_figures(column):
        return {}
    elif role is Role.OBSERVATION:
        evidence["prompt_named"] = 0.3 * evidence["prompt_first"]
    elif output and _is_material_for(column, output):
        evidence["prompt_other"] = 0
    elif role not in (Role.UNKNOWN, Role.GENERIC) or (output and open_alike(column, output)):
        evidence["prompt_other"] = 1
    some = column.texts[:12]
    asking = sum(bool(_ASKS.search(text[:200]) or "?" in text[-300:]) for text in some)
    evidence |= {"prompt_prose": column.is_prose, "prompt_asks": asking * 2 > len(some)}
    is_late = output is not None and column.place > output.place
    return evidence | {"prompt_late": is_late and role is not Role.PROMPT and not asking}


def _is_self_play(column: Column, output: Column | None) -> bool:
    """A dialogue of a `tutor` and a `student` is what was written, unless a reply follows it."""
    said = [message for messages in column.conversations for message in messages]
    are_named = all("name" in message for message in said if message["role"] != "system")
    is_answered = column.role is Role.PROMPT or (output is not None and output.role in OUTPUT_ROLES)
    return are_named and not is_answered and len({m.get("name") for m in said} - {None}) > 1


def _is_material_for(column: Column, output: Column) -> bool:
    """A `text sample` or a `transcript` that stands before the response is what was given."""
    is_material = column.role is Role.AMBIGUOUS and column.words[-1] in _MATERIALS
    is_before = column.place < output.place and output.role is Role.RESPONSE
    return is_material and is_before and not open_alike(column, output)


def _holds_figures(column: Column) -> bool:
    """Such as `2 / 3`, or one sentence on a confidence interval with other percentages in it."""
    some = column.texts[:8]
    are_percentages = all(len(_PERCENTAGE.findall(text)) > 1 and len(text) < 100 for text in some)
    return all(map(_SHARE.match, some)) or (are_percentages and not any(map(_ASKS.search, some)))


def _lists_questions(column: Column) -> bool:
    """Such as a user's messages, without roles."""
    lists = [value for value in column.values[:12] if type(value) is list and value]
    asking = sum(is_sentence(items[0]) and bool(_ASKS.search(items[0][:400])) for items in lists)
    is_plain = column.role in (Role.UNKNOWN, Role.GENERIC, Role.PROMPT)
    return is_plain and asking > 0.6 * len(column.values[:12]) > 1


def _lists_passages(column: Column) -> bool:
    """Such as the paragraphs of a brief."""
    some = column.values[:12]
    lists = [value for value in some if type(value) is list and value and is_sentence(value[0])]
    is_plain = column.role in (Role.UNKNOWN, Role.PROMPT) or column.phrase == "description"
    return is_plain and len(lists) == len(some) > 2 and not column.conversations


def prompt_spec(prompt: Column) -> Any:
    """Where the prompt is. A dataset's conversation is taken without its final answer."""
    said = prompt.conversations
    if not said and (_lists_questions(prompt) or _lists_passages(prompt)):
        return (*prompt.path, Wild.ALL)
    is_answered = bool(said) and all(len(m) > 1 and is_policy(m[-1]) for m in said)
    is_prefill = prompt.role is Role.PROMPT
    return (*prompt.path, Wild.ALL_BUT_LAST) if is_answered and not is_prefill else spec_of(prompt)


def _choice(rows: Rows, parts: list[Column], evidence: Evidence) -> Choice:
    specs = list(map(prompt_spec, parts))
    texts = zip(*map(rows.labels, parts), strict=True)
    values = [without_left_padding("\n".join(filter(None, text))) or None for text in texts]
    label = " and ".join(repr(part.dotted) for part in parts)
    is_named = parts[0].role is Role.PROMPT or parts[0].conversations
    note = "" if is_named else f"Guessed that {label} is the prompt."
    filled = sum(value is not None for value in values) / max(len(values), 1)
    evidence = evidence | {"prompt_missing": max(0, 1 - filled / 0.5)}
    fields = {"content_prompt": specs if len(specs) > 1 else specs[0]}
    return Choice(fields, label, values, evidence, parts[0], note)


def _openings(rows: Rows) -> list[str | None]:
    """What precedes the model's first message in each conversation."""

    def opening(value: Any) -> str | None:
        if isinstance(value, str) and (template := templates.find_template(value)):
            value = template(value[:8000], "system")
        if not isinstance(value, list):
            return None
        replies = (n for n, item in enumerate(value[:6]) if any(map(is_policy, normalise([item]))))
        before = value[: next(replies, 2)]
        return repr(before) if before else None

    return list(map(opening, rows.values(rows.text.column)))
