"""Shorten a log that is nearly all lines of loss, so that its rare samples fit in an excerpt."""

from __future__ import annotations

from collections import Counter

_VARYING = b"0123456789.+- "
_ROUTINE = 100  # a line that recurs this often with other numbers is no sample
_CONTEXT = 6  # lines kept on either side of any other, for its labels and its step


def condensed(data: bytes) -> bytes:
    """Without the routine lines that are far from every other line."""
    lines = data.split(b"\n")
    forms = data.translate(None, _VARYING).split(b"\n")
    counts = Counter(forms)
    kept = {
        near
        for number, form in enumerate(forms)
        if counts[form] < _ROUTINE or number == len(forms) - 1
        for near in range(max(0, number - _CONTEXT), min(len(lines), number + _CONTEXT + 1))
    }
    return b"\n".join(lines[number] for number in sorted(kept))
