"""Beside a run's sure outputs, a doubtful source is mostly a report, a dataset or a judge's notes.

Reading it would put other text into every count and mean. So it is left out, named in a warning,
and offered in the page.
"""

from __future__ import annotations

import math

from .copies import Entry, rollouts_in
from .examine import Verdict
from .names import Role
from .readings import LITTLE_EVIDENCE, MAYBE_A_DATASET, Reading
from .signals import THRESHOLD
from .text_logs.prose import is_templated

_LINE = 120
# In the text model's log-odds. A small source that was a guess anyway needs more to stay.
_LIKELY, _FAR_LIKELIER = 1.5, 2.5
_UNLIKELY, _UNLIKELY_FOR_A_GUESS = -0.5, 1


def set_weak_sources_aside(verdicts: list[Verdict], *, has_known_layout: bool) -> None:
    """One stays if its text is in a field named like a sure one's, or if it is most of the run."""
    sure = [(v, reading) for v in verdicts for reading in v.readings if _is_sure(reading)]
    known = {reading.chosen.get("text") for _, reading in sure if not reading.is_in_a_log}
    count = math.inf if has_known_layout else sum(map(rollouts_in, sure))
    has_replies = any(reading.role in (Role.RESPONSE, Role.PREDICTION) for _, reading in sure)
    has_exchanges = any(r.role is Role.RESPONSE and not r.lacks_prompts for _, r in sure)
    known -= {r.chosen.get("text") for _, r in sure if has_exchanges and _is_bare_output(r)}
    for verdict in verdicts if count > 2 else ():
        are_weak = all(_is_weak(reading, count) for reading in verdict.readings)
        is_alike = any(reading.chosen.get("text") in known for reading in verdict.readings)
        is_dataset = has_replies and all(map(_is_a_dataset, verdict.readings))
        are_weak = are_weak or (has_exchanges and all(map(_is_bare_output, verdict.readings)))
        is_minor = are_weak and not is_alike and verdict.rollouts < 1.5 * count
        is_minor = is_minor or _is_a_few_remarks(verdict, count)
        is_minor = is_minor or (
            _is_outclassed(verdict, sure) and not _has_a_copy(verdict, verdicts)
        )
        if verdict.readings and (is_minor or is_dataset):
            verdict.readings, verdict.rejected = [], verdict.readings
            verdict.reason = "little shows that a model wrote this, unlike the run's other files"
            verdict.may_hold_rollouts = True


def _is_outclassed(verdict: Verdict, sure: list[Entry]) -> bool:
    """Whether the fitted text model doubts its text, and is far surer of another field's."""
    odds = [reading.odds for reading in verdict.readings if reading.odds is not None]
    is_rewarded = any("reward" in r.chosen.get("score", "") and r.prompts for r in verdict.readings)
    if verdict.framework or is_rewarded or not odds or len(odds) < len(verdict.readings):
        return False
    is_a_guess = verdict.rollouts < sum(map(rollouts_in, sure)) / 2 and all(
        r.doubts and (r.is_in_a_log or r.signals[0].points < THRESHOLD) for r in verdict.readings
    )
    own = {reading.chosen.get("text") for reading in verdict.readings}
    likely = {
        reading.chosen.get("text")
        for _, reading in sure
        if reading.odds is not None and reading.odds > max(_LIKELY, max(odds) + _FAR_LIKELIER)
    }
    is_unlikely = max(odds) < (_UNLIKELY_FOR_A_GUESS if is_a_guess else _UNLIKELY)
    return is_unlikely and bool(likely) and own.isdisjoint(likely)


def _has_a_copy(verdict: Verdict, verdicts: list[Verdict]) -> bool:
    """Whether another file was dropped for this one, so that both would be lost."""
    return any(v.is_copy and v.reason.endswith(f" {verdict.family.shown}") for v in verdicts)


def _is_sure(reading: Reading) -> bool:
    if reading.is_in_a_log:
        return not reading.doubts and reading.rollouts > 2
    return LITTLE_EVIDENCE not in reading.doubts and reading.rollouts > 0


def _is_bare_output(reading: Reading) -> bool:
    """A test or a tool has an `output` too, of a line or so and to no prompt."""
    is_short = all(len(str(text)) < _LINE for text in reading.outputs[:20])
    return reading.role is Role.OUTPUT and reading.lacks_prompts and is_short


def _is_a_few_remarks(verdict: Verdict, sure_rollouts: float) -> bool:
    """Such as a summary's `output: accuracy=0.71 (threshold 0.75)`, beside the run's replies."""
    texts = [str(text) for reading in verdict.readings for text in reading.outputs]
    is_few = 2 < verdict.rollouts < sure_rollouts / 20 and verdict.readings[0].role is Role.OUTPUT
    is_unasked = all(len(set(reading.prompts)) < 2 for reading in verdict.readings)
    return (
        is_few
        and is_unasked
        and 0 < max(map(len, texts), default=0) < _LINE
        and is_templated(texts, fewest=3)
    )


def _is_a_dataset(reading: Reading) -> bool:
    return MAYBE_A_DATASET in reading.doubts and reading.role in (Role.OUTPUT, Role.AMBIGUOUS)


def _is_weak(reading: Reading, sure_rollouts: float) -> bool:
    if reading.is_in_a_log:
        return bool(reading.doubts) and reading.rollouts < min(10, sure_rollouts / 10)
    is_unnamed = reading.signals[0].points < THRESHOLD and reading.role is not Role.AMBIGUOUS
    is_an_agent = "content_observations" in reading.entry.get("fields", {})
    return is_unnamed and not is_an_agent and LITTLE_EVIDENCE in reading.doubts
