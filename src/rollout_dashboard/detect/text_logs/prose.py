"""Tell what a model wrote from a log's own messages, which repeat with other numbers."""

from __future__ import annotations

import re
from functools import lru_cache

_LOG_LINE = re.compile(
    r"\d\d:\d\d:\d\d|\b(?:INFO|WARNING|DEBUG|ERROR)\b|\wWarning|Traceback|File \".*\", line"
    r"|/\w+/[\w.-]+/|(?i:\b(?:loss|epoch|lr|acc|accuracy|cuda|gpu|rank|batch)\b\W{0,4}\d)"
    r"|^\W*[\w ./()-]{1,40}[:=] *\S+$|^\s*\(\w+\): |^\s*[|│┃]"
    r"|\S {2,}[-+]?\d\S* {2,}\S|: {2,}[-+]?\d|^ {2,}\S[^:]{0,40}: +[-+]?\d[\d.]*%"
    r"|\d ?[kKMG]i?B\b|\w==\d|\r|(?:': -?\d[^:]{0,60}){3}"
)
_PATH_OR_OBJECT = re.compile(
    r"(?s)(?=.*[a-z]{2})[\w.~:=-]*[/\\][\w./\\=-]*|[A-Z]:\\[^\n]*"
    r"|(?:torch\.Size|tensor)\(.*|<[\w.]+ .* at 0x\w+>"
)
_WORD = re.compile(r"[^\W\d_]{2,}")
_WIDE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af\u0e00-\u0e7f]")
_NUMBERS = re.compile(r"[-+]?[\d.]+")


def prose_share(values: list[str]) -> float:
    """Near 1 for sentences that differ from sample to sample; near 0 for a log's own messages."""
    some = [value[:600] for value in values[:: len(values) // 40 + 1]]
    lines = [line.rstrip("\r") for value in some for line in value.split("\n") if line.strip()]
    own = sum(len(line) for line in lines if not _is_log_line(line)) / max(1, sum(map(len, lines)))
    words = [len(_WORD.findall(value)) + len(_WIDE.findall(value)) / 2 for value in some]
    wordiness = sum(min(1, count / 10) for count in words) / len(some)
    return own**2 * wordiness * _variety([_NUMBERS.sub("", value) for value in some])


def _variety(texts: list[str]) -> float:
    """Both the texts and the lines in them must differ: messages recur in many combinations."""
    if len(set(texts)) == 1 < len(texts):
        return 0.3
    lines = [line for text in texts for line in set(text.split("\n"))]
    new_lines = sum(map(len, set(lines))) / max(1, sum(map(len, lines)))
    return min(1, 0.1 + 2 * len(set(texts)) / len(texts), 4 * new_lines)


def is_templated(values: list[str], fewest: int = 9) -> bool:
    """Whether many texts are one or two sentences with other numbers in them."""
    forms = {_NUMBERS.sub("", value) for value in values}
    return (
        len(set(values)) >= fewest and len(forms) < 3 and all(form.count(" ") > 2 for form in forms)
    )


def is_path(text: str) -> bool:
    """Or the `repr` of an object, such as a tensor."""
    return len(text) < 2000 and bool(_PATH_OR_OBJECT.fullmatch(text))


@lru_cache(maxsize=8192)  # every candidate split meets the same lines
def _is_log_line(line: str) -> bool:
    return bool(_LOG_LINE.search(line))


def is_log_text(text: str) -> bool:
    """Whether a text opens as a log's own message does."""
    line = text.partition("\n")[0]
    return " " in line and (_is_log_line(line) or bool(re.search(r"= *[\d.]+ m?s\b", line)))
