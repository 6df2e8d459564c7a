"""A log's reading by line patterns competes with its reading by labels.

Labels cope better with the disorder of real logs. Patterns are better at what they miss most: a
reward that is printed in each reply's own line. So patterns win only by finding that, or a step
that is printed so.
"""

from __future__ import annotations

from ..families import Family
from ..ranking.rank import infer
from ..readings import Reading
from ..sample import Sample
from ..signals import THRESHOLD, Signal, total
from .excerpts import Log
from .fields import sample_of
from .known import known_candidates
from .patterned import patterned_trial
from .roles import LabelRole, label_role

_HALF, _AS_MANY, _FAR_MORE = 0.5, 0.75, 1.4
_FEWEST = 6


def fuller_reading(
    family: Family, log: Log, sample: Sample, readings: list[Reading]
) -> tuple[Sample, list[Reading]]:
    """`sample` and `readings` are by labels. Whichever loses is an alternative of the winner."""
    is_one_split = len({repr(reading.entry["text_log"]) for reading in readings}) < 2
    is_known = any(known_candidates(log))  # fairseq's bare numbers are likelihoods, not rewards
    found = _patterned_reading(family, log) if is_one_split and not is_known else None
    if not found:
        return sample, readings
    records, ours = found
    if readings and total(readings[0].signals) >= THRESHOLD:
        share = ours.rollouts / records.bytes_covered * sample.bytes_covered
        is_fuller = _is_fuller(ours, readings[0], share / max(1, sum(r.rollouts for r in readings)))
    else:
        is_fuller = (
            _is_scored(ours) or {"content_prompt", "reference"} & ours.entry["fields"].keys()
        )
    if is_fuller and ours.rollouts >= _FEWEST:
        ours.alternatives[:0] = (
            {"label": "Split the log by its labels", **r.entry} for r in readings[:1]
        )
        return records, [ours]
    for theirs in readings[:1]:
        theirs.alternatives.append({"label": "Read the log by its lines' patterns", **ours.entry})
    return sample, readings


def _patterned_reading(family: Family, log: Log) -> tuple[Sample, Reading] | None:
    if not (trial := patterned_trial(log)):
        return None
    found = infer(family, records := sample_of(trial))
    if len(found) != 1 or found[0].chosen.get("text") != repr(trial.output):
        return None
    reading = found[0]
    for entry in reading.entry, *reading.alternatives:
        entry["text_log"] = trial.candidate.entry
        entry["where"] = {trial.output: {"not": None}}  # a live log may not have reached it yet
    reading.signals.insert(0, Signal(3, "the same lines recur around each reply in a text log"))
    reading.notes.insert(0, "Read as a text log, by the patterns of its recurring lines.")
    for doubt in trial.doubts:
        reading.add_doubt(0.55, doubt)
    return records, reading


def _is_scored(reading: Reading) -> bool:
    """By a value that is named as a score. A line's other numbers may be times or lengths."""
    return label_role(reading.chosen.get("score", "").strip("'")) is LabelRole.SCORE


def _is_fuller(ours: Reading, theirs: Reading, share: float) -> bool:
    """`share` is how many rollouts ours finds for each of theirs."""
    fields, their_fields = ours.entry["fields"], theirs.entry["fields"]
    is_one_reply = theirs.entry["format"] in ("raw_text", "prompt_completion")
    is_one_reply = is_one_reply and "turns" not in theirs.entry["text_log"]
    loses = any(role in their_fields and role not in fields for role in ("content_prompt", "step"))
    # The other may have counted the lines of prompts and steps as replies too.
    fewest = _HALF if theirs.lacks_prompts and not ours.lacks_prompts else _AS_MANY
    if loses or not is_one_reply or share < fewest:
        return False
    if not _is_scored(ours):  # as where each prompt heads its replies at every checkpoint
        if "step" not in fields or ours.lacks_prompts or "score" in their_fields:
            return False
        return theirs.lacks_prompts or (share > _FAR_MORE and "step" not in their_fields)
    is_scored_alike = ours.chosen["score"] == theirs.chosen.get("score")
    adds_prompts = is_scored_alike and theirs.lacks_prompts and not ours.lacks_prompts
    return (
        "score" not in their_fields or adds_prompts or share > _FAR_MORE or _completes(ours, theirs)
    )


def _completes(ours: Reading, theirs: Reading) -> bool:
    """Whether the other cuts most replies short, as at their first space in `reply=It is six`."""
    pairs = [(str(a), str(b)) for a, b in zip(ours.outputs, theirs.outputs, strict=False)]
    cut = sum(a.startswith(b) and " " not in b and " " in a for a, b in pairs)
    return cut > _AS_MANY * len(pairs)
