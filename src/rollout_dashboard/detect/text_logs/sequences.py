"""Training logs that print decoded sequences bare, each from its beginning-of-sequence token."""

from __future__ import annotations

import itertools
from collections import Counter

from ..signals import path_signals
from .candidate import Candidate
from .ends import end_markers, is_training_line
from .excerpts import BEGINS_A_SEQUENCE, OPENS_A_TURN, Log

_LINES_ABOVE = 60  # how far above a sample the trainer must have reported


def sequence_candidate(log: Log) -> Candidate | None:
    """Split at each line that opens with a token such as `<|bos|>`, in a file of outputs or
    once training is under way."""
    tokens = {n: m[0] for n, line in enumerate(log.lines) if (m := BEGINS_A_SEQUENCE.match(line))}
    if not tokens:
        return None
    token = Counter(tokens.values()).most_common(1)[0][0]
    places = [n for n in tokens if tokens[n] == token]
    if len(places) < 3 or any(OPENS_A_TURN.search(log.lines[n]) for n in places):
        return None
    # What is printed before the first step is a preview of the dataset.
    above = log.lines[max(0, places[0] - _LINES_ABOVE) : places[0]]
    is_training = any("loss" in line.lower() and is_training_line(line) for line in above)
    if not is_training and not (places[0] == 0 and path_signals(log.excerpts[0].file)):
        return None
    bounds = itertools.pairwise([*places, len(log.lines)])
    bodies = [(range(start, stop), start) for start, stop in itertools.islice(bounds, 90)]
    ends = end_markers(log, bodies, is_open=True)
    entry = {"start": [token], "labels": [token]} | ({"end": ends} if ends else {})
    return Candidate(entry, blocks=len(places), is_bare_sequence=True)
