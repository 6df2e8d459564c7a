"""The prefix that a launcher puts before every line, such as `0: ` or `trainer-1  | `."""

from __future__ import annotations

import re
from collections import Counter

from ...renderer.dashboard_lib.files.text_log.cleaning import LOGGER_PREFIX
from .marks import marks_of, shape_of
from .roles import LabelRole

_TOKEN = re.compile(r"\S+")
_MOST_TOKENS, _LINES = 6, 400
_NEARLY_ALL = 0.9


def shared_prefix(texts: list[str]) -> str:
    """An example of it, or "". Lines that each hold a whole sample open alike too, so it counts
    only if it stands alone on some lines, or before labels of several kinds."""
    lines = [line for text in texts for line in text.split("\n", _LINES)[:_LINES] if line.strip()]
    prefix, rests = "", lines
    for count in range(_MOST_TOKENS if len(lines) > 8 else 0):
        ends = ([m.end() for m in _TOKEN.finditer(line[:100])][count : count + 1] for line in lines)
        openings = [line[: end[0]] if end else "" for line, end in zip(lines, ends, strict=True)]
        shapes = [shape_of(opening.strip()) for opening in openings]
        shape, times = Counter(shapes).most_common(1)[0]
        if not shape or times < _NEARLY_ALL * len(lines):
            break
        own = [n for n in range(len(lines)) if shapes[n] == shape]
        prefix, rests = openings[own[0]], [lines[n][len(openings[n]) :].strip() for n in own]
    if not re.search(r"\d|[]|]$", prefix) or LOGGER_PREFIX.match(f"\n{prefix} ") or "{" in prefix:
        return ""
    if re.search(r"(?i)(?<![a-z])(?:step|iter)", prefix):
        return ""  # the script's own, and the only place where it gives the step
    roles = {marks[0].role for rest in rests if (marks := marks_of(rest))} - {LabelRole.NONE}
    if "" not in rests and len(roles) < 2:
        return ""
    return " " * prefix.lstrip()[0].isdigit() + prefix.lstrip()  # ranks may be padded with spaces
