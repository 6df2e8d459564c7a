"""Candidates for the model's text: each column that may hold it, and the evidence for it."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from types import NoneType

from ...renderer.dashboard_lib.core.fieldpath import NUMBER, Wild
from ...renderer.dashboard_lib.core.rollout import is_policy
from ...renderer.dashboard_lib.core.values import to_number, to_score
from ...renderer.dashboard_lib.formats import templates
from ..names import (
    BY_MODEL,
    LOOSE_PROMPT_WORDS,
    OUTPUT_ROLES,
    Role,
    describes_its_head,
    names_an_arm,
    phrase,
    role_of,
    vocabulary,
)
from ..sample import Peers
from .columns import MOST_CELLS, Column, Columns
from .preference_pairs import pairs
from .text_comparisons import CELLS_COMPARED, compare_with_others
from .text_model import TextModel
from .texts import OUTCOMES, REWRITTEN, Shape, Text, observations, transcript_of
from .weights import Evidence, points

_MOST_COLUMNS = 12  # the likeliest, which are then compared with each other
_MOST_FOLLOW_UPS, _FEW_RECORDS = 4, 8
_FITTED_NOISE, _MOST_FITTED = 1, 6  # in log-odds
_TURN_LISTS = vocabulary("turn action chat dialogue dialog conversation move interaction exchange")
_MAYBE_TURN_LISTS = vocabulary("step history round trajectory traj trace transcript")
_ACTIONS = vocabulary("action command cmd")
_SPEAKERS = vocabulary("agent speaker player debater")
_JUDGES = vocabulary("annotator judge_model evaluator_model grader_model eval_model")
_OF_A_HIT = vocabulary("chunk_id passage_id docid")
_COUNTERS = vocabulary("id idx index num number")
_ENDS_AN_EPISODE = vocabulary("done terminated")  # as in Gym
_MODEL_MARKERS = re.compile(
    r"</think>|</answer>|</reasoning>|\\boxed\{|<\|\w*(end|eot)\w*\|>|</s>|^ANSWER:"
)
_MEASUREMENT = re.compile(r"-?\d\.\d{4,}(?:e-?\d+)?")
_FRACTION = re.compile(r"-?\d+\.\d*[1-9]\d*")
_TOTAL = re.compile(r"[\d./=() ]+%\)?")
_PATH_OR_TIME = re.compile(r"[\w./-]*/[\w.-]+\.[a-z]\w{1,5}|20\d\d-\d\d-\d\d[T ]\d\d:[\d:.,+Z-]+")
_NAME_FEATURES = {
    Role.RESPONSE: "text_response",
    Role.PREDICTION: "text_prediction",
    Role.OUTPUT: "text_output",
    Role.EXCERPT: "text_possible",
    Role.AMBIGUOUS: "text_possible",
    Role.GENERIC: "text_possible",
    Role.JUDGEMENT: "text_commentary",
    Role.REASONING: "text_commentary",
}


def text_candidates(columns: Columns, path: str) -> list[Text]:
    """The likeliest first, judged without the other roles."""
    usual = [column for column in columns.all if not _is_rare_key(columns, column)]
    found = [text for column in usual for text in _shapes_of(columns, column)]
    longest = max((text.column.length for text in found), default=0)
    for text in found:
        text.evidence |= _name_evidence(text) | _value_evidence(columns, text, longest)
        text.evidence |= _peer_evidence(columns.peers, text)
    found.sort(key=lambda text: -points(text.evidence))
    found, others = found[:_MOST_COLUMNS], found[_MOST_COLUMNS:]
    for text in found:
        compare_with_others(columns, text, found)
    names = {text.column.name for text in found[:1]}  # the same field of further arms
    found += [t for t in others if t.column.role in OUTPUT_ROLES or t.column.name in names]
    _add_fitted_evidence(TextModel(columns, path), found)
    found += pairs(columns)
    return sorted(found, key=lambda text: -points(text.evidence))


def _peer_evidence(peers: Peers, text: Text) -> Evidence:
    is_changing = text.column.path in peers.changing and text.column.role is not Role.JUDGEMENT
    return {
        "text_fixed": text.column.path in peers.fixed,
        "text_changing": is_changing,
        "text_as_in_peers": text.label in peers.agreed.get("text", ()),
    }


def _add_fitted_evidence(model: TextModel, texts: list[Text]) -> None:
    """It does not judge a whole conversation against one reply."""
    for text in (text for text in texts if text.shape in (Shape.COMPLETION, Shape.TURNS)):
        text.odds = model.log_odds(text.column)
    best = max((text.odds for text in texts if text.odds is not None), default=0)
    for text in texts:
        behind = 0 if text.odds is None else best - text.odds
        text.evidence["text_less_likely"] = min(max(0, behind - _FITTED_NOISE), _MOST_FITTED)


def _is_rare_key(columns: Columns, column: Column) -> bool:
    """Whether few of a list's items have it, as when each item is keyed by a tool's name."""
    items = columns.get(column.levels[-1]) if column.levels else None
    is_rare = items is not None and len(column.cells) < 0.1 * len(items.cells)
    return is_rare and not (column.role is Role.RESPONSE and column.is_prose)


def _shapes_of(columns: Columns, column: Column) -> Iterator[Text]:
    if column.conversations:
        starts_with_reply = all(m[0]["role"] == "assistant" for m in column.conversations)
        said = [message for messages in column.conversations for message in messages]
        speakers = {message.get("name") for message in said if is_policy(message)}
        has_other_side = any(message["role"] == "user" for message in said) or len(speakers) > 1
        if starts_with_reply and (column.role in OUTPUT_ROLES or not has_other_side):
            is_unnamed = column.role is not Role.RESPONSE
            yield Text(Shape.COMPLETION, column, {"text_response": is_unnamed, "text_prose": 1})
        elif _model_speaks(column) and not column.mostly(dict):
            yield Text(Shape.MESSAGES, column, {"text_messages": 1})
        return
    if column.is_text and column.is_prose and (shape := _flattened_shape(column)):
        yield Text(shape, column)
        return
    may_be_output = column.role in (*OUTPUT_ROLES, Role.AMBIGUOUS)
    may_be_output |= column.phrase == "raw" and column.is_text
    if column.texts and all(map(_PATH_OR_TIME.fullmatch, column.texts[:8])):
        return
    if _holds_measurements(column) or _holds_totals(column) or _counts_generations(column):
        return
    is_unanswered = column.role is Role.RESPONSE and set(map(type, column.cells.values())) == {
        NoneType
    }
    is_as_in_peers = repr(column.dotted) in columns.peers.agreed.get("text", ())
    if (
        is_unanswered
        or (is_as_in_peers and not column.mostly(dict, list))
        or (column.is_text and (may_be_output or column.is_prose or _is_marked(column)))
    ):
        evidence: Evidence = {"text_number": column.is_numeric and _has_a_reply(columns, column)}
    elif may_be_output and _is_parsed_answer(columns, column):
        evidence = {"text_object": not column.texts}
    else:
        return
    yield Text(Shape.COMPLETION, column, dict(evidence))
    if column.levels and column.levels[-1][-1] is Wild.ITEMS:
        yield Text(Shape.TURNS, column, evidence | _turn_evidence(columns, column))


def _has_a_reply(columns: Columns, column: Column) -> bool:
    near = columns.beside(column.levels)
    return any(c.role is Role.RESPONSE and c.is_text and not c.is_numeric for c in near)


def _holds_measurements(column: Column) -> bool:
    """Fractions to many places, such as a similarity to the answer, are not what a model wrote."""
    some = column.values[:CELLS_COMPARED]
    pattern = _FRACTION if describes_its_head(column.name) else _MEASUREMENT
    precise = sum(bool(pattern.fullmatch(value)) for value in some if type(value) is str)
    return precise * 2 > len(some) and len(column.words) > 1


def _counts_generations(column: Column) -> bool:
    """In an evolutionary search, `generation` is the round. A model's digits would be text."""
    return column.phrase in ("generation", "gen") and column.mostly(int)


def _holds_totals(column: Column) -> bool:
    """Such as `43/304 = 14%`, where only the file's name suggests a model's text."""
    is_unnamed = not any(isinstance(token, str) for token in column.path)
    some = column.texts[:CELLS_COMPARED]
    return is_unnamed and bool(some) and all(map(_TOTAL.fullmatch, some))


def _is_marked(column: Column) -> bool:
    some = column.texts[:CELLS_COMPARED]
    return sum(bool(_MODEL_MARKERS.search(text[-400:])) for text in some) > 0.3 * len(some)


def _model_speaks(column: Column) -> bool:
    messages = [message for messages in column.conversations for message in messages]
    speakers = {message.get("name") or message["role"] for message in messages}
    has_reply = any(message["role"] == "assistant" for message in messages)
    return has_reply or len(speakers - {"system", "user", "tool"}) > 1


def _flattened_shape(column: Column) -> Shape | None:
    texts = column.texts[:6]
    numbered = templates.NUMBERED_TURNS.opening
    if any("Turn " in text and len(numbered.findall(text)) > 1 for text in texts):
        return Shape.NUMBERED_TURNS
    is_template = sum(bool(transcript_of(text)) for text in texts) * 2 > len(texts)
    return Shape.TEMPLATE if is_template else None


def _is_parsed_answer(columns: Columns, column: Column) -> bool:
    """An answer or a tool call that was stored as an object or a number, not as text."""
    if not column.path or not isinstance(column.path[-1], str) or not column.varies:
        return False
    if column.is_numeric:
        return column.role in OUTPUT_ROLES and not describes_its_head(column.name)
    if column.texts:  # text in some records, and calls in others
        return True
    if column.mostly(list):
        items = [item for value in column.values[:8] if type(value) is list for item in value]
        is_call = (type(item) is dict and (len(item) == 1 or "arguments" in item) for item in items)
        return bool(items) and all(is_call) and len(column.cells) > 1
    inside = [c for c in columns.all if c.path[: len(column.path)] == column.path and c != column]
    if any(c.role is Role.PROMPT or c.phrase in OUTCOMES | {"usage"} for c in inside):
        return False  # a whole record
    written = (c for c in inside if c.is_text and c.varies)
    return column.mostly(dict) and any(
        to_score(c.values[0]) is None or c.is_numeric for c in written
    )


def _turn_evidence(columns: Columns, column: Column) -> Evidence:
    level = column.levels[-1]
    name = phrase(str(level[-2])) if len(level) > 1 else ""  # a record that is a list has none
    is_scored_whole = any(c.phrase in OUTCOMES for c in columns.beside(column.levels[:-1]))
    per_turn = [c for c in columns.beside(column.levels) if c.levels == column.levels]
    is_acted = column.phrase in _ACTIONS or any(c.phrase in _ENDS_AN_EPISODE for c in per_turn)
    has_prompts = any(c.role is Role.PROMPT and c.is_text for c in per_turn)
    is_spoken = not has_prompts and any(c.phrase in _SPEAKERS and c.varies for c in per_turn)
    is_episode = name in _MAYBE_TURN_LISTS and (is_scored_whole or is_acted or is_spoken)
    is_chain = name == "step" and column.path[-1] is Wild.ITEMS  # of thought
    is_episode |= is_chain and NUMBER not in column.name
    has_actions = name in _MAYBE_TURN_LISTS and any(c.phrase in _ACTIONS for c in per_turn)
    side = column.path[len(column.levels[-1]) :][:1] or (column.name,)
    is_exchange = phrase(str(side[0])) == "assistant" and any(c.phrase == "user" for c in per_turn)
    is_episode |= is_exchange and name.rpartition("_")[2] in _MAYBE_TURN_LISTS
    is_counted = any(_counts_turns(c, has_actions=has_actions) for c in per_turn)
    is_numbered = "turn" in column.words and NUMBER in column.name  # `turn1_reply`, `turn2_reply`
    is_counted |= is_numbered
    if is_numbered or _are_follow_ups(columns, column):
        is_episode = has_prompts = True
    is_whole_run = len(columns.records) == 1 and len(column.levels) == 1 and len(column.cells) > 30
    return {
        "turns": 1.7 if is_whole_run else 1,
        "turns_named": name.removesuffix("_history") in _TURN_LISTS or is_episode,
        "turns_counted": is_counted,
        "turns_uneven": _are_uneven(columns, column),
        "text_own_prompt": has_prompts,
        "turns_observed": observations(columns, column) is not None,
    }


def _counts_turns(column: Column, *, has_actions: bool) -> bool:
    """Whether `turn_idx` counts along each list. Only beside actions does a `step` do that."""
    counted = set(column.words) - _COUNTERS
    if not column.is_numeric or not (counted == {"turn"} or (counted == {"step"} and has_actions)):
        return False
    offsets = {(to_number(number) or 0) - cell[-1] for cell, number in column.cells.items()}
    return offsets in ({0}, {1}) and column.varies


def _are_uneven(columns: Columns, column: Column) -> bool:
    """Each prompt gets as many samples. Episodes run for as long as they need."""
    sizes = [size for size in columns.sizes(column.levels[-1]).values() if size]
    # Joining the items of a document's lists would renumber its records, and with them old keys.
    is_a_record = column.path == (Wild.ITEMS,)
    is_named = not is_a_record and column.role in (*OUTPUT_ROLES, Role.AMBIGUOUS)
    is_bare = column.path[-1] is Wild.ITEMS and not is_named
    is_message = column.phrase == "message" and max(sizes, default=0) > 2
    near = columns.beside(column.levels)
    is_scored = any(c.phrase in OUTCOMES and len(c.levels) == len(column.levels) for c in near)
    others = (c for c in near if c is not column)
    has_answer = any(c.role in (*OUTPUT_ROLES, Role.AMBIGUOUS) and c.is_prose for c in others)
    counts = Counter(sizes)
    is_irregular = len(sizes) >= 15 and len(counts) > 2 and max(counts.values()) < 0.7 * len(sizes)
    is_uneven = len(sizes) > 3 and (len(counts) > 3 or (is_a_record and is_irregular) or is_message)
    return is_bare and is_uneven and not is_scored and not has_answer


def _are_follow_ups(columns: Columns, column: Column) -> bool:
    """Whether one example's few `questions` and `outputs` are a conversation, as in MT-Bench."""
    asked = [c for c in columns.beside(column.levels) if c.phrase == "question" and c.levels]
    names = {c.phrase for c in columns.beside(column.levels)}
    is_short = max(columns.sizes(column.levels[-1]).values()) <= _MOST_FOLLOW_UPS
    is_one_example = bool(names & {"id", "question_id"}) and not names & (OUTCOMES | {"step"})
    differ = any(len(set(c.texts)) > 0.9 * len(c.texts) for c in asked)
    return column.path[-1] is Wild.ITEMS and differ and is_short and is_one_example


def _is_a_played_history(text: Text) -> bool:
    """A `prompt` that grew turn by turn. Few-shot examples would be the same in every record."""
    said = [[m["content"] for m in own if is_policy(m)] for own in text.conversations]
    return min(map(len, said)) > 3 and len(set(map(repr, said))) * 2 > len(said) > 1


def _name_evidence(text: Text) -> Evidence:
    role = text.column.role
    if text.shape is Shape.MESSAGES:
        is_answered = all(messages[-1]["role"] == "assistant" for messages in text.conversations)
        is_answered = is_answered or _is_a_played_history(text)
        is_other = role in (Role.REFERENCE, Role.JUDGEMENT, Role.PROMPT)
        return {
            "text_other": is_other * (1 if is_answered and role is not Role.REFERENCE else 2.5),
            "text_possible": text.column.phrase in ("message", "conversation"),
        }
    if role is Role.UNKNOWN:
        is_arm = names_an_arm(text.column.name)
        return {"text_by_model": is_arm or bool(BY_MODEL.intersection(text.column.words))}
    if role is Role.PROMPT and text.column.words[0] == "generated":
        return {"text_possible": 1, "text_by_model": 1}  # unless another text answers it
    if role is Role.PROMPT and text.column.words[-1] in LOOSE_PROMPT_WORDS - {"user", "human"}:
        return {"text_commentary": 2}
    if role is Role.PREDICTION and "model" in text.column.words and text.column.length > 100:
        role = Role.RESPONSE  # `model_answer` is an extract only if it is short
    if role is Role.REASONING and (BY_MODEL | {"response"}).intersection(text.column.words):
        return {"text_possible": 1}  # all that there is, where no answer could be parsed from it
    evidence: Evidence = {_NAME_FEATURES.get(role, "text_other"): 1}
    is_label = not text.column.is_prose and 0 < len(set(text.column.texts)) * 2 < len(text.cells)
    is_described = describes_its_head(text.column.name) and not text.column.is_named_for_a_model
    evidence["text_described"] = is_label and is_described
    if role in OUTPUT_ROLES:
        qualifiers = set(text.column.words[:-1])
        evidence["text_by_model"] = (
            bool(qualifiers & (BY_MODEL | {"raw", "full"})) or (len(text.column.words) == 1) / 4
        )
    elif role is Role.AMBIGUOUS:
        evidence["text_by_model"] = bool(REWRITTEN.intersection(text.column.words))
    elif role is Role.GENERIC:
        evidence["text_by_model"] = "raw" in text.column.words
    elif role is Role.PROMPT and text.shape is Shape.TEMPLATE:
        evidence["text_other"] = 2  # few-shot examples or earlier turns
    return evidence


def _value_evidence(columns: Columns, text: Text, longest: float) -> Evidence:
    column = text.column
    evidence: Evidence = {"text_constant": len(column.values) > 3 and not column.varies}
    holder = columns.get(column.levels[-1]) if column.levels else None
    possible = len(holder.cells) if holder else len(columns.records)
    filled = len(column.values) / max(possible, len(column.cells), 1)
    outer = columns.get(column.levels[0][:-1]) if column.levels else None
    if outer and len(outer.cells) > _FEW_RECORDS and len(column.cells) < MOST_CELLS:
        filled = min(filled, len({cell[0] for cell in column.cells}) / len(outer.cells))
    is_text_elsewhere = outer and outer.texts and column.path != column.levels[0]
    evidence["text_retrieved"] = _is_retrieved(columns, column)
    evidence["text_options"] = _are_options(columns, column)
    evidence["text_after_judge"] = _follows_a_judge(columns, column)
    evidence["text_missing"] = 2 if is_text_elsewhere else max(0, 1 - filled / 0.7)
    if column.texts and not column.conversations:
        evidence["text_prose"] = column.is_prose
        evidence["text_longest"] = max(0, 1 + math.log10((column.length + 1) / (longest + 1)))
        is_dataset_name = column.phrase == "solution" or column.role is Role.PROMPT
        evidence["text_markers"] = _is_marked(column) and not is_dataset_name
    if text.shape is not Shape.COMPLETION and text.shape is not Shape.TURNS:
        replies = [sum(map(is_policy, messages)) for messages in text.conversations]
        evidence["text_own_prompt"] = text.has_own_prompt
        evidence["text_snapshots"] = _are_snapshots(column)
        evidence["text_many_turns"] = min(1, (sum(replies) / len(replies) - 1)) if replies else 0
    return evidence


def _are_options(columns: Columns, column: Column) -> bool:
    """A few short `choices`, beside the letter or number of the right one."""
    if column.phrase != "choice" or column.path[-1:] != (Wild.ITEMS,) or column.length > 150:
        return False
    near = columns.beside(column.levels[:-1])
    keys = (c for c in near if c.role is Role.REFERENCE or c.phrase == "answer")
    return any(c.mostly(str, int) and not c.mostly(bool) and c.length < 3 for c in keys)


def _follows_a_judge(columns: Columns, column: Column) -> bool:
    """As AlpacaEval's `raw_completion` follows `annotator`, which follows the model's `output`."""
    if column.role not in OUTPUT_ROLES or BY_MODEL.intersection(column.words):
        return False
    earlier = [c for c in columns.beside(column.levels) if c.place < column.place and c.is_text]
    judges = [c.place for c in earlier if c.phrase in _JUDGES and not c.is_prose]
    replies = [c.place for c in earlier if c.role in OUTPUT_ROLES and c.is_prose and c.varies]
    return bool(judges and replies) and min(replies) < max(judges)


def _is_retrieved(columns: Columns, column: Column) -> bool:
    """Whether it is one of a search's hits, which say what document they are from."""
    if role_of(column.name) is Role.AMBIGUOUS:
        return False
    if not column.levels:  # a row for each hit
        names = {c.phrase for c in columns.beside(())}
        return column.role is Role.GENERIC and "rank" in names and bool(names & _OF_A_HIT)
    beside = [c for c in columns.beside(column.levels) if c.levels]
    prompts = (
        c for c in beside if c.role is Role.PROMPT and LOOSE_PROMPT_WORDS.isdisjoint(c.words)
    )
    is_an_exchange = any(c.is_prose for c in prompts) or any("reward" in c.words for c in beside)
    is_named = column.role in OUTPUT_ROLES
    return any(c.phrase in _OF_A_HIT for c in beside) and not (is_an_exchange or is_named)


def _are_snapshots(column: Column) -> bool:
    """Whether most of a record's conversations are only the start of a later one."""
    cells = islice(column.cells.items(), 40) if column.levels else ()
    lists = [(cell[0], value) for cell, value in cells if type(value) is list and value]
    continued = sum(
        any(a == b and len(later) > len(own) and later[: len(own)] == own for b, later in lists)
        for a, own in lists
    )
    return continued * 2 >= len(lists) > 0
