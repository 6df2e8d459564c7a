"""Find the model's text among a sample's columns, and what prompted it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...renderer.dashboard_lib.fieldpath import Path, Wild
from ...renderer.dashboard_lib.formats import templates
from ...renderer.dashboard_lib.formats.values import to_number
from ...renderer.dashboard_lib.rollout import Message
from .columns import Cell, Column, Columns, is_sentence
from .names import OUTPUT_ROLES, PROMPT_WORDS, Role, phrase, vocabulary

_CHOSEN = vocabulary("chosen preferred winner winning accepted positive")
_REJECTED = vocabulary("rejected reject dispreferred loser losing negative")
_TURN_LISTS = vocabulary("turn action dialogue dialog conversation move interaction exchange")
_MAYBE_TURN_LISTS = vocabulary("step history round trajectory traj trace transcript")
_VERSIONS_OF_ONE_TEXT = vocabulary("raw full clean cleaned text str final decoded with without")
_WEAK_PROMPTS = vocabulary("task goal source user human request context document q prefix")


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


def find_content(columns: Columns) -> list[Content]:
    """One answer, or one for each of several models' outputs that share the records."""
    if pair := _preference_pair(columns):
        return [pair]
    output = _best_output(columns)
    whole = _whole_exchange(columns)
    if whole and not (output and _supersedes(output, whole)):
        return [_with_opening(columns, whole)]
    output = output or _doubtful_output(columns)
    if output is None:
        return []
    rivals = _rivals(columns, output)
    contents = [_completion(columns, column) for column in rivals]
    if len(rivals) > 1:
        shared = frozenset.intersection(*map(_path_words, rivals))
        for content in contents:
            content.qualifier = _path_words(content.output) - shared
    return contents


def _preference_pair(columns: Columns) -> Content | None:
    def sides(side: frozenset[str]) -> list[Column]:
        found = [
            column
            for column in columns.all
            if side & _path_words(column) and column.path[-1:] != (Wild.ITEMS,)
            if column.conversations or (column.is_text and not _is_numeric(column))
            if column.role not in (Role.NOT_PROSE, Role.PROMPT)
            if column.is_prose or column.conversations or column.phrase in ("chosen", "rejected")
        ]
        return sorted(found, key=lambda column: (len(column.words), -column.length))

    for chosen in sides(_CHOSEN):
        for rejected in sides(_REJECTED):
            is_twin = _path_words(chosen) - _CHOSEN == _path_words(rejected) - _REJECTED
            if is_twin and chosen.levels == rejected.levels and chosen is not rejected:
                content = Content("preference_pair", chosen, chosen.levels, {}, "pair")
                content.fields = {"content_chosen": chosen.path, "content_rejected": rejected.path}
                return _with_opening(columns, content)
    return None


def _whole_exchange(columns: Columns) -> Content | None:
    """Messages in which the model speaks, structured or flattened into one text."""
    spoken = [column for column in columns.all if _is_exchange(column)]
    if spoken:
        best = min(
            spoken,
            key=lambda c: (
                c.role in (Role.JUDGEMENT, Role.PROMPT),
                c.phrase not in ("message", "conversation"),
                -sum(map(len, c.conversations)),
            ),
        )
        return Content("conversation_list", best, best.levels, {"content": best.path}, "messages")
    for column in sorted(columns.all, key=lambda column: -column.length):
        if column.is_text and column.role not in (Role.REFERENCE, Role.NOT_PROSE, Role.SYSTEM):
            texts, fields = column.texts[:12], {"content": column.path}
            if any(len(templates.NUMBERED_TURNS.opening.findall(text)) > 1 for text in texts):
                return Content("turn_text", column, column.levels, {**fields}, "turn markers")
            if column.role is not Role.PROMPT and sum(map(_is_transcript, texts)) * 2 > len(texts):
                return Content("conversation_list", column, column.levels, {**fields}, "template")
    return None


def _is_exchange(column: Column) -> bool:
    if column.role is Role.REFERENCE or not column.conversations:
        return False
    if column.role in OUTPUT_ROLES and all(m[0]["role"] == "assistant" for m in _said(column)):
        return False  # a completion: its prompt is elsewhere
    if column.role is Role.PROMPT:
        return all(messages[-1]["role"] == "assistant" for messages in _said(column))
    if column.mostly(dict):
        return False
    speakers = {m.get("name") or m["role"] for messages in _said(column) for m in messages}
    has_reply = any(m["role"] == "assistant" for messages in _said(column) for m in messages)
    return has_reply or len(speakers - {"system", "user", "tool"}) > 1


def _said(column: Column) -> list[list[Message]]:
    return [messages for messages in column.conversations if messages]


def _is_transcript(text: str) -> bool:
    template = templates.find_template(text)
    messages = template(text, "system") if template else []
    has_reply = any(m["role"] == "assistant" and m["content"].strip() for m in messages)
    return has_reply and any(message["role"] == "user" for message in messages)


def _supersedes(output: Column, whole: Content) -> bool:
    """Whether the exchange is only what led up to an output that is stored apart."""
    column = whole.output
    if output is column or output.role is Role.EXCERPT:
        return False
    if column.role is Role.JUDGEMENT:
        return True
    if output.levels[: len(column.levels)] != column.levels:
        return False
    if column.conversations:
        return all(messages[-1]["role"] == "user" for messages in _said(column)) and not any(
            text and any(text == m["content"] for messages in _said(column) for m in messages)
            for text in output.texts[:3]
        )
    pairs = [(text, column.at(cell)) for cell, text in output.cells.items()][:12]
    return not any(isinstance(a, str) and isinstance(b, str) and a.strip() in b for a, b in pairs)


def _best_output(columns: Columns) -> Column | None:
    """The field that is named as the model's, if any."""
    found = [column for column in columns.all if _output_role(column) in OUTPUT_ROLES]
    found = [column for column in found if not _is_numeric(column) or _has_prompt(columns, column)]
    if not found:
        return None
    longest = max(column.length for column in found)

    def rank(column: Column) -> tuple[bool, bool, int, bool, float]:
        role = _output_role(column)
        is_extract = role is Role.PREDICTION and column.length * 3 < longest
        is_constant = len(column.values) > 3 and not column.varies
        is_plain = len(column.words) == 1 or bool(set(column.words) & {"raw", "full", "model"})
        return (
            not column.values,
            is_constant or is_extract,
            role.value,
            not is_plain,
            -column.length,
        )

    best = min(found, key=rank)
    if best.role in (Role.PREDICTION, Role.EXCERPT):
        programs = (c for c in columns.all if c.phrase in ("code", "program") and c.is_text)
        return next((c for c in programs if c.length > 3 * best.length), best)
    return best


def _output_role(column: Column) -> Role:
    if column.conversations:
        starts_with_reply = all(messages[0]["role"] == "assistant" for messages in _said(column))
        is_candidate = column.role not in (Role.REFERENCE, Role.JUDGEMENT, Role.PROMPT)
        return Role.RESPONSE if starts_with_reply and is_candidate else Role.UNKNOWN
    return column.role if column.is_text else Role.NOT_PROSE


def _doubtful_output(columns: Columns) -> Column | None:
    """Text that may be the model's. The signals decide whether there is evidence enough."""
    is_log = any(column.phrase in ("level", "levelname") for column in columns.all)

    def rank(column: Column) -> int | None:
        if not column.is_text or (len(column.values) > 3 and not column.varies):
            return None
        if column.role is Role.AMBIGUOUS:
            is_list_of_options = column.phrase == "choice" and column.length < 80
            if column.is_prose and not is_list_of_options:
                return 0
            return 3 if column.phrase == "answer" else None
        if not column.is_prose or (is_log and column.phrase == "message"):
            return None
        if column.phrase == "target":
            return 5
        return {Role.GENERIC: 1, Role.UNKNOWN: 2, Role.JUDGEMENT: 4, Role.REASONING: 4}.get(
            column.role
        )

    ranks = {column: place for column in columns.all if (place := rank(column)) is not None}
    return min(ranks, key=lambda column: (ranks[column], -column.length), default=None)


def _rivals(columns: Columns, output: Column) -> list[Column]:
    """`response_a` and `response_b` are two models' answers; `raw_response` is not."""
    if output.role not in (*OUTPUT_ROLES, Role.AMBIGUOUS):
        return [output]
    alike = [
        column
        for column in columns.all
        if column.role is output.role and column.is_text and column.levels == output.levels
        if len(column.path) == len(output.path) and set(column.words) & set(output.words)
        if not set(column.words) & _VERSIONS_OF_ONE_TEXT or column.name == output.name
        if len(column.words) > 1 or len(column.names) > 1
        if column is output or column.values != output.values
    ]
    return alike if output in alike and len(alike) <= 8 else [output]


def _path_words(column: Column) -> frozenset[str]:
    return frozenset(word for name in column.names for word in phrase(name).split("_"))


def _completion(columns: Columns, output: Column) -> Content:
    is_named = _output_role(output) in OUTPUT_ROLES
    is_ambiguous = output.role in (Role.AMBIGUOUS, Role.GENERIC, Role.JUDGEMENT, Role.REFERENCE)
    kind = "named" if is_named else "ambiguous" if is_ambiguous else "unnamed"
    content = Content("prompt_completion", output, output.levels, {}, kind)
    if not is_named:
        content.notes.append(f"Guessed that {output.dotted!r} is the model's text.")
    near = columns.beside(output.levels)
    reasoning = _first(near, Role.REASONING, output, len(output.levels))
    if _is_list_of_turns(columns, output):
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
    _with_opening(columns, content)
    if list(content.fields) == ["content_completion"] and output.is_text and not is_named:
        content.format, content.fields = "raw_text", {"content": content.fields.popitem()[1]}
    return content


def _is_list_of_turns(columns: Columns, output: Column) -> bool:
    if not output.levels or output.levels[-1][-1] is not Wild.ITEMS:
        return False
    level = output.levels[-1]
    name = phrase(level[-2]) if len(level) > 1 and isinstance(level[-2], str) else ""
    if name in _TURN_LISTS or _observations(columns, output):
        return bool(name)
    outcomes = ("reward", "total_reward", "score", "success", "final_reward")
    is_scored_whole = any(c.phrase in outcomes for c in columns.beside(output.levels[:-1]))
    return name in _MAYBE_TURN_LISTS and (is_scored_whole or output.phrase == "action")


def _observations(columns: Columns, output: Column) -> Column | None:
    """What the environment said at each turn: in the same items, or in a parallel list."""
    for column in columns.all:
        is_feedback = column.phrase == "feedback" and output.phrase == "action"
        if (column.role is Role.OBSERVATION or is_feedback) and column.is_text:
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
    seen = _observations(columns, output) or _first(per_turn, Role.OBSERVATION, output)
    if seen and not asked and seen.levels == output.levels:
        # Within a turn's object, what was written first happened first.
        asked = seen if columns.all.index(seen) < columns.all.index(output) else None
    if asked:
        content.fields["content_turn_prompts"] = _all_items(asked)
        content.prompt = asked
    if seen and seen is not asked:
        content.fields["content_observations"] = _all_items(seen)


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


def _with_opening(columns: Columns, content: Content) -> Content:
    """Add the prompt and the system prompt, unless the text already has them."""
    near = [column for column in columns.beside(content.levels) if column is not content.output]
    roles = {m["role"] for messages in content.output.conversations for m in messages}
    if content.kind == "template" or any(map(_is_transcript, content.output.texts[:3])):
        roles = {"system", "user"}
    prompts = [] if "user" in roles else _prompts(near, content)
    if prompts:
        content.prompt = prompts[0]
        paths = [column.path for column in prompts]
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


def _prompts(near: list[Column], content: Content) -> list[Column]:
    ranks = {column: rank for column in near if (rank := prompt_rank(column)) is not None}
    if not ranks:
        is_sure = content.kind == "named"
        texts = [c for c in near if c.role is Role.GENERIC and c.is_text and c.is_prose]
        return [c for c in texts if is_sure and not _is_inside(content.output, c)][:1]
    best = min(ranks, key=lambda column: (not column.varies, ranks[column], -column.length))
    siblings = {c.phrase: c for c in near if c.path[:-1] == best.path[:-1] and c.is_text}
    for parts in ("instruction", "input"), ("instruction", "context"), ("context", "question"):
        if best.phrase in parts and all(part in siblings for part in parts):
            return [siblings[part] for part in parts]
    return [best]


def prompt_rank(column: Column) -> int | None:
    """How likely a column is to be the prompt: lower is likelier, and None is not at all."""
    if column.conversations:
        is_asked = any(m["role"] == "user" for messages in _said(column) for m in messages)
        return -1 if is_asked and column.role not in (Role.JUDGEMENT, Role.REFERENCE) else None
    if column.role is not Role.PROMPT or not column.is_text or not column.values:
        return None
    named = [w for name in reversed(column.names) for w in reversed(phrase(name).split("_"))]
    word = next(word for word in named if word in PROMPT_WORDS)
    if word in _WEAK_PROMPTS and not column.is_prose:
        return None
    return PROMPT_WORDS.index(word) + (0 if column.is_prose else len(PROMPT_WORDS))


def _has_prompt(columns: Columns, output: Column) -> bool:
    near = columns.beside(output.levels)
    return any(prompt_rank(column) is not None and not _is_numeric(column) for column in near)


def _is_numeric(column: Column) -> bool:
    """CSV cells are all text, whatever they hold."""
    return bool(column.texts) and all(to_number(text) is not None for text in column.texts[:20])
