"""YAML as configs use it. Tags never construct or run anything.

Keys are always text. Dates, times (`24:00:00`) and numbers with leading zeros stay as written.
"""

from __future__ import annotations

from typing import Any

from .parser import Parser


def parse_yaml(text: str) -> Any:
    """The document's value, or a list when several hold one. Raises Unreadable with the line."""
    documents = [value for value in Parser(text).documents() if value is not None]
    return documents if len(documents) > 1 else next(iter(documents), None)
