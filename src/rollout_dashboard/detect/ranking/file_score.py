"""Whether the best reading of a file is rollouts at all, as signals that add up to its score."""

from __future__ import annotations

import re

from ..names import Role, vocabulary, words
from ..signals import LONG, THRESHOLD, Signal, is_named_like_a_dataset, path_signals
from .candidates import Candidate
from .columns import Column
from .content_fields import explanations
from .texts import Shape

NAMED_LIKE_A_DATASET = Signal(-3, "named like a dataset, with no score, model or step")
_STRUCTURED = Signal(2, "several written fields, as a structured reply has")
_LABEL = 60  # characters, at most
_IDENTIFIER = re.compile(r"[A-Za-z][\w./-]{2,80}[-_/]\d{1,9}")
_STEP_FILE = re.compile(r"(?<![a-z])(?:step|iter|iteration)[_-]?\d[^/]*$")
_PROVENANCE = vocabulary(
    "model model_name model_id generator finish_reason stop_reason finish latency temperature"
    " output_token completion_token output_token_count token_out"
)
_OF_SHAPE = {
    Shape.MESSAGES: "a list of messages",
    Shape.PAIR: "a chosen and a rejected text",
    Shape.NUMBERED_TURNS: "text with `Turn N - Speaker:` markers",
    Shape.TEMPLATE: "text in a chat template",
}


def content_signals(best: Candidate, path: str) -> list[Signal]:
    """The signals of a file, given its best reading."""
    text, prompt = best.rows.text, best.prompt.column
    output = text.column
    first = _STRUCTURED if output.parts else _kind_of_text(best)
    signals = [Signal(first.points, f"{first.reason}: {output.spelled}"), *path_signals(path)]
    if output.length >= LONG:
        signals.append(Signal(1, f"long text: {output.spelled}"))
    is_named_for_inputs = words(path.rpartition("/")[2])[0:1] in (("prompt",), ("question",))
    if is_named_for_inputs and text.shape is Shape.MESSAGES and not best.score.fields:
        signals.append(Signal(-3, "named as prompts, with no score"))
    if _is_metrics_table(best):
        signals.append(Signal(-5, "a table of numbers with a short label in each row"))
    if first.points >= THRESHOLD or not first.points:
        return signals
    is_possible = bool(best.evidence["text"].get("text_possible"))
    if prompt and min(prompt.length, output.length) >= LONG and is_possible:
        signals.append(Signal(3, "a long prompt and a long completion"))
    elif prompt and (is_possible or sum(c.is_prose for c in best.rows.near) == 1):
        signals.append(Signal(1, f"a prompt beside it: {prompt.spelled}"))
    return signals + _circumstances(best, path)


def _kind_of_text(best: Candidate) -> Signal:
    text, evidence = best.rows.text, best.evidence["text"]
    output = text.column
    if evidence.get("converts_badly", 0) > 0.9:
        return Signal(-5, "gives no text by the model")
    is_plain_message = output.phrase in ("message", "msg") and not output.conversations
    is_message_of_a_log = is_plain_message and any(
        column.phrase in ("level", "levelname") for column in best.rows.near
    )
    is_constant = evidence.get("text_constant") and not text.is_named
    is_other = evidence.get("text_other", 0) > (text.shape is Shape.MESSAGES)
    are_questions = output.role is Role.PROMPT and all(t.endswith("?") for t in output.texts[:8])
    is_other = is_other and (are_questions or not evidence.get("siblings_differ"))
    if is_message_of_a_log or is_constant or is_other:
        return Signal(-5, "text that is not a model's")
    if text.shape in _OF_SHAPE:
        return Signal(3, _OF_SHAPE[text.shape])
    has_prompt = bool(best.prompt.fields)
    if evidence.get("text_retrieved"):
        return Signal(-5, "passages that a search found")
    is_data = (output.is_numeric and output.length < _LABEL) or (
        evidence.get("text_object") and not _holds_prose(best)
    )
    is_data = is_data and not (
        output.role is Role.RESPONSE and "raw" in output.words and output.texts
    )
    is_data = is_data and not _is_an_explained_verdict(best)
    is_data = is_data or _are_identifiers(output)
    if is_data and not has_prompt and text.shape is not Shape.TURNS and not output.mostly(list):
        return Signal(-5, "numbers, ids or objects, with no prompt")
    if evidence.get("text_described") and (not has_prompt or output.words[-1] == "model"):
        return Signal(0, "a model's name, or a label with no prompt")
    if text.is_named:
        is_alone = len(output.cells) == 1 and not has_prompt and not output.conversations
        if is_alone and not (best.score.fields and output.is_prose):
            return Signal(int(output.is_prose), "one value, which may be a setting")
        return Signal(3, "a field named as a model's output")
    if evidence.get("turns_observed") and evidence.get("text_possible"):
        return Signal(3, "an agent's actions, each with its result")
    if evidence.get("turns_counted") and evidence.get("text_own_prompt") and output.is_prose:
        return Signal(3, "numbered turns, each with its prompt")
    if len(output.cells) == 1 and not best.prompt.evidence.get("prompt_named"):
        return Signal(0, "one value, which may be a setting")
    if evidence.get("text_possible"):
        is_varied = evidence.get("text_markers") or (
            output.length >= 20 and len(set(output.texts)) * 2 > len(output.texts)
        )
        is_answer = evidence.get("text_as_in_peers") or {"answer", "raw"} & set(output.words)
        is_label = output.is_text and not (output.is_prose or is_varied or is_answer)
        is_options = output.phrase == "choice" and output.length < 80
        return Signal(int(not is_label and not is_options), "a name that may mean a model's output")
    if _is_a_category(output):
        return Signal(0, "a few short values that recur, as a category's do")
    return Signal(1, "prose that varies")


def _is_an_explained_verdict(best: Candidate) -> bool:
    """A judge's choice of 1 or 2, with a sentence of its own on each."""
    reasons = explanations(best.rows)
    return any(c.length > _LABEL and len(set(c.texts)) * 2 > len(c.texts) for c in reasons)


def _holds_prose(best: Candidate) -> bool:
    """Whether a parsed answer has sentences in it, such as its reasons."""
    own = best.rows.text.column.path
    inside = (c for c in best.rows.columns.all if c.path[: len(own)] == own)
    return any(c.is_prose and c.varies and c.length > _LABEL for c in inside)


def _is_a_category(output: Column) -> bool:
    """Short samples in a list may well recur, so only a field of its own counts."""
    is_field = bool(output.path) and isinstance(output.path[-1], str)
    recurs = len(set(output.texts)) * 2 <= len(output.texts)
    return is_field and recurs and 0 < output.length < _LABEL


def _is_metrics_table(best: Candidate) -> bool:
    output, steps = best.rows.text.column, best.step.values
    if not output.is_text or best.prompt.fields:
        return False
    if not output.is_prose and len(steps) > 1 and len(set(steps)) == len(steps):
        return True
    others = [column for column in best.rows.scalars if column is not output]
    heads_the_row = output.role is Role.UNKNOWN and all(output.place < c.place for c in others)
    is_label = heads_the_row and output.length < _LABEL and not best.rows.is_rewarded
    return is_label and sum(column.is_numeric for column in others) > 2


def _are_identifiers(output: Column) -> bool:
    """Such as the tasks for which something was `generated`."""
    return len(output.texts) > 2 and all(map(_IDENTIFIER.fullmatch, output.texts))


def _circumstances(best: Candidate, path: str) -> list[Signal]:
    """What tells a model's answers from a dataset's, when the field's name does not."""
    rows, evidence = best.rows, best.evidence["text"]
    near = [column for column in rows.near if column.values]
    signals = []
    if best.evidence["score"].get("score_named"):
        is_summary = len(rows.cells) == 1 and not best.prompt.fields
        signals.append(Signal(1 if is_summary else 2, "a score beside it"))
    if evidence.get("siblings_differ") and rows.text.column.is_prose:
        signals.append(Signal(2, "it varies among records that share a prompt"))
    if evidence.get("text_changing") and best.prompt.fields:
        signals.append(Signal(2, "it differs in another file with the same prompts"))
    elif evidence.get("text_as_in_peers"):
        signals.append(Signal(2, "a file with the same fields has the model's text there"))
    if evidence.get("text_markers") or evidence.get("text_holds_prediction"):
        signals.append(Signal(1, "it has reasoning tags or a final answer"))
    if best.prompt.fields and any(c.role is Role.REFERENCE and c.is_text for c in near):
        signals.append(Signal(1, "a reference answer beside it"))
    has_provenance = any(column.phrase in _PROVENANCE for column in near)
    if len(rows.cells) > 1 and (has_provenance or best.step.column or _STEP_FILE.search(path)):
        signals.append(Signal(1, "a model, a step or a finish reason beside it"))
    if not signals and is_named_like_a_dataset(path):
        signals.append(NAMED_LIKE_A_DATASET)
    if rows.text.original:
        signals.append(Signal(1, "it is another field, rewritten"))
    return signals
