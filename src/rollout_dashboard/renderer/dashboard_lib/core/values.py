"""Read scores, steps and labels from whatever a producer stored."""

from __future__ import annotations

import json
import math
import re
from typing import Any

_VERDICTS = {
    **dict.fromkeys(("c", "true", "yes", "y", "pass", "passed", "correct", "success", "✓"), 1.0),
    **dict.fromkeys(("i", "n", "false", "no", "fail", "failed", "incorrect", "wrong", "✗"), 0.0),
    **dict.fromkeys(("failure", "loss", "lost"), 0.0),
    **dict.fromkeys(("not_attempted", "not attempted"), 0.0),  # SimpleQA's accuracy counts them
    **dict.fromkeys(("win", "won"), 1.0),
    **dict.fromkeys(("p", "partial"), 0.5),
    # What the judges of programming contests say.
    "accepted": 1.0,
    **dict.fromkeys(("rejected", "wrong answer", "runtime error", "presentation error"), 0.0),
    **dict.fromkeys(("compile error", "compilation error"), 0.0),
    **{f"{limit} limit exceeded": 0.0 for limit in ("time", "memory", "output")},
}
TOTAL_KEYS = ("total", "total_reward", "score", "reward", "value", "overall")
_TICKS, _CROSSES = "✓✔✅", "✗✘❌"
_REMARKED_SCORE = re.compile(
    rf"(?:[A-Za-z]+ ?)?(?P<mark>[{_TICKS}{_CROSSES}])\ufe0f? ?[A-Za-z]*[.!]?"
    r"|(?P<number>[-+]?\d+(?:\.\d+)?)(?: ?/ ?(?P<of>\d+(?:\.\d+)?))?(?: \([^()]*\))?"
)
_GROUPED_DIGITS = re.compile(r"[-+]?\d{1,3}(?:([,. '])\d{3})(?:\1\d{3})*(?!\1)[.,]\d+")
_STEP_WORDS = r"global_?step|step|iteration|iter|update|round|cycle|checkpoint|ckpt|batch|epoch"
_NAMED_STEP = re.compile(
    rf"(?<![a-z])({_STEP_WORDS})s?[_=. -]?(\d{{1,15}})(k(?![a-z]))?", re.IGNORECASE
)
_DIGITS = re.compile(r"\d{1,15}")
# Weights & Biases names a table's file by its key, its step and a hash.
LOGGED_TABLE = re.compile(r"_(\d{1,15})_[0-9a-f]{8,20}\.table\.json")
_LARGEST_STEP = 2**53
# What `str()` makes of a one-element tensor or a NumPy scalar.
_PRINTED_NUMBER = re.compile(
    r"(?:tensor|array|(?:np|numpy)\.(?:float|int|bool)\w*)\(\[*([^,()\[\]]+)\]*(?:, *\w+=[^()]*)?\)"
)
_PAD = r"<\|(?:endoftext|end_of_text|pad|finetune_right_pad_id|eot_id)\|>|<pad>|\[PAD\]|</s>|<unk>"
_PADDING = re.compile(rf"\A(?:{_PAD}|<\|im_end\|>|<｜end▁of▁sentence｜>|<eos>)+")


def to_number(value: Any) -> float | None:
    """A finite number, from a number, a boolean, or text such as `0,5`, `85%` or `1 234.5`."""
    if type(value) is str:  # a CSV's Numeral knows its own file's notation
        text = value.strip().replace("\u2212", "-").replace("\xa0", " ").replace("\u202f", " ")
        if text.endswith(")") and (printed := _PRINTED_NUMBER.fullmatch(text)):
            text = printed[1]
        if text.endswith("%"):
            percent = to_number(text.rstrip("% "))
            return None if percent is None else percent / 100
        if grouped := _GROUPED_DIGITS.fullmatch(text):
            text = text.replace(grouped[1], "")
        value = None if "_" in text else text.replace(",", ".")
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def to_score(value: Any) -> float | None:
    """A number or verdict as it is; a list summed; an object by its total, else summed.

    A sum with a part that is NaN or infinite is no score. A null part was not logged.
    """
    if isinstance(value, str):
        verdict = _VERDICTS.get(value.strip().lower())
        if verdict is not None:
            return verdict
        number = to_number(value)
        return _remarked_score(value) if number is None and len(value) < 200 else number
    if isinstance(value, dict):
        total = next((key for key in TOTAL_KEYS if key in value), None)
        return to_score(value[total] if total else list(value.values()))
    if isinstance(value, list):
        if any(map(_is_not_finite, value)):
            return None
        parts = [score for score in map(to_score, value) if score is not None]
        return to_number(sum(parts)) if parts else None
    return to_number(value)


def _remarked_score(text: str) -> float | None:
    """`7/10`, `0.5 (wrong format)`, or a tick or a cross with or without its verdict."""
    found = _REMARKED_SCORE.fullmatch(text.strip())
    if not found:
        return None
    if found["mark"]:
        return float(found["mark"] in _TICKS)
    if found["of"]:
        part, whole = float(found["number"]), float(found["of"])
        return part / whole if 0 < whole >= part else None
    return to_number(found["number"])


def _is_not_finite(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower().lstrip("+-") in ("nan", "inf", "infinity")
    return isinstance(value, float) and not math.isfinite(value)


def to_step(value: Any) -> int | float | None:
    """A number, or the number in a label such as `step_12`."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    number = None if isinstance(value, bool) else to_number(value)
    if number is None and isinstance(value, str):
        named = step_in_name(value)
        digits = _DIGITS.findall(value)
        return named if named is not None else int(digits[-1]) if digits else None
    if number is None or abs(number) > _LARGEST_STEP:
        return None
    return int(number) if number.is_integer() else number


def step_in_name(path: str) -> int | None:
    """The number that follows a step-like word. The deepest wins; an epoch is the last resort."""
    found = _NAMED_STEP.findall(path)
    preferred = [pair for pair in found if pair[0].lower() not in ("epoch", "batch")] or found
    return int(preferred[-1][1]) * (1000 if preferred[-1][2] else 1) if preferred else None


def step_from_path(path: str) -> int | None:
    """What `step_from_path: true` means: a named step, else the path's last number."""
    if table := LOGGED_TABLE.search(path):
        return int(table[1])
    named = step_in_name(path)
    digits = _DIGITS.findall(re.sub(r"(\.[A-Za-z]\w*)+$", "", path))
    return named if named is not None else int(digits[-1]) if digits else None


def to_label(value: Any) -> str | None:
    """An id, group or task as text."""
    if isinstance(value, str):
        return value or None
    if isinstance(value, list):
        return "/".join(filter(None, map(to_label, value))) or None
    if isinstance(value, float):
        return None if math.isnan(value) else str(int(value) if value.is_integer() else value)
    return None if value is None else json.dumps(value, ensure_ascii=False, default=str)


def without_left_padding(text: str) -> str:
    """A prompt as it was before its batch was padded to one length."""
    return _PADDING.sub("", text) if text[:1] in ("<", "[") else text


def join_tokens(tokens: Any) -> Any:
    """The text that a list of token strings spells. Any other value is returned as it is."""
    if not isinstance(tokens, list) or not all(isinstance(token, str) for token in tokens):
        return tokens
    text = "".join(tokens)
    if " " in text:  # each token was decoded already
        return text
    return text.replace("Ġ", " ").replace("▁", " ").replace("Ċ", "\n").replace("<0x0A>", "\n")


def to_whole_number(value: Any) -> int | None:
    return None if (number := to_number(value)) is None else int(number)


def dig(value: Any, *keys: str) -> Any:
    """What is at a path of keys, or None where any part is missing or not an object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects of what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
