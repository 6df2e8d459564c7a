"""Score a candidate split by the records that the real reader makes of it."""

from __future__ import annotations

import itertools
import math
import re

from .acceptance import announces_samples, is_accepted
from .authorship import (
    BY_THE_SCRIPT,
    COUNTS_SAMPLES,
    Counting,
    authorship,
    counting,
    files_opened,
)
from .candidate import Candidate
from .ends import is_metrics_line
from .excerpts import Log
from .labels import is_counter
from .marks import Kind, shape_of
from .prose import prose_share
from .roles import LabelRole, label_role
from .trial import Trial, texts_by_field

FEW_SAMPLES = 8  # so few labelled ones may be what the model wrote within bare ones
_RULE_INSIDE = re.compile(r"\n([-=*~#_])\1{7,}[^|\n]*\n")


def promise(candidate: Candidate) -> float:
    """A rough score from the labels alone, which decides who is worth reading."""
    marks = [*candidate.labels, *filter(None, [candidate.start])]
    roles = {mark.role for mark in marks}
    is_apart = not candidate.start or candidate.start.kind is not Kind.LABEL
    named = (
        3 * (LabelRole.OUTPUT in roles)
        + 2 * (LabelRole.PROMPT in roles)
        + (LabelRole.SCORE in roles)
    )
    if "holds" in candidate.entry or (candidate.meanings and not candidate.start):
        named += 9 if candidate.start is None else 3
    return (named + is_apart + math.log1p(candidate.blocks)) * candidate.regularity


def weigh(trial: Trial, log: Log) -> bool:
    """Fill in the features that a trial has by itself. False if it holds no samples."""
    candidate, texts = trial.candidate, texts_by_field(trial.records)
    roles = {n: label_role(candidate.meanings.get(n, n.rpartition(".")[2])) for n in trial.names}
    named = {LabelRole.OUTPUT: 1.0, LabelRole.MAYBE_OUTPUT: 0.4}
    possible = [
        n for n in texts if roles[n] not in (LabelRole.PROMPT, LabelRole.REFERENCE, LabelRole.SCORE)
    ]
    if not possible:
        return False
    prompts = [name for name in texts if roles[name] is LabelRole.PROMPT]
    prose = {name: prose_share(texts[name]) for name in possible}
    likelihood = {
        name: named.get(roles[name], 0)
        * (0.6 if len(texts[name][0]) < 20 > len(texts[name][-1]) else 1)
        + prose[name]
        + 0.5 * _changes(texts[name])
        - 0.3 * (name.lower() == "solution")  # as often the expected one
        + 0.2 * (not prompts and len(possible) == 2 and name == possible[-1])  # a reply comes last
        + 0.3 * ("raw" in name.lower().split())  # beside a cleaned form of it
        for name in possible
    }
    output, *others = sorted(possible, key=lambda name: -likelihood[name])
    trial.margin = likelihood[output] - (likelihood[others[0]] if others else 0)
    trial.output = output.partition(".")[0]
    prompt = next(iter(prompts), None)
    order, start, values = list(roles), candidate.start, texts[output]
    is_apart = start is None or start.kind is not Kind.LABEL or "\n" in candidate.entry["start"][0]
    is_short_rule = start is not None and start.kind is Kind.RULE and len(start.example) < 5
    trial.features = {
        "a field is named as the model's text": 0
        if output == "text"
        else named.get(roles[output], 0),
        "a field is named as the prompt": bool(prompt),
        "a field is named as a score": LabelRole.SCORE in roles.values(),
        "the model's text is prose that varies": prose[output],
        "every sample has each label once": candidate.regularity,
        "samples are set apart by a rule, a banner or a header": _apartness(
            candidate, is_apart, is_short_rule
        ),
        "it finds more than a few": min(1, math.log(len(values), 8)),
        "labels are turns of a conversation": "turns" in candidate.entry,
        "the model's text comes before its prompt": bool(prompt)
        and order.index(output) < order.index(prompt or output),
        "its start also matches lines of other kinds": _matches_other_labels(candidate, log),
        "a counter in the log numbers its siblings": any(
            is_counter(log, m)
            for m in candidate.labels
            if m.example in candidate.entry.get("repeated", [])
        ),
        "its last score has no text under it": output == "text"
        and LabelRole.SCORE in roles.values()
        and trial.is_whole
        and not trial.records[-1].get("text"),
        "labels are left above the first sample": _orphan_amount(candidate),
        "a caption is left above the text": output == "text" and _opens_with_a_caption(values),
        "rules are left inside the text": sum(bool(_RULE_INSIDE.search(v)) for v in values)
        / len(values),
    }
    _weigh_start(trial, log)
    return is_accepted(trial, values, log)


def _orphan_amount(candidate: Candidate) -> float:
    """Less for the rest of one sample above the first prompt, as when a log's top is cut off."""
    is_prompt = candidate.start is not None and candidate.start.role is LabelRole.PROMPT
    is_one_sample = candidate.orphans < len(candidate.labels) and "repeated" not in candidate.entry
    return min(1, candidate.orphans) * (0.4 if is_prompt and is_one_sample else 1)


def _weigh_start(trial: Trial, log: Log) -> None:
    candidate = trial.candidate
    trial.is_plainly_printed = authorship(candidate, log) >= BY_THE_SCRIPT
    trial.opens_its_files = files_opened(candidate, log) > 0
    trial.is_counted = bool(trial.features["a counter in the log numbers its siblings"]) or (
        counting(candidate, log) in (Counting.RISES, Counting.CYCLES)
        and not is_metrics_line(log.lines[candidate.places[0]])
        and log.is_named_for_outputs
    )
    names_samples = bool(candidate.start and COUNTS_SAMPLES.search(candidate.start.name))
    trial.is_numbered = names_samples and counting(candidate, log) is Counting.RISES
    by_script = authorship(candidate, log, is_named=trial.is_named)
    trial.features["the script, not the model, wrote its start"] = by_script
    trial.features["its start announces a sample at a step"] = announces_samples(trial, log)


def compare(trials: list[Trial]) -> None:
    """Add the features that depend on the other trials, and put the best first."""
    sure = [trial for trial in trials if not trial.is_weak]
    for trial in trials:
        trial.is_weak = trial.is_weak and not any(_refines(trial, other) for other in sure)
    for trial in trials:
        rivals = [other for other in trials if other.is_named or not trial.is_named]
        rivals = [other for other in rivals if trial.is_weak or not other.is_weak]
        # What a model writes recurs more often than the script's lines, and is no finer split.
        densest = max(o.density for o in rivals if o.authorship > trial.authorship - 0.3)
        widest = max(len(other.names) for other in rivals)
        trial.features["it finds as many samples as any split"] = max(
            0, 1 + math.log(trial.density / densest, 30)
        )
        ruled = (
            other for other in trials if other.is_bare_between_rules or _has_prompts_only(other)
        )
        trial.features["its labels are in few of the texts that rules set apart"] = any(
            other.density > (2 if _lies_within(trial, other) else 10) * trial.density
            and (other.is_unmistakable or len(trial.records) <= FEW_SAMPLES)
            for other in ruled
        )
        trial.features["it cuts up the one text that a banner opens in each file"] = (
            not trial.is_named
            and not _is_one_text_a_file(trial)
            and any(map(_is_one_text_a_file, trials))
        )
        trial.features["it loses texts that another split finds"] = any(
            _loses_texts(trial, other) for other in rivals
        )
        trial.features["it keeps as many fields as any split"] = len(trial.names) / widest
    trials.sort(key=lambda trial: (trial.is_weak, -round(trial.score, 2)))


def _loses_texts(trial: Trial, other: Trial) -> bool:
    """As when samples start at each epoch's line, and the last one follows no epoch."""
    is_comparable = trial.is_whole and other.is_whole and other.candidate.regularity >= 0.9
    if not is_comparable or trial.output != other.output or not trial.is_named:
        return False
    if other.features["the model's text comes before its prompt"]:
        return False
    ours, theirs = trial.outputs(), other.outputs()
    named = (mark.name for mark in trial.candidate.labels if mark.role is not LabelRole.NONE)
    if len(theirs) <= len(ours) or any(name not in other.names for name in named):
        return False
    written = "\n".join(ours)
    return any(text[:200] not in written for text in theirs)


def _is_one_text_a_file(trial: Trial) -> bool:
    """As where GPT-2's scripts write `=== SAMPLE 1 ===` and a text at each step."""
    start, files = trial.candidate.start, len(set(trial.file_of))
    is_banner = start is not None and start.kind is Kind.BANNER and start.name.lower() == "sample"
    return is_banner and trial.opens_its_files and len(trial.records) == files > 2


def _lies_within(trial: Trial, other: Trial) -> bool:
    """Whether the other's starts are numbered, and the first stands above all of this one's."""
    return other.is_numbered and other.candidate.places[:1] < trial.candidate.places[:1]


def _has_prompts_only(trial: Trial) -> bool:
    """A prompt's label beside texts that no name explains, such as `Chosen:`."""
    return trial.has_prompt and not trial.is_named and trial.candidate.regularity > 0.9


def _refines(trial: Trial, coarse: Trial) -> bool:
    """Whether it finds the script's own lines within another split's unlabelled texts."""
    if coarse.output != "text" or coarse.candidate.labels or trial.authorship < BY_THE_SCRIPT:
        return False
    texts, parts = "\n".join(coarse.outputs()), trial.outputs()[:30]
    is_within = sum(part[:200] in texts for part in parts) >= 0.9 * len(parts)
    return (
        is_within
        and sum(map(len, trial.outputs())) / trial.bytes_read > len(texts) / coarse.bytes_read / 2
    )


def _opens_with_a_caption(values: list[str]) -> bool:
    """Whether the texts all open with one line of words, in which a number changes."""
    lines = {value.partition("\n")[0] for value in values}
    is_one_line = len(lines) > 2 and len({shape_of(line[:200]) for line in lines}) == 1
    return is_one_line and all("\n" in value for value in values)


def _matches_other_labels(candidate: Candidate, log: Log) -> bool:
    """`[Sample 3]` alone would also start a sample at each `[Sample 3] Prediction:`."""
    start = candidate.start
    if not start or start.kind is not Kind.LABEL or "\n" in candidate.entry["start"][0]:
        return False
    longer = (shape for shape in log.places if shape.startswith(f"{start.shape} "))
    named = (shape for shape in longer if log.examples[shape].role is not LabelRole.NONE)
    return sum(len(log.places[shape]) for shape in named) > len(log.places[start.shape]) / 2


def _apartness(candidate: Candidate, is_apart: bool, is_short_rule: bool) -> float:
    """A label under a rule is surer than a rule alone, and models write short rules themselves."""
    if candidate.start and candidate.start.kind is Kind.RULE:
        return 0 if is_short_rule else -0.1 if candidate.labels else 0.9
    return 0.3 * is_apart if candidate.labels else 0.8


def _changes(values: list[str]) -> float:
    """Siblings are printed one after another: their texts differ, and their reference does not."""
    return sum(a != b for a, b in itertools.pairwise(values)) / max(1, len(values) - 1)
