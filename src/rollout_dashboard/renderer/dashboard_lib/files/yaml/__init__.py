"""YAML as configs use it. Tags never construct or run anything.

Keys are always text. Dates, times (`24:00:00`) and numbers with leading zeros stay as written.
"""

from __future__ import annotations

import re
from typing import Any

from ..record import Unreadable
from .parser import Parser

_OLD_LINE_BREAK = re.compile("[\x85\u2028\u2029]")
_FENCED = re.compile(r"\A\s*```\w*(\r?\n.*\n)```\s*\Z", re.DOTALL)


def parse_yaml(text: str) -> Any:
    """The document's value, or a list when several hold one. Raises Unreadable with the line."""
    if fenced := _FENCED.match(text):
        text = fenced[1]
    try:
        return _value(text)
    except Unreadable:
        # Older YAML, and so PyYAML, also ends a line at these.
        if not _OLD_LINE_BREAK.search(text):
            raise
        return _value(_OLD_LINE_BREAK.sub("\n", text))


def _value(text: str) -> Any:
    documents = [value for value in Parser(text).documents() if value is not None]
    return documents if len(documents) > 1 else next(iter(documents), None)
