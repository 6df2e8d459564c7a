"""Given the model's text, find the rest of the exchange: prompts, reasoning and turns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...renderer.dashboard_lib.fieldpath import Path, Wild
from ...renderer.dashboard_lib.formats import templates
from ...renderer.dashboard_lib.rollout import is_policy
from ...renderer.dashboard_lib.values import to_number
from .columns import Cell, Column, Columns, is_sentence
from .names import OUTPUT_ROLES, PROMPT_WORDS, Role, phrase, vocabulary

_TURN_LISTS = vocabulary("turn action dialogue dialog conversation move interaction exchange")
_MAYBE_TURN_LISTS = vocabulary("step history round trajectory traj trace transcript")
_WEAK_PROMPTS = vocabulary("task goal source user human request context document q prefix")
_WEAK_PROMPTS |= vocabulary("scenario situation")


@dataclass
class Content:
    """Where a rollout's text is."""

    format: str
    output: Column
    # One rollout per item of these lists. A list of turns is not among them.
    levels: tuple[Path, ...]
    fields: dict[str, Any]  # paths, lists of them, or specifications as written
    kind: str  # messages, pair, turn markers, template, named, ambiguous or unnamed
    prompt: Column | None = None
    qualifier: frozenset[str] = frozenset()  # what tells it from rival outputs in the record
    notes: list[str] = field(default_factory=list)

    @property
    def cells(self) -> list[Cell]:
        """One for each sampled rollout."""
        return list(dict.fromkeys(cell[: 1 + len(self.levels)] for cell in self.output.cells))


def completion(columns: Columns, output: Column, *, is_named: bool) -> Content:
    is_ambiguous = output.role in (Role.AMBIGUOUS, Role.GENERIC, Role.JUDGEMENT, Role.REFERENCE)
    kind = "named" if is_named else "ambiguous" if is_ambiguous else "unnamed"
    content = Content("prompt_completion", output, output.levels, {}, kind)
    if output.role not in OUTPUT_ROLES and not output.conversations:
        content.notes.append(f"Guessed that {output.dotted!r} is the model's text.")
    near = columns.beside(output.levels)
    kin_first = sorted(near, key=lambda column: not set(column.words) & set(output.words))
    reasoning = _first(kin_first, Role.REASONING, output, len(output.levels))
    if is_list_of_turns(columns, output):
        content.levels = output.levels[:-1]
        content.fields["content_completion"] = _all_items(output)
        _add_other_side(columns, content)
    else:
        content.fields["content_completion"] = output.path
    if reasoning and not _is_inside(reasoning, output):
        is_per_turn = content.levels != output.levels
        content.fields["content_reasoning"] = (
            _all_items(reasoning) if is_per_turn else reasoning.path
        )
    with_opening(columns, content)
    if list(content.fields) == ["content_completion"] and output.is_text and not is_named:
        content.format, content.fields = "raw_text", {"content": content.fields.popitem()[1]}
    return content


def is_list_of_turns(columns: Columns, output: Column) -> bool:
    if not output.levels or output.levels[-1][-1] is not Wild.ITEMS:
        return False
    level = output.levels[-1]
    name = phrase(level[-2]) if len(level) > 1 and isinstance(level[-2], str) else ""
    if name in _TURN_LISTS or observations(columns, output):
        return bool(name)
    outcomes = ("reward", "total_reward", "score", "success", "final_reward")
    is_scored_whole = any(c.phrase in outcomes for c in columns.beside(output.levels[:-1]))
    return name in _MAYBE_TURN_LISTS and (is_scored_whole or output.phrase == "action")


def observations(columns: Columns, output: Column) -> Column | None:
    """What the environment said at each turn: in the same items, or in a parallel list."""
    for column in columns.all:
        is_feedback = column.phrase == "feedback" and output.phrase == "action"
        is_shown = column.is_text or (column.mostly(dict) and output.mostly(dict))
        if (column.role is Role.OBSERVATION or is_feedback) and is_shown:
            is_same_depth = len(column.levels) == len(output.levels)
            if is_same_depth and column.levels[:-1] == output.levels[:-1]:
                is_parallel = isinstance(column.path[-1], Wild)
                if is_parallel or column.words[-1] in ("observation", "obs") or is_feedback:
                    return column
    return None


def _add_other_side(columns: Columns, content: Content) -> None:
    output = content.output
    per_turn = [c for c in columns.beside(output.levels) if len(c.levels) == len(output.levels)]
    asked = _first(per_turn, Role.PROMPT, output)
    seen = observations(columns, output) or _first(per_turn, Role.OBSERVATION, output)
    if seen and not asked and seen.levels == output.levels:
        # Within a turn's object, what was written first happened first.
        asked = seen if columns.all.index(seen) < columns.all.index(output) else None
    if asked:
        content.fields["content_turn_prompts"] = _all_items(asked)
        content.prompt = asked
    if seen and seen is not asked:
        content.fields["content_observations"] = _all_items(seen)
    outer = columns.beside(content.levels)
    finals = (c for c in outer if c.role in OUTPUT_ROLES or c.phrase == "final_answer")
    last = next((c for c in finals if c.is_text and c.values), None)
    if seen and last and last.texts[0] not in output.texts:
        content.fields["content_completion"] = [_all_items(output), last.path]


def _all_items(column: Column) -> Path:
    """The path to a whole list of turns."""
    level = column.levels[-1]
    rest = column.path[len(level) :]
    return (*level[:-1], Wild.ALL, *rest) if rest else level[:-1]


def _first(near: list[Column], role: Role, output: Column, depth: int = 0) -> Column | None:
    fits = (c for c in near if c.role is role and c.is_text and c.values and c is not output)
    return next((column for column in fits if len(column.levels) >= depth), None)


def _is_inside(part: Column, whole: Column) -> bool:
    pairs = [(text, whole.at(cell)) for cell, text in part.cells.items() if text][:5]
    return bool(whole.conversations) or all(str(a).strip() in str(b) for a, b in pairs)


def with_opening(columns: Columns, content: Content) -> Content:
    """Add the prompt and the system prompt, unless the text already has them."""
    near = [column for column in columns.beside(content.levels) if column is not content.output]
    roles = {m["role"] for messages in content.output.conversations for m in messages}
    if content.kind == "template" or any(map(is_transcript, content.output.texts[:3])):
        roles = {"system", "user"}
    prompts = [] if "user" in roles else _prompts(columns, near, content)
    if prompts:
        content.prompt = prompts[0]
        paths = [_without_reply(column) for column in prompts]
        content.fields["content_prompt"] = paths if len(paths) > 1 else paths[0]
        roles |= {m["role"] for messages in prompts[0].conversations for m in messages}
        if any(map(templates.find_template, prompts[0].texts[:3])):
            roles.add("system")
    elif "user" not in roles:
        for depth in range(len(content.levels)):
            if all(is_sentence(cell[depth + 1]) for cell in content.cells):
                content.fields["content_prompt"] = f"$keys[{depth}]"
    systems = (c for c in near if c.role is Role.SYSTEM and c.values and c.mostly(str, dict, list))
    if "system" not in roles and (system := next(systems, None)):
        content.fields["content_system"] = system.path
    return content


def _without_reply(prompt: Column) -> Path:
    said = prompt.conversations
    is_answered = bool(said) and all(len(m) > 1 and is_policy(m[-1]) for m in said)
    is_prefill = prompt.role is Role.PROMPT
    return (*prompt.path, Wild.ALL_BUT_LAST) if is_answered and not is_prefill else prompt.path


def prompt_path(columns: Columns) -> Path | None:
    """Where the prompt is, in records that hold no output."""
    ranks = {c: rank for c in columns.beside(()) if (rank := _prompt_rank(c)) is not None}
    return _without_reply(min(ranks, key=lambda column: ranks[column])) if ranks else None


def _prompts(columns: Columns, near: list[Column], content: Content) -> list[Column]:
    ranks = {column: rank for column in near if (rank := _prompt_rank(column)) is not None}
    if not ranks:
        is_sure = content.kind == "named"
        texts = [c for c in near if c.role is Role.GENERIC and c.is_text and c.is_prose]
        texts += [c for c in near if c.role is Role.UNKNOWN and _is_put_to_the_model(c, content)]
        before = columns.all[: columns.all.index(content.output)] if is_sure else []
        earlier = [c for c in near if c.is_text and c.is_prose and c in before]
        texts += [c for c in earlier if c.role is Role.OBSERVATION]
        texts += [c for c in earlier if c.role is Role.UNKNOWN and c.varies and len(earlier) == 1]
        return [c for c in texts if is_sure and not _is_inside(content.output, c)][:1]
    best = min(ranks, key=lambda c: (not c.varies, ranks[c], len(c.words) > 2, -c.length))
    siblings = {c.phrase: c for c in near if c.path[:-1] == best.path[:-1] and c.is_text}
    for parts in ("instruction", "input"), ("instruction", "context"), ("context", "question"):
        if best.phrase in parts and all(part in siblings for part in parts):
            return [siblings[part] for part in parts]
    return [best]


def _is_put_to_the_model(column: Column, content: Content) -> bool:
    """Whatever its name, prose that asks something, or that several outputs share."""
    if not (column.is_text and column.is_prose and column.varies):
        return False
    if sum("?" in text for text in column.texts) * 2 > len(column.texts):
        return True
    return 2 < len(set(column.texts)) <= len(content.cells) / 2 and column.length > 30


def _prompt_rank(column: Column) -> int | None:
    """How likely a column is to be the prompt: lower is likelier, and None is not at all."""
    if column.conversations:
        is_asked = any(m["role"] == "user" for messages in column.conversations for m in messages)
        return -1 if is_asked and column.role not in (Role.JUDGEMENT, Role.REFERENCE) else None
    if column.role is not Role.PROMPT or not column.is_text or not column.values:
        return None
    named = [w for name in reversed(column.names) for w in reversed(phrase(name).split("_"))]
    word = next(word for word in named if word in PROMPT_WORDS)
    if word in _WEAK_PROMPTS and not column.is_prose:
        return None
    return PROMPT_WORDS.index(word) + (0 if column.is_prose else len(PROMPT_WORDS))


def has_prompt(columns: Columns, output: Column) -> bool:
    near = columns.beside(output.levels)
    return any(_prompt_rank(column) is not None and not is_numeric(column) for column in near)


def is_numeric(column: Column) -> bool:
    """CSV cells are all text, whatever they hold."""
    return bool(column.texts) and all(to_number(text) is not None for text in column.texts[:20])


def is_transcript(text: str) -> bool:
    template = templates.find_template(text)
    messages = template(text, "system") if template else []
    has_reply = any(m["role"] == "assistant" and m["content"].strip() for m in messages)
    return has_reply and any(message["role"] == "user" for message in messages)
