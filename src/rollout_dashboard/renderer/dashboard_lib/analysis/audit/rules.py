"""Hard rules: conditions under which no rollout, or every rollout, was rewarded.

Candidates come from a sample. Each is then counted over all rollouts, and one exception ends it.
"""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ...core.rollout import model_texts
from ...index.aggregate import count
from ...index.query import quote, term
from ...index.selection import Selection
from ..changes.stop_words import is_trivial
from .grader import Scale

_SAMPLE, _LONGEST_PHRASE, _READ_CHARS = 1500, 4, 1500
_TOKEN = re.compile(r"</?\w+>|\\\w+\{?|#{3,}|`{3}\w*|\w+")
_FEWEST_ROLLOUTS, _FEWEST_GROUPS, _CHANCE = 10, 8, 1e-6
_CONDITIONS = {
    "is:looping": "that loop",
    "is:malformed": "that leave a tag open",
    "measure.hit_cap:true": "that hit the length cap",
    "measure.gibberish:true": "with gibberish",
    "measure.script_switch:true": "that switch writing system",
    "measure.writes_user_turn:true": "that write the user's turn",
    "measure.tool_calls:0": "that call no tool",
    "measure.code_blocks:0": "without a code block",
    "is:error": "that ended in an error",
    "is:empty": "with no text",
}


@dataclass(frozen=True)
class Condition:
    query: str
    words: str  # completes "the 124 rollouts ..."


def conditions(chosen: Selection, scale: Scale) -> list[Condition]:
    """What is worth counting: wording that rewarded rollouts never lack, and some columns."""
    found = [
        Condition(f"in:model -{quote(phrase)}", f"without `{phrase}`")
        for phrase in _required_phrases(chosen, scale)
    ]
    found += (Condition(query, words) for query, words in _CONDITIONS.items())
    for column in chosen.columns():
        if column.origin == "user" and column.type == "boolean":
            queries = (term(column.name, value) for value in (True, False))
            found += (Condition(query, f"with {query}") for query in queries)
    return found


def is_refuted(meeting: Selection, scale: Scale) -> bool:
    """Whether both outcomes are among those `meeting` a condition, of which a part will do."""
    has_high = has_low = False
    for (score,) in meeting.filtered("-score:none").values(["score"]):
        has_high, has_low = has_high or score > scale.unrewarded, has_low or score < scale.rewarded
        if has_high and has_low:
            return True
    return False


def rule(chosen: Selection, meeting: Selection, scale: Scale, words: str) -> str | None:
    """The sentence, if those `meeting` a condition all share one outcome, and not by chance."""
    outcomes = [f"score>{scale.unrewarded}", f"score<{scale.rewarded}"]
    figures = [count("score"), *(count(where=outcome) for outcome in outcomes)]
    ((size, *exceptions),) = meeting.aggregate([], figures)
    if size < _FEWEST_ROLLOUTS or all(exceptions) or not any(exceptions):
        return None
    is_never = not exceptions[0]
    exception = outcomes[0 if is_never else 1]
    ((total, others),) = chosen.aggregate([], [count("score"), count(where=exception)])
    # Siblings fail together on a hard task, so each group counts once, and only if it had both.
    family = ["source", "step", "group"]
    own = {row[:3] for row in meeting.filtered("-group:none").aggregate(family, [count()], 5000)}
    if own:
        differing = chosen.filtered(exception).aggregate(family, [count()])
        if sum(row[:3] in own for row in differing) < _FEWEST_GROUPS:
            return None
    if (1 - others / total) ** size > _CHANCE:
        return None
    if is_never:
        return f"None of the {size:,} rollouts {words} was rewarded."
    return f"All {size:,} rollouts {words} were rewarded."


def _required_phrases(chosen: Selection, scale: Scale) -> list[str]:
    """The phrase that every rewarded rollout of a sample has, and that most others lack."""

    def texts(bar: str) -> Iterator[str]:
        """The shortest first, since those rule most phrases out. Nothing if there are few."""
        drawn = chosen.filtered(bar).sample(_SAMPLE, random.Random(0))
        rowids = [rowid for _, rowid in sorted(chosen.values_of(drawn, ["chars", "rowid"]))]
        for _, rollout in chosen.load(rowids if len(rowids) >= _FEWEST_ROLLOUTS else ()):
            yield "\0".join(model_texts(rollout.messages)).lower()

    rewarded = texts(f"score>{scale.unrewarded}")
    shortest = next(rewarded, "")
    edges = shortest[:_READ_CHARS] + "\0" + shortest[-_READ_CHARS:]
    spans = [token.span() for token in _TOKEN.finditer(edges)]
    phrases = {
        edges[start:end]
        for n, (start, _) in enumerate(spans)
        for _, end in spans[n : n + _LONGEST_PHRASE]
    }
    phrases = {p for p in phrases if not re.search("[\0\n]", p) and _is_telling(p)}
    for text in rewarded:
        if not (phrases := {phrase for phrase in phrases if phrase in text}):
            return []
    unrewarded = texts(f"score<={scale.unrewarded}")
    lacking = Counter(phrase for text in unrewarded for phrase in phrases if phrase not in text)
    # A phrase that nobody lacks is no candidate, and its search would parse the whole run.
    return sorted(lacking, key=lambda phrase: (-lacking[phrase], len(phrase), phrase))[:1]


def _is_telling(phrase: str) -> bool:
    return bool(re.search(r"[<\\#`]", phrase)) or (len(phrase) > 2 and not is_trivial(phrase))
