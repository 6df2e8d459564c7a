"""What a printed label suggests. Its words are those of `names`, and a few that only logs use."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import lru_cache

from .. import names
from ..names import vocabulary


class LabelRole(Enum):
    """What a label's name suggests. It guides the split only; fields are ranked afterwards."""

    OUTPUT = auto()
    MAYBE_OUTPUT = auto()
    PROMPT = auto()
    REFERENCE = auto()
    SCORE = auto()
    OBSERVATION = auto()
    NONE = auto()


TEXT_ROLES = (LabelRole.OUTPUT, LabelRole.MAYBE_OUTPUT, LabelRole.PROMPT)
OUTPUT_ROLES = (LabelRole.OUTPUT, LabelRole.MAYBE_OUTPUT)

_SENTENCE = re.compile(r"(?i)\b(?:the|is|are|we|this|here|of|to|or|and|has|have)\b")
_MEASURES = vocabulary(
    "len length token id time timing count shape size path dir file type mask template config info"
    " plot figure"
)
_STATISTICS = vocabulary("num max min avg mean average total system tokenized")
_SCORES = vocabulary(
    "reward score correct correctness success acc accuracy advantage passed metric verdict grade em"
    " match"
)
# As whole labels. Within a longer one, such as `HTTP Request`, they mean something else.
_WHOLE_PROMPTS = vocabulary("you in original prefix goal scenario situation article document q")
_WHOLE_ANSWERS = vocabulary(
    "content text answer a ans solution solution_str solution_string sample candidate attempt"
    " summary translation action thought agent model ai bot gpt llm code story out actual got"
    " paraphrase rewrite rewritten caption"
)
_PIPS_OUTPUT = (("line", "of", "output"), ("end", "of", "output"))  # around a failed build's
_ENVIRONMENT = vocabulary("observation obs environment env tool feedback")


@lru_cache(maxsize=4096)
def label_role(name: str) -> LabelRole:
    """The first role that fits, the most specific first."""
    parts = names.words(name)
    if parts[-3:-1] in (("reward", "of"), ("reward", "for")) or parts[-4:-2] == ("reward", "of"):
        return LabelRole.SCORE
    present, whole = set(parts), "_".join(parts).removeprefix("full_").removeprefix("raw_")
    is_sentence = name.count(" ") > 2 and _SENTENCE.search(name)
    if not parts or is_sentence or (name.count(" ") == 2 and parts[0] in ("the", "this")):
        return LabelRole.NONE
    if whole in ("total", "total_reward", "total_score") or name == "r":
        return LabelRole.SCORE
    if parts[-1] in _MEASURES or parts[0] in _STATISTICS:
        return LabelRole.NONE
    if len(parts) > 1 and (parts[-1] == "end" or parts in _PIPS_OUTPUT):
        return LabelRole.NONE  # the text is above `--- output end ---`
    if parts[-1] in _SCORES or parts[-2:] == ("f", "1"):
        return LabelRole.SCORE
    if whole in _WHOLE_ANSWERS or names.names_an_arm(name) or names.names_a_model(name):
        return LabelRole.MAYBE_OUTPUT
    if present & (names.REFERENCE_WORDS - {"shot"} | {"ground", "sol"}) or whole == "actual_answer":
        return LabelRole.REFERENCE
    if _names_an_output(name):
        is_about_a_text = names.role_of(name) is names.Role.NOT_PROSE  # such as `Output directory`
        return LabelRole.NONE if is_about_a_text else LabelRole.OUTPUT
    if whole in _WHOLE_PROMPTS or present & {*names.PROMPT_WORDS} - _WHOLE_PROMPTS - {
        "request",
        "seed",
    }:
        return LabelRole.PROMPT
    if present & _ENVIRONMENT:
        return LabelRole.OBSERVATION
    return LabelRole.MAYBE_OUTPUT if "answer" in parts and not name.isascii() else LabelRole.NONE


def _names_an_output(name: str) -> bool:
    present = set(names.words(name))
    if present & {"extracted", "parsed", "action"} or present == {"n", "predict"}:
        return False
    is_the_models = present & names.BY_MODEL and present & {"answer", "text", "solution"}
    if "a" in present and names.role_of(name) is names.Role.PREDICTION:
        return True
    return bool(is_the_models or names.head_roles(name) & set(names.OUTPUT_ROLES))
