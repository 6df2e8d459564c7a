"""Find the model's text among a sample's columns."""

from __future__ import annotations

from ...renderer.dashboard_lib.fieldpath import Wild
from ...renderer.dashboard_lib.formats import templates
from ...renderer.dashboard_lib.rollout import is_policy
from .columns import Column, Columns
from .exchange import (
    Content,
    completion,
    has_prompt,
    is_list_of_turns,
    is_numeric,
    is_transcript,
    observations,
    with_opening,
)
from .names import BY_MODEL, OUTPUT_ROLES, Role, phrase, vocabulary

_CHOSEN = vocabulary("chosen preferred winner winning accepted positive")
_REJECTED = vocabulary("rejected reject dispreferred loser losing negative")
_VERSIONS_OF_ONE_TEXT = vocabulary(
    "raw full clean cleaned text str final decoded with without formatted processed postprocessed"
)
_OF_A_RECORD = vocabulary("score reward correct is_correct usage")
_EXTRACTED_FROM = vocabulary("code program raw raw_text full_text")


def find_content(columns: Columns) -> list[Content]:
    """One answer, or one for each of several models' outputs that share the records."""
    if pair := _preference_pair(columns):
        return [pair]
    output = _best_output(columns)
    whole = _whole_exchange(columns)
    if whole and not (output and _supersedes(output, whole)):
        return [with_opening(columns, whole)]
    output = output or _structured_output(columns)
    is_named = output is not None
    output = output or _doubtful_output(columns)
    if output is None:
        return []
    rivals = _rivals(columns, output)
    contents = [completion(columns, column, is_named=is_named) for column in rivals]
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
            if column.conversations or (column.is_text and not is_numeric(column))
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
                return with_opening(columns, content)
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
            if column.role is not Role.PROMPT and sum(map(is_transcript, texts)) * 2 > len(texts):
                return Content("conversation_list", column, column.levels, {**fields}, "template")
    return None


def _is_exchange(column: Column) -> bool:
    if column.role is Role.REFERENCE or not column.conversations:
        return False
    if column.role in OUTPUT_ROLES and all(
        m[0]["role"] == "assistant" for m in column.conversations
    ):
        return False  # a completion: its prompt is elsewhere
    if column.role is Role.PROMPT:
        return all(messages[-1]["role"] == "assistant" for messages in column.conversations)
    if column.mostly(dict):
        return False
    speakers = {m.get("name") or m["role"] for messages in column.conversations for m in messages}
    has_reply = any(m["role"] == "assistant" for messages in column.conversations for m in messages)
    return has_reply or len(speakers - {"system", "user", "tool"}) > 1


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
        said = [m["content"] for messages in column.conversations for m in messages if is_policy(m)]
        is_repeated = any(text.strip() in reply for text in output.texts[:3] for reply in said)
        is_open = all(messages[-1]["role"] == "user" for messages in column.conversations)
        # One reply that is not the output is the dataset's.
        has_one_reply = len(said) == len(column.conversations) and output.role is not Role.OUTPUT
        return not is_repeated and (is_open or (has_one_reply and output.is_prose))
    pairs = [(text, column.at(cell)) for cell, text in output.cells.items()][:12]
    return not any(isinstance(a, str) and isinstance(b, str) and a.strip() in b for a, b in pairs)


def _best_output(columns: Columns) -> Column | None:
    """The field that is named as the model's, if any."""
    found = [column for column in columns.all if _output_role(column) in OUTPUT_ROLES]
    found = [column for column in found if not is_numeric(column) or has_prompt(columns, column)]
    if not found:
        return None
    longest = max(column.length for column in found)

    def rank(column: Column) -> tuple[bool, bool, int, bool, bool, float]:
        role = _output_role(column)
        is_extract = role is Role.PREDICTION and column.length * 3 < longest
        is_constant = len(column.values) > 3 and not column.varies
        is_plain = len(column.words) == 1 or bool(set(column.words) & {"raw", "full", "model"})
        return (
            not column.values,
            is_constant or is_extract,
            role.value,
            not BY_MODEL.intersection(column.words),  # a bare `response` beside it is the dataset's
            not is_plain,
            -column.length,
        )

    best = min(found, key=rank)
    if best.role in (Role.PREDICTION, Role.EXCERPT):
        wholes = (c for c in columns.all if c.phrase in _EXTRACTED_FROM and c.is_text)
        best = next((c for c in wholes if c.length > 2 * best.length), best)
    # An agent's final answer is the end of its turns.
    turns = (c for c in found if c.levels[:-1] == best.levels != c.levels)
    return next((c for c in turns if observations(columns, c)), best)


def _structured_output(columns: Columns) -> Column | None:
    """An answer or an action that was stored as the object parsed from it."""
    for column in columns.all:
        if column.path and column.role in OUTPUT_ROLES and column.mostly(dict) and column.varies:
            inside = [c for c in columns.all if c.path[: len(column.path)] == column.path]
            is_a_record = any(c.role is Role.PROMPT or c.phrase in _OF_A_RECORD for c in inside)
            has_words = any(c.is_text and c.varies for c in inside)
            is_asked = has_prompt(columns, column) or is_list_of_turns(columns, column)
            if has_words and is_asked and not is_a_record and isinstance(column.path[-1], str):
                return column
    return None


def _output_role(column: Column) -> Role:
    if column.conversations:
        starts_with_reply = all(
            messages[0]["role"] == "assistant" for messages in column.conversations
        )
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
    if output.role is Role.UNKNOWN and has_prompt(columns, output):
        return _named_for_models(columns, output)
    if output.role not in (*OUTPUT_ROLES, Role.AMBIGUOUS):
        return [output]
    alike = [
        column
        for column in columns.all
        if column.role is output.role and column.is_text and column.levels == output.levels
        if len(column.path) == len(output.path) and _path_words(column) & _path_words(output)
        if not set(column.words) & _VERSIONS_OF_ONE_TEXT or column.name == output.name
        if len(column.words) > 1 or len(column.names) > 1
        if column is output or (column.values != output.values and _is_as_full(column, output))
    ]
    return alike if output in alike and len(alike) <= 8 else [output]


def _named_for_models(columns: Columns, output: Column) -> list[Column]:
    """`base` and `tuned`: texts of about one length, with no one score that rates only one."""
    near = columns.beside(output.levels)
    alike = [
        column
        for column in near
        if column.role is Role.UNKNOWN and column.is_text and column.is_prose and column.varies
        if column.path[:-1] == output.path[:-1] and column.length * 2 > output.length
        if column is output or _is_as_full(column, output)
    ]
    is_scored = any(column.phrase in _OF_A_RECORD for column in near)
    return alike if output in alike and len(alike) <= 8 and not is_scored else [output]


def _is_as_full(column: Column, output: Column) -> bool:
    """`answer_model` beside `model_answer` holds a name, and `formatted_response` a part."""
    pairs = [(str(text), str(output.at(cell))) for cell, text in column.cells.items()][:12]
    if all(ours in theirs or theirs in ours for ours, theirs in pairs):
        return False
    is_constant = output.varies and not column.varies
    return column.is_prose or not (is_constant or column.words[-1:] == ("model",))


def _path_words(column: Column) -> frozenset[str]:
    return frozenset(word for name in column.names for word in phrase(name).split("_"))
