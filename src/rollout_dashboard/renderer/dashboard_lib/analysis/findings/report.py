"""A finding as answers give it: its sentence, query, curve and examples."""

from __future__ import annotations

import itertools
import math
import random
from bisect import bisect_left
from typing import Any

from ...index.aggregate import Estimate
from ...index.loader import find_matches
from ...index.selection import Selection
from ..intervals import interval, rounded
from ..narrowing import joined, step_term
from ..previews import sharpen_previews
from .candidates import Candidate
from .change_points import Series
from .evaluation import evaluation_follows
from .reward import moved_parts, payoff, payoff_sentence
from .sentences import sentence
from .timeline import Timeline
from .vocabulary import EVALUATION

_MOST_POINTS, _GROUPS_A_POINT = 40, 8
_UNBOUNDED = -math.inf, math.inf
_EXAMPLES, _MOST_RELATED = 3, 5
# Siblings share these, or they are the reward itself.
_NO_PAYOFF = ("reward", "gradient", "diversity", "disagreement", "unused reward", "unscored")


def describe(
    chosen: Selection, timeline: Timeline, candidate: Candidate, scope: str, batch: Series | None
) -> dict[str, Any]:
    """`scope` selects the timeline's rollouts, and `batch` is the trainer's own reward."""
    signal, change = candidate.signal, candidate.change
    text, paid = sentence(candidate), None
    if signal.topic not in _NO_PAYOFF:
        paid = payoff(timeline, candidate.shows)
        text += payoff_sentence(timeline, candidate, paid)
    elif change and signal.column in ("score", "batch reward"):
        text += moved_parts(change, candidate.related) + evaluation_follows(candidate.related)
    query = joined(scope, candidate.query)
    known = [float(value) for value in signal.values if value is not None]
    bounds = (0.0, 1.0) if signal.is_share or not known else (min(known), max(known))
    related = {sentence(other): other for other in candidate.related}
    is_reward = signal.column in ("score", "batch reward")
    if signal.column == EVALUATION:
        curve = _curve(candidate.series, False, 1, _UNBOUNDED)
    else:
        curve = _curve(timeline.series(signal.values), signal.is_share, _GROUPS_A_POINT, bounds)
    return {
        "text": text,
        "query": query,
        "from_step": candidate.steps[0],
        "to_step": candidate.steps[1],
        "kind": _kind(candidate),
        "column": signal.column,
        "topic": signal.topic,
        "p": change and change.p,
        "rewarded": paid and {1: True, -1: False, 0: None}[paid.sign],
        "payoff": paid and {**vars(paid), "interval": list(paid.interval)},
        "is_share": signal.is_share,
        "curve": curve,
        "batch_curve": _curve(batch, False, 1, _UNBOUNDED) if batch and is_reward else [],
        "query_within": joined(query, step_term(*candidate.steps)),
        "examples": _examples(chosen, timeline, candidate),
        "related": [
            {"text": said, "kind": _kind(other), "query": joined(scope, other.query)}
            for said, other in itertools.islice(related.items(), _MOST_RELATED)
        ],
    }


def _kind(candidate: Candidate) -> str:
    if candidate.change is None:
        return "alarm"
    return "episode" if candidate.change.after else "rise" if candidate.change.rose else "fall"


def _curve(
    series: Series, is_share: bool, fewest: int, bounds: tuple[float, float]
) -> list[dict[str, Any]]:
    """Steps are pooled until a point has `fewest` groups. Intervals stay within `bounds`."""
    size, steps = len(series.steps), series.step_edges
    points = max(2, min(_MOST_POINTS, size // fewest))
    edges = sorted({steps[bisect_left(steps, size * n // points)] for n in range(points + 1)})
    curve = []
    for start, stop in itertools.pairwise(edges if size else ()):
        groups = list(zip(series.totals[start:stop], series.counts[start:stop], strict=True))
        rollouts = sum(series.counts[start:stop])
        estimate = Estimate(
            values=(),
            rollouts=rollouts,
            known=rollouts,
            clusters=len(groups),
            total=sum(total for total, _ in groups),
            totals_squared=sum(total * total for total, _ in groups),
            cross=sum(total * count for total, count in groups),
            sizes_squared=sum(count * count for _, count in groups),
            non_binary=0,
        )
        low, high, mean = series.stretch(start, stop)
        ends = interval(estimate, is_share=is_share)
        ends = ends and [min(max(end, bounds[0]), bounds[1]) for end in ends]
        place = {"low": low, "high": high, "rollouts": rollouts}
        curve.append({**place, "mean": rounded(mean), "interval": ends})
    return curve


def _examples(chosen: Selection, timeline: Timeline, candidate: Candidate) -> list[dict[str, Any]]:
    """From different groups, at the steps where it is plainest."""
    change, steps = candidate.change, candidate.steps
    if change and not candidate.is_fading:
        steps = change.reached.low, change.reached.high
    where = timeline.between(*steps)
    holders = [
        places
        for group in timeline.groups
        if where.start <= group.start < where.stop
        and (places := [n for n in range(group.start, group.stop) if candidate.shows[n]])
    ]
    rng = random.Random(0)
    drawn = sorted(map(rng.choice, rng.sample(holders, min(_EXAMPLES, len(holders)))))
    examples = []
    for rowid in (timeline.rowids[place] for place in drawn):
        if row := chosen.row(rowid):
            sharpen_previews(chosen, {rowid: row})
            term = candidate.signal.term
            rollout = term and chosen.loader.load(rowid)
            matches = find_matches(rollout, [term], 1) if term and rollout else []
            examples.append({**row, "snippet": matches[0]} if matches else row)
    return examples
