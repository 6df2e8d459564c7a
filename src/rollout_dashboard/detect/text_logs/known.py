"""Widely used scripts whose labels no word explains, such as single letters or signs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from ...renderer.dashboard_lib.files.text_log.split import Split
from .candidate import AS_ID, AS_OUTPUT, AS_PROMPT, AS_REFERENCE, AS_TOTAL, Candidate
from .excerpts import Log
from .roles import TEXT_ROLES


class _Label(NamedTuple):
    pattern: str
    meaning: str
    is_optional: bool = False


_SCORE = r"-?[\d.e-]+\t"
_LAYOUTS = (
    (  # fairseq-generate. `D` is `H` detokenized.
        _Label(r"S-\d+\t", AS_PROMPT),
        _Label(r"T-\d+\t", AS_REFERENCE, True),
        _Label(rf"H-\d+\t{_SCORE}", AS_OUTPUT),
        _Label(rf"D-\d+\t{_SCORE}", AS_OUTPUT, True),
    ),
    # PyTorch's translation tutorial
    (_Label(">(?= )", AS_PROMPT), _Label("=(?= )", AS_REFERENCE), _Label("<(?= )", AS_OUTPUT)),
    (_Label("[👶👤🧑💬❓]\\ufe0f?:", AS_PROMPT), _Label("[🤖🧠]\\ufe0f?:", AS_OUTPUT)),
)

_GPT2_BANNER, _GPT2_RULE = re.compile(r"(={8}|={40}) SAMPLE \d+ \1"), "=" * 80
_LINES_OF_LABELS = 8

# What OpenEnv's inference scripts print: an episode's start, a line for each turn, and its end.
_OPENENV_EPISODE = re.compile(r"\n\[START\] task=[^\n]*\n(?:\[DEBUG\][^\n]*\n)*\[STEP\] step=")
_OPENENV = {
    "start": ["[START]"],
    "labels": ["[STEP] step=1 action=", "... reward=", "[END]", "... score="],
    "one_line": ["[END]", "... score="],
    "turns": {"[STEP] step=1 action=": "assistant", "... reward=": "tool"},
    "end": ["[DEBUG]"],
}


# What the zero-shot chain-of-thought script and its many forks print: a count, the question on one
# line, the reply with no label, and then the answer as it is parsed.
_ZERO_SHOT_COT_LABELS = ["1st data", "pred_before :", "pred_after :", "pred :", "GT :"]
_ZERO_SHOT_COT_SAMPLE = re.compile(r"\n\*{25}\n\d+st data\n")


def zero_shot_cot_candidate(log: Log) -> Candidate | None:
    """Its labels name only the parsed answer, so they would hide the reply."""
    text = "\n" + "\n".join(log.lines)
    samples = len(_ZERO_SHOT_COT_SAMPLE.findall(text))
    if not 1 < 0.8 * samples <= text.count("\npred_before :"):
        return None
    if "st data\nQ: " in text:
        return None  # the prompt is printed with its labels, and may have several lines
    labels = _ZERO_SHOT_COT_LABELS
    entry = {"start": labels[:1], "labels": labels, "one_line": labels, "text": True}
    names = [AS_PROMPT, "printed_before", "printed_after", AS_ID]
    meanings = dict(zip(Split(entry).names, names, strict=False)) | {"text": AS_OUTPUT}
    return Candidate(entry | {"end": ["*" * 25]}, blocks=samples, meanings=meanings)


def gpt2_candidate(log: Log) -> Candidate | None:
    """GPT-2's sampling scripts print only a banner, so any label under it is the model's own."""
    places = [n for n, line in enumerate(log.lines) if _GPT2_BANNER.fullmatch(line)]
    heads = (part for part, e in zip(log.parts, log.excerpts, strict=True) if e.is_head)
    if not places or any(next(filter(log.has_text, part), None) not in places for part in heads):
        return None
    # One or two samples cannot show that a label further down recurs.
    reach = _LINES_OF_LABELS if len(places) > 2 else 1
    below = (chain.from_iterable(log.marks[n + 1 : n + 1 + reach]) for n in places)
    if sum(any(m.role in TEXT_ROLES for m in marks) for marks in below) > 0.8 * len(places):
        return None  # another script with the same banner
    ends = {"end": [_GPT2_RULE]} if _GPT2_RULE in log.lines else {}
    entry = {"start": [log.lines[places[0]]], **ends}
    start = log.marks[places[0]][0]
    return Candidate(entry, start, blocks=len(places), places=places, is_certain=True)


def known_candidates(log: Log) -> Iterator[Candidate]:
    """A split for each of those scripts whose labels the log has."""
    text = "\n" + "\n".join(log.lines)
    if episodes := len(_OPENENV_EPISODE.findall(text)):
        yield Candidate(dict(_OPENENV), blocks=episodes, meanings={"score": AS_TOTAL})
    for layout in _LAYOUTS:
        count = len(re.findall(rf"\n{layout[0].pattern}", text))
        found = {label: re.findall(rf"\n({label.pattern})", text) for label in layout if count > 1}
        used = [label for label, own in found.items() if len(own) >= 0.9 * count]
        if not used or any(label not in used and not label.is_optional for label in layout):
            continue
        labels = [found[label][0] for label in used]
        entry = {"start": labels[:1], "labels": labels}
        if len(layout) > 2:
            entry["one_line"] = labels
        if len(found[used[-1]]) > 1.5 * count:  # several hypotheses for each source
            entry["repeated"] = labels[-1:]
        meanings = [AS_ID if label.meaning == AS_OUTPUT else label.meaning for label in used[:-1]]
        named = dict(zip(Split(entry).names, [*meanings, AS_OUTPUT], strict=True))
        yield Candidate(entry, blocks=count, meanings=named)
