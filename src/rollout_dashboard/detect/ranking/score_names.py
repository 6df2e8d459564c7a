"""How surely a column's name means a rollout's score."""

from __future__ import annotations

from ...renderer.dashboard_lib.core.fieldpath import Wild
from ...renderer.dashboard_lib.core.values import TOTAL_KEYS
from ..names import vocabulary, words
from .columns import Column

# Whole names, and how surely each means the score. Within a line, the earlier is preferred.
NAMES = {
    name: sureness - place / 500
    for sureness, text in (
        (1.3, "total_reward reward_total final_reward episode_reward"),
        (1.15, "reward"),
        (1.0, "total_score final_score overall_score score episode_return return"),
        (0.85, "is_correct correct passed success resolved solved won follow_all_instruction"),
        (0.7, "accuracy acc exact_match em pass correctness f_1 grade rating quality r rew win"),
    )
    for place, name in enumerate(text.split())
}
_WORDS = vocabulary(
    "reward score correct correctness passed pass success successful resolved solved accuracy acc"
    " match scored grade graded grading rating bleu rouge chrf won em hit matched verified"
    " jailbroken jailbreak iscorrect equiv equivalent meteor bertscore bleurt comet iou ndcg mrr"
)
# What a judge rates. Such a field may as well describe the prompt, so it is only a guess.
_QUALITIES = vocabulary("aligned alignment helpfulness harmlessness faithfulness honesty")
_VERDICTS = vocabulary("result verdict outcome judgment judgement judge evaluation eval")
_SAID_OF_ANSWERS = vocabulary("correct incorrect pass passed fail")
MEANS = vocabulary("rate mean avg average")
_HOLD_OTHERS = vocabulary(
    "ref reference baseline gold truth gt usage best config dataset confidence"
)
_PRELIMINARY = vocabulary("format run compile compilation syntax")  # met by many wrong answers
_BEFORE_ACTING = vocabulary("reset initial")
TOTALS = vocabulary("total overall final sum combined consensus")
_OTHER = vocabulary(
    "time timestamp tstamp ts duration latency elapsed second sec ms cost price token len length"
    " count num n advantage adv ref reference baseline gt gold expected mean avg average std var"
    " best min idx index id threshold weight coef scale step epoch iteration seed logprob logp prob"
    " probability confidence temperature temp top lr loss kl entropy ppl perplexity percent depth"
    " rank size version progress ratio frac fraction epsilon alpha beta gamma difficulty answer"
    " option choice letter group running cumulative p cache cap limit eos truncated finished done"
    " query peak usage coeff rate target truth pred prediction norm extracted tpot ttft itl"
)
_UNITS = vocabulary("length len token count answer time step")  # `length_reward` is a reward
# `raw_reward` and `shaped_reward` are forms of one reward, not parts of it.
DERIVED_FORMS = vocabulary(
    "normalized normalised shaped scaled clipped centered whitened discounted adjusted penalized"
    " weighted standardized smoothed old prev previous"
)


def name_sureness(column: Column, qualifier: frozenset[str] = frozenset()) -> float:
    """How surely a column's name means the score. Negative if it means something else."""
    names = [own for n in column.names if (own := [w for w in words(n) if w not in qualifier])]
    own, above = names[-1] if names else [], set(names[-2] if len(names) > 1 else ())
    own = own[:-1] if own[-1:] in (["bool"], ["flag"]) and len(own) > 1 else own
    if "/" in column.name and "_".join(words(column.name.rpartition("/")[2])) in NAMES:
        own = list(words(column.name.rpartition("/")[2]))  # a tracker's prefix: `train/reward`
    name, present = "_".join(own), set(own)
    is_parsing_flag = own[:1] in (["extraction"], ["parsing"]) and column.mostly(bool)
    if (
        is_parsing_flag
        or above & _HOLD_OTHERS
        or any(_BEFORE_ACTING.intersection(outer) for outer in names[:-1])
    ):
        return -1
    if name in NAMES:
        return NAMES[name] - 0.01 * len(column.names)
    is_overall = name == "overall" and bool(above & (_VERDICTS | _WORDS))
    if is_overall or (above & {"reward", "score"} and name in TOTAL_KEYS):
        return NAMES["score"]
    if is_listed_part(column) and not present & (_OTHER - _UNITS):
        return 0.5  # a part, as in `rewards.format[]`
    if name in ("avg_score", "mean_score", "average_score"):
        return 0.25  # of several judges' ratings, or else of a batch
    is_headed = own[-1:] in (["reward"], ["score"], ["correct"])
    if present & (_OTHER - _UNITS if is_headed else _OTHER) or name == "max_score":
        return -1
    if present & _WORDS or "_f_1_" in f"_{name}_":
        sureness = 0.5 + 0.14 * ("reward" in present) + 0.02 * bool(present & {"score", "correct"})
        is_minor = bool(present & (DERIVED_FORMS | _PRELIMINARY))
        return sureness + 0.3 * bool(present & TOTALS) - 0.15 * is_minor
    if name in _QUALITIES and (column.is_numeric or column.mostly(bool)):
        return 0.3
    is_word = column.mostly(str) and not column.is_numeric
    if is_word and any(len(text) == 1 for text in column.texts):
        return -1  # a multiple-choice answer such as C
    is_verdict = bool(_VERDICTS.intersection(own[-1:])) and (is_word or column.mostly(bool))
    is_verdict |= "valid" in (*own[-1:], *own[1:2]) and column.mostly(bool) and column.varies
    is_verdict |= own[:1] in (["verify"], ["verifier"]) and column.mostly(bool)
    is_label = name in ("label", "status") and column.varies and (is_word or column.mostly(bool))
    return 0.45 if is_verdict or (is_word and grades_answers(column)) or is_label else 0


def grades_answers(column: Column) -> bool:
    """Whether its words are such as `passed`, which nobody says of a request."""
    return any(text.lower() in _SAID_OF_ANSWERS for text in column.texts)


def is_listed_part(column: Column) -> bool:
    """Whether a column is one part of a reward, as in `rewards.format[]`."""
    return column.path[-1:] == (Wild.ITEMS,) and [words(n) for n in column.names[-2:-1]] == [
        ("reward",)
    ]
