"""What a list or an object in a record is: messages, tokens, a tuple, samples or a map by id."""

from __future__ import annotations

import re
from itertools import islice
from typing import Any

from ...renderer.dashboard_lib.core import fieldpath
from ...renderer.dashboard_lib.core.fieldpath import Path
from ...renderer.dashboard_lib.formats.dialects import (
    ROLES,
    decoded,
    is_conversation,
    is_message,
    speaker_of,
)
from ..names import OUTPUT_ROLES, Role, phrase, role_of, words

_NAMES_A_CONTAINER = re.compile(r"(s|list|metadata|info|extra)$", re.IGNORECASE)
_SERVER_REPLY = re.compile(r""""object": ?"(chat\.|text_|response")|"candidates": ?\[\s*\{""")
_LOOKS_LIKE_AN_ID = re.compile(r"[\d ]")
_NUMBERED_KEY = re.compile(r"(\D+)(\d{1,7})(\D*)")
_CHECKPOINT = re.compile(r"(?i)(?<![a-z])(?:step|iter|iteration|checkpoint|ckpt|epoch)[ _-]?\{\}")
_LONG_REPR, _MANY_TEXTS, _MANY_REPLIES = 120, 40, 8


def opened(path: Path, value: Any) -> Any:
    """A list, an object or a server's reply that is stored as text. A model's JSON stays text."""
    if type(value) is not str or not path:
        return value
    is_container = isinstance(path[-1], str) and _NAMES_A_CONTAINER.search(path[-1])
    is_reply = value[:1] == "{" and _SERVER_REPLY.search(value, 0, 300)
    is_cell = len(path) == 1 and (_is_a_repr(value) or _lists_rewards(str(path[0]), value))
    is_stored = is_container or is_reply or is_cell
    return fieldpath.opened(value) if is_stored else value


def _lists_rewards(name: str, cell: str) -> bool:
    return cell[:1] == "[" and "," in cell and phrase(name) in ("reward", "score", "advantage")


def _is_a_repr(cell: str) -> bool:
    """Whether a script wrote a list or a dict of long texts. A model's would be less exact."""
    if len(cell) < _LONG_REPR or not cell.startswith(("['", '["', "{'")) or "\n" in cell:
        return False
    value = fieldpath.opened(cell)
    has_long_items = len(cell) > _LONG_REPR * len(value) / 2
    return not isinstance(value, str) and has_long_items and repr(value) == cell


def are_tokens(items: list[Any]) -> bool:
    """Whether a list holds the pieces of one text, rather than several short answers."""
    some = items[:200]
    if len(some) < 4 or not all(type(item) is str for item in some):
        return False
    starts_a_word = sum(item[:1] in (" ", "Ġ", "▁") for item in some) / len(some)
    is_short = sum(map(len, some)) < 8 * len(some)
    return is_short and 0.2 < starts_a_word < 1 and len(set(some)) > min(len(some) / 2, 20)


def sibling_patterns(value: dict[Any, Any]) -> list[str]:
    """`completion_{}` and `reward_{}`, if numbered fields hold the samples of one prompt."""
    numbers: dict[str, list[int]] = {}
    for key in value:
        if found := _NUMBERED_KEY.fullmatch(str(key)):
            numbers.setdefault(found[1] + fieldpath.NUMBER + found[3], []).append(int(found[2]))
    for pattern, own in numbers.items():
        # `step_1` to `step_5` are the parts of a chain of thought.
        is_spaced = len(own) > 2 and names_checkpoints(pattern) and max(own) > 2 * len(own)
        is_asked = is_spaced and any(role_of(str(key)) is Role.PROMPT for key in value)
        if is_asked and any(is_sentence(value[k]) for k in fieldpath.numbered_keys(value, pattern)):
            return [pattern, *(p for p in numbers if p != pattern and numbers[p] == own)]
        # A sample's text or its score may be missing, where the other is there.
        scores = [
            other
            for other, theirs in numbers.items()
            if len(theirs) > 1 and {"reward", "score"} & set(words(other))
            if len({*own} & {*theirs}) >= max(len(own), len(theirs)) / 2
        ]
        known = {*own}.union(*(numbers[other] for other in scores))
        is_counted = len(own) > 1 and min(known) <= 1 and max(known) - min(known) < len(known)
        is_named = role_of(pattern) in (*OUTPUT_ROLES, Role.AMBIGUOUS)
        if is_counted and is_named and len(own) < len(value):
            texts = [value[key] for key in fieldpath.numbered_keys(value, pattern)]
            if all(isinstance(text, str) for text in texts):
                alike = [other for other in numbers if sorted(numbers[other]) == sorted(own)]
                return list(dict.fromkeys([pattern, *alike, *scores]))
    return []


def names_checkpoints(pattern: str) -> bool:
    """Such as `checkpoint-{}`, where a table has a column for the replies of each."""
    return bool(_CHECKPOINT.search(pattern))


def gathered(value: dict[Any, Any], patterns: list[str]) -> dict[Any, Any]:
    """An object with each run of numbered fields as one list, in step with the first pattern's."""
    if not patterns:
        return value
    rest = dict(value)
    places = fieldpath.numbered_values(value, patterns[0])
    for pattern in patterns:
        found = fieldpath.numbered_values(value, pattern)
        for key in fieldpath.numbered_keys(rest, pattern):
            del rest[key]
        rest[pattern] = [found.get(place) for place in places]
    return rest


def tuple_titles(items: list[Any]) -> list[str]:
    """Names for the parts of `(prompt, response, reward)`. A list of samples has one type."""
    if len(items) > 8:
        return []
    texts = [n for n, item in enumerate(items) if isinstance(item, str)]
    others = [n for n, item in enumerate(items) if isinstance(item, (int, float, dict))]
    if len(items) == 2 and type(items[0]) is int and is_sentence(items[1]):
        return ["at", "text"]
    if len(items) == 2 and is_sentence(items[0]):
        if isinstance(items[1], (bool, float)):
            return ["answer", "score"]
        if items[1] in ("stop", "length", "end_turn", "max_tokens"):
            return ["text", "finish_reason"]
        is_reply = isinstance(items[1], str) and "?" not in items[1]
        return ["prompt", "answer"] if is_reply and items[0].rstrip().endswith("?") else []
    if len(texts) < 2 or not others or not is_sentence(items[texts[0]]) or as_messages(items):
        return []
    titles = {texts[0]: "prompt", texts[1]: "answer"}
    titles |= {n: "score" for n in others[-1:] if isinstance(items[n], (bool, float))}
    return [titles.get(n, f"item {n}") for n in range(len(items))]


def as_messages(value: Any) -> list[Any] | None:
    """The messages that a value holds, if it is a conversation or one turn of it."""
    if isinstance(value, str):
        value = decoded(value)
    first = value[0] if isinstance(value, list) and value else value
    if isinstance(first, dict) and first.keys() & {"response", "completion", "prediction"}:
        return None  # a record with an output field and a speaker's name is not a message
    if isinstance(value, dict):
        is_turn = is_message(value) and str(speaker_of(value)).lower() in ROLES
        return [value] if is_turn else None
    if not is_conversation(value):
        return None
    # Samples that each name their `author` or `source` are not a dialogue.
    has_score = all(isinstance(item, dict) and "score" in item for item in value[:3])
    return None if has_score and "role" not in value[0] else value


def is_keyed_by_id(value: dict[Any, Any]) -> bool:
    """Whether an object's keys are data, such as task names, rather than the names of fields."""
    keys, items = list(map(str, value)), list(value.values())
    numbered = sum(bool(_LOOKS_LIKE_AN_ID.search(key)) for key in keys) >= 0.8 * len(keys)
    roles = {role_of(key) for key in keys}
    shapes = [_shape(item) for item in items]
    if "chosen" in keys or "rejected" in keys or (not numbered and _is_data_frame(items, shapes)):
        return False
    are_tables = len(set(shapes)) == 1 and len(shapes[0]) > 1 and isinstance(items[0], list)
    if is_conversation(items[0]):  # one for each player, unless they are the parts of an exchange
        are_tables = all(map(is_conversation, items)) and roles <= {Role.UNKNOWN, Role.JUDGEMENT}
    are_arms = len(keys) > 1 and (are_tables or all("result" in words(key) for key in keys))
    if not numbered and not are_arms and roles != {Role.UNKNOWN} and len(keys) < 8:
        return False
    if not any(shapes):
        is_uniform = len({type(item) for item in items}) == 1
        stems = {re.sub(r"\d+", "", key) for key in keys}
        are_many = len(stems) == 1 or len(keys) >= 20 or are_prompts(keys)
        are_texts = all(map(is_sentence, items)) and roles == {Role.UNKNOWN}
        are_fields = len(keys) < 8 and all(role_of(key) in OUTPUT_ROLES for key in keys)
        return numbered and is_uniform and (are_many or are_texts) and not are_fields
    if len(keys) == 1:
        return numbered
    usual = max(shapes, key=shapes.count)
    alike = sum(len(shape & usual) * 2 > len(shape | usual) for shape in shapes)
    return alike >= 0.75 * len(shapes) or (numbered and all(shapes))


def is_a_text_by_name(value: dict[Any, Any]) -> bool:
    """Whether it maps many names, such as books', to a text each. No record has so many fields."""
    some = list(islice(value.values(), _MANY_TEXTS))
    return len(some) == _MANY_TEXTS and all(map(is_sentence, some))


def is_a_reply_by_name(value: dict[Any, Any]) -> bool:
    """Whether what is filed under a model's name maps many questions' names to a text each."""
    roles = [role_of(str(key)) for key in value]
    is_unnamed = roles.count(Role.UNKNOWN) >= 0.6 * len(roles) and Role.PROMPT not in roles
    are_texts = all(isinstance(text, str) for text in value.values())
    are_replies = are_texts and sum(map(is_sentence, value.values())) >= 0.8 * len(value)
    return len(value) >= _MANY_REPLIES and is_unnamed and are_replies


def are_texts_by_subject(value: dict[Any, Any]) -> bool:
    """Whether it maps subjects to lists of texts. The columns of a table would be of one length."""
    lists = [own for own in value.values() if type(own) is list and len(own) >= _MANY_REPLIES]
    is_unnamed = all(role_of(str(key)) is Role.UNKNOWN for key in value)
    are_uneven = len(lists) == len(value) and len(set(map(len, lists))) > 3
    return is_unnamed and are_uneven and all(type(own[0]) is str for own in lists)


def are_rows_of_a_table(records: list[Any]) -> bool:
    """Headings such as `GPT-4` and `Option A` look like ids, but every row has the same ones."""
    rows = records[:8]
    if len(rows) < 4 or not all(isinstance(row, dict) for row in rows):
        return False
    stems = {re.sub(r"\d+", "", str(key)) for key in rows[0]}
    is_flat = not any(isinstance(cell, (dict, list)) for cell in rows[0].values())
    return is_flat and len(stems) > 2 and all(row.keys() == rows[0].keys() for row in rows)


def _is_data_frame(items: list[Any], shapes: list[frozenset[str]]) -> bool:
    """As pandas writes one by default: each column maps a row's number to its value."""
    are_rows = len(set(shapes)) == 1 and len(shapes[0]) > 1 and all(map(str.isdecimal, shapes[0]))
    return are_rows and len({type(next(iter(item.values()))) for item in items}) > 1


def are_prompts(keys: list[Any]) -> bool:
    """Whether the keys of an object read as prompts, rather than as headings or ids."""
    spaces = [key.count(" ") if isinstance(key, str) else 0 for key in keys]
    return bool(spaces) and min(spaces) > 0 and sum(spaces) >= 3 * len(spaces)


def is_sentence(value: Any) -> bool:
    """Text of five words or more."""
    return isinstance(value, str) and value.count(" ") > 3


def _shape(item: Any) -> frozenset[str]:
    if isinstance(item, list) and item:
        return frozenset(f"[]{key}" for key in _shape(item[0]))
    return frozenset(map(str, islice(item, 50))) if isinstance(item, dict) else frozenset()
