"""Choose a rollout's score: by name first, then by type. No score is a valid answer."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ...renderer.dashboard_lib.fieldpath import Path, Wild
from ...renderer.dashboard_lib.values import TOTAL_KEYS, to_number, to_score
from .columns import Column, Columns
from .names import OUTPUT_ROLES, phrase, vocabulary, words

# In order of preference.
_EXACT = (
    *("total_reward", "reward_total", "final_reward", "episode_reward", "reward", "total_score"),
    *("final_score", "overall_score", "score", "episode_return", "return", "is_correct", "correct"),
    *("passed", "success", "resolved", "solved", "won", "accuracy", "acc", "exact_match", "em"),
    *("pass", "correctness", "f_1", "grade", "rating", "quality", "r", "rew", "win"),
)
_WORDS = vocabulary(
    "reward score correct correctness passed pass success successful resolved solved accuracy acc"
    " match grade graded rating bleu rouge chrf won em hit matched verified jailbroken"
)
_VERDICTS = vocabulary("result verdict outcome judgment judgement evaluation status label")
_TOTALS = vocabulary("total overall final sum")
_NEVER = vocabulary(
    "time timestamp tstamp ts duration latency elapsed second sec ms cost price token len length"
    " count num n advantage adv ref reference baseline gt gold expected mean avg average std var"
    " best min idx index id threshold weight coef scale step epoch iteration seed logprob logp prob"
    " probability confidence temperature top lr loss kl entropy ppl perplexity percent depth rank"
    " size version progress ratio frac fraction epsilon alpha beta gamma difficulty answer option"
    " choice letter group running cumulative p cache cap limit eos"
)
_UNITS = vocabulary("length len token count answer time step")  # `length_reward` is a reward


@dataclass
class Score:
    path: Path | list[Path]
    note: str | None = None
    is_named: bool = True


def find_score(
    columns: Columns, levels: tuple[Path, ...], qualifier: frozenset[str] = frozenset()
) -> Score | None:
    near = [c for c in columns.beside(levels) if not _is_aggregate(columns, c, levels)]
    if qualifier:
        near = [c for c in near if qualifier <= {w for name in c.names for w in words(name)}]
    if not any(column.conversations for column in near):
        near = [column for column in near if not _is_request_status(column, near)]
    ranks = {c: rank for c in near if (rank := _rank(c, qualifier)) is not None and _is_score(c)}
    if not ranks:
        return _per_turn_rewards(columns, levels) or _unnamed(near, len(levels))
    best = min(ranks, key=lambda c: (-len(c.levels), ranks[c], len(c.path), not c.varies))
    if best.mostly(dict) and not _has_total(best):
        return Score(best.path, f"The score is the sum of the parts of {best.dotted!r}.")
    if ranks[best] < len(_EXACT):
        return Score(best.path)
    parts = [c for c in ranks if "reward" in c.words and c.path[:-1] == best.path[:-1]]
    if len(parts) > 1 and not _TOTALS & set(best.words) and "max" not in best.words:
        note = "No total is stored, so the score is the unweighted sum of the reward fields."
        return Score([column.path for column in parts], note)
    return Score(best.path, f"Guessed that {best.dotted!r} is the score.")


def _is_request_status(column: Column, near: list[Column]) -> bool:
    """A `success` that holds wherever there is an answer says that the request went through."""
    if column.phrase not in ("success", "status"):
        return False
    outputs = [c for c in near if c.role in OUTPUT_ROLES and c.is_text]
    outputs = [output for output in outputs if len(output.levels) <= len(column.levels)]
    failed = [cell for cell, value in column.cells.items() if to_score(value) != 1]
    return not failed or any(not any(map(output.at, failed)) for output in outputs[:1])


def _is_aggregate(columns: Columns, column: Column, levels: tuple[Path, ...]) -> bool:
    """One `accuracy` above many rollouts is their mean. One `reward` may be a team's."""
    below = levels[len(column.levels) :]
    if not below or ({"reward", "success", "return"} & set(column.words) and column.varies):
        return False
    return any(size > 1 for level in below for size in columns.sizes(level).values())


def _rank(column: Column, qualifier: frozenset[str]) -> int | None:
    names = [
        own for name in column.names if (own := [w for w in words(name) if w not in qualifier])
    ]
    own, above = names[-1] if names else [], set(names[-2] if len(names) > 1 else ())
    name, present = "_".join(own), set(own)
    if above & {"ref", "reference", "baseline", "gold", "usage", "best"}:
        return None
    if name in _EXACT:
        return _EXACT.index(name)
    if above & {"reward", "score"} and name in TOTAL_KEYS:
        return _EXACT.index("score")
    excluded = _NEVER - _UNITS if own[-1:] in (["reward"], ["score"], ["correct"]) else _NEVER
    if present & excluded or name == "max_score":
        return None
    if present & _WORDS or "_f_1_" in f"_{name}_":
        lacks = (not present & _TOTALS, "reward" not in present, "score" not in present)
        return len(_EXACT) + sum(lack << place for place, lack in enumerate(reversed(lacks)))
    is_verdict = column.mostly(bool) or (column.mostly(str) and not _all_numbers(column))
    is_named = name in _VERDICTS or bool(_VERDICTS.intersection(own[-1:]) - {"label", "status"})
    if is_named and is_verdict and (name not in ("label", "status") or column.varies):
        is_letter = any(len(text) == 1 for text in column.texts)  # a multiple-choice answer
        return None if is_letter else len(_EXACT) + 8
    return None


def _is_score(column: Column) -> bool:
    values = column.values
    if not values:
        return column.phrase in ("reward", "score") and len(column.path) == 1
    if column.mostly(list):
        return all(map(_is_one_score, values))
    if column.mostly(dict):
        is_summable = "reward" in column.words or all(
            len(v) == 1 for v in values if type(v) is dict
        )
        if not _has_total(column) and not is_summable:
            return False
    return sum(type(v) is float or to_score(v) is not None for v in values) * 2 > len(values)


def _has_total(column: Column) -> bool:
    return any(key in column.first_object for key in TOTAL_KEYS)


def _is_one_score(value: Any) -> bool:
    """A list of one, or a reward per token. `[8, 9]` rates two other things."""
    if not isinstance(value, list) or len(value) <= 1:
        return not value or to_score(value) is not None
    return len(value) > 2 and not any(value[:-1]) and to_number(value[-1]) is not None


def _per_turn_rewards(columns: Columns, levels: tuple[Path, ...]) -> Score | None:
    for column in columns.all:
        is_per_turn = column.levels[:-1] == levels and len(column.levels) > len(levels)
        if is_per_turn and column.phrase == "reward" and _all_numbers(column):
            level = column.levels[-1]
            path = (*level[:-1], Wild.ALL, *column.path[len(level) :])
            return Score(path, "No total is stored, so the score is the sum of each turn's reward.")
    return None


def _unnamed(near: list[Column], depth: int) -> Score | None:
    """The only fraction that varies, does not just climb, and is not named as something else."""
    found = []
    for column in near:
        is_own = len(column.levels) == depth and len(column.path) - depth <= 1 + depth
        if is_own and not _NEVER & set(phrase(column.name).split("_")) and column.mostly(float):
            numbers = [value for value in column.values if isinstance(value, (int, float))]
            climbs = all(a <= b for a, b in pairwise(numbers))
            if not climbs and 0 <= min(numbers) < max(numbers) <= 1:
                found.append(column)
    if len(found) != 1:
        return None
    note = f"Guessed that {found[0].dotted!r} is the score: it is the only varying fraction."
    return Score(found[0].path, note, is_named=False)


def _all_numbers(column: Column) -> bool:
    return bool(column.values) and all(to_number(value) is not None for value in column.values)
