"""What is reported of a phrase: both rates, its curve, its scores and examples."""

from __future__ import annotations

import random
import statistics
from array import array
from dataclasses import dataclass
from typing import Any

from ...core.rollout import Rollout
from ...index.aggregate import joined_rowids
from ...index.loader import find_matches
from ...index.selection import Selection
from ...index.terms import Term
from ..narrowing import bracketed, joined, step_ranges, steps_by_source
from .phrases import Phrase
from .sample import Drawn, read_drawn
from .tokens import Vocabulary
from .wording import Wording, word

_EXAMPLES, _CURVE_POINTS, _MOST_PER_POINT = 3, 12, 50


@dataclass(frozen=True)
class Stretch:
    """A sample of some consecutive steps."""

    low: float
    high: float
    sample: list[Drawn]


def sample_steps(whole: Selection, size: int, rng: random.Random) -> list[Stretch]:
    """About `size` rollouts, spread evenly over training."""
    steps = sorted({step for own in steps_by_source(whole).values() for step in own})
    if len(steps) < 2:
        return []
    ranges = step_ranges(steps, _CURVE_POINTS)
    members = [array("q") for _ in ranges]
    members_at = {step: own for part, own in zip(ranges, members, strict=True) for step in part}
    for _, step, listed in whole.aggregate(["source", "step"], [joined_rowids()]):
        if step is not None:
            members_at[step].extend(map(int, listed.split(",")))
    stretches = []
    for part, rowids in zip(ranges, map(sorted, members), strict=True):
        drawn = rng.sample(rowids, min(len(rowids), max(1, size // len(ranges)), _MOST_PER_POINT))
        stretches.append(Stretch(part[0], part[-1], read_drawn(whole, drawn)))
    return [stretch for stretch in stretches if stretch.sample]


def describe(
    phrase: Phrase,
    vocabulary: Vocabulary,
    sides: tuple[list[Drawn], list[Drawn]],
    queries: tuple[str, str, str],
    stretches: list[Stretch],
) -> dict[str, Any]:
    """Rates are of what the phrase's query finds, so that they agree with a search.

    `queries` select the first set, the second, and all that the curve covers.
    """
    sample = sides[phrase.tally.rose] + sides[not phrase.tally.rose]
    wording = word(phrase.codes, vocabulary, sample)
    found = [[wording.is_in(drawn) for drawn in side] for side in sides]
    # Scores are compared within one set, or any late phrase would seem to be rewarded.
    richer = list(zip(sides[phrase.tally.rose], found[phrase.tally.rose], strict=True))
    holders = [drawn for drawn, has_it in richer if has_it]
    companions = (word(codes, vocabulary, holders or sample) for codes in phrase.companions)
    return {
        "phrase": wording.phrase,
        "kind": "text" if wording.term else "tool",
        "query": wording.query,
        "query_a": joined(queries[0], wording.query),
        "query_b": joined(queries[1], wording.query),
        "query_all": joined(queries[2], wording.query),
        "query_without": joined(queries[phrase.tally.rose], f"-{bracketed(wording.query)}"),
        "side": "b" if phrase.tally.rose else "a",
        "rate_a": sum(found[0]) / len(found[0]),
        "rate_b": sum(found[1]) / len(found[1]),
        "tasks": len({drawn.row["task"] for drawn in holders}),
        "p": phrase.tally.worst_p,
        "pairs_for": phrase.tally.agree,
        "pairs_against": phrase.tally.disagree,
        "score_with": _mean_score(holders),
        "score_without": _mean_score([drawn for drawn, has_it in richer if not has_it]),
        "curve": [
            {
                "low": stretch.low,
                "high": stretch.high,
                "sampled": len(stretch.sample),
                "rate": sum(map(wording.is_in, stretch.sample)) / len(stretch.sample),
            }
            for stretch in stretches
        ],
        "companions": [
            {"phrase": other.phrase, "query": joined(queries[2], other.query)}
            for other in companions
        ],
        "examples": _examples(wording, holders),
    }


def _mean_score(sample: list[Drawn]) -> float | None:
    scores = [drawn.row["score"] for drawn in sample if drawn.row["score"] is not None]
    return statistics.fmean(scores) if scores else None


def _examples(wording: Wording, holders: list[Drawn]) -> list[dict[str, Any]]:
    """From different tasks, where there are enough."""
    by_task = list({drawn.row["task"]: drawn for drawn in holders}.values())
    examples = []
    for drawn in (by_task if len(by_task) >= _EXAMPLES else holders)[:_EXAMPLES]:
        term = wording.term or Term(wording.phrase)
        matches = find_matches(Rollout(0, drawn.messages), [term], 1)
        examples.append({**drawn.row, "snippet": matches[0]} if matches else drawn.row)
    return examples
