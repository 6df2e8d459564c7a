"""Shapes that people's own training and evaluation scripts write, read with no editing."""

from collections import Counter

import pytest

from detect import file_shapes, lookalike_shapes, record_shapes
from detect.runs import (
    PROBLEMS,
    SAMPLES,
    STEPS,
    ask,
    asked,
    by_source,
    groups,
    mark,
    said,
    say,
    write_files,
)

# Each shape's files, then words for what they hold: several `samples` of a problem, `steps`,
# a `prompt` and a `score`.
SHAPES = record_shapes.SHAPES | file_shapes.SHAPES | lookalike_shapes.SHAPES


@pytest.mark.parametrize("shape", SHAPES)
def test_reads(run, shape):
    files, holds = SHAPES[shape]
    steps = STEPS if "steps" in holds else [None]
    expected = [
        (
            ask(p) if "prompt" in holds else None,
            say(p, k, s),
            mark(p, k) if "score" in holds else None,
            s,
        )
        for s in steps
        for p in PROBLEMS
        for k in (SAMPLES if "samples" in holds else [0])
    ]

    sources = by_source(write_files(run, files))

    [found] = sources.values()
    assert Counter((asked(r), said(r), r.score, r.step) for r in found) == Counter(expected)
    assert len(groups(sources)) == (len(steps) * len(PROBLEMS) if "samples" in holds else 0)
