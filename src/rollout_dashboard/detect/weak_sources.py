"""Beside a run's sure outputs, a doubtful source is mostly a report, a dataset or a judge's notes.

Reading it would put other text into every count and mean. So it is left out, named in a warning,
and offered in the page.
"""

from __future__ import annotations

from .copies import rollouts_in
from .examine import Verdict
from .names import Role
from .readings import LITTLE_EVIDENCE, Reading
from .signals import THRESHOLD


def set_weak_sources_aside(verdicts: list[Verdict]) -> None:
    """One stays if its text is in a field named like a sure one's, or if it is most of the run."""
    sure = [(v, reading) for v in verdicts for reading in v.readings if _is_sure(reading)]
    known = {reading.chosen.get("text") for _, reading in sure if not reading.is_in_a_log}
    count = sum(map(rollouts_in, sure))
    for verdict in verdicts if count > 2 else ():
        are_weak = all(_is_weak(reading, count) for reading in verdict.readings)
        is_alike = any(reading.chosen.get("text") in known for reading in verdict.readings)
        if verdict.readings and are_weak and not is_alike and verdict.rollouts < 1.5 * count:
            verdict.readings, verdict.rejected = [], verdict.readings
            verdict.reason = "little shows that a model wrote this, unlike the run's other files"
            verdict.may_hold_rollouts = True


def _is_sure(reading: Reading) -> bool:
    if reading.is_in_a_log:
        return not reading.doubts and reading.rollouts > 2
    return LITTLE_EVIDENCE not in reading.doubts and reading.rollouts > 0


def _is_weak(reading: Reading, sure_rollouts: float) -> bool:
    if reading.is_in_a_log:
        return bool(reading.doubts) and reading.rollouts < min(5, sure_rollouts / 10)
    is_unnamed = reading.signals[0].points < THRESHOLD and reading.role is not Role.AMBIGUOUS
    is_an_agent = "content_observations" in reading.entry.get("fields", {})
    return is_unnamed and not is_an_agent and LITTLE_EVIDENCE in reading.doubts
