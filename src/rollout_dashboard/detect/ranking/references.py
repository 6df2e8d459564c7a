"""The column that holds the expected answer, and the answer within a text."""

from __future__ import annotations

import re

from ..names import REFERENCE_WORDS, Role, describes_its_head, role_of, vocabulary, words
from .choices import Rows
from .columns import Column
from .score_names import MEANS

_LOOSE_REFERENCES = vocabulary("target label ref reference")
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?(?<!,)")


def reference_of(rows: Rows) -> Column | None:
    """The column that holds the expected answer. Of several, the shortest is the final answer."""
    found = [
        column
        for column in rows.near
        if _is_named_as_reference(column) or column.phrase in ("answer", "solution", "sol")
        if not _is_the_models(column) and column.words[:1] != ("n",)
        if role_of(column.name) is not Role.UNKNOWN and not MEANS.intersection(column.words)
        if column.mostly(str, int, float) and not column.mostly(bool) and len(column.path) < 4
        if not {"correct", "response", "shot", "reward", "score"} & set(column.words)
        or "answer" in column.words
    ]
    return min(
        found, key=lambda c: (c.role is not Role.REFERENCE, -len(c.levels), c.length), default=None
    )


def _is_the_models(column: Column) -> bool:
    """A `target` within the parsed `prediction`, or among `scores`, is no expected answer."""
    above = [words(name) for name in column.names[:-1]]
    is_loose = _LOOSE_REFERENCES.issuperset(column.words)
    is_predicted = any(own[:1] in (("prediction",), ("parsed",)) and own[1:] for own in above)
    return (is_loose and is_predicted) or any(own[-1:] == ("score",) and own[1:] for own in above)


def _is_named_as_reference(column: Column) -> bool:
    """`target_answer` and `gold_year` are, but not `target_aspect` or `timeout_label`."""
    named = REFERENCE_WORDS.intersection(column.words)
    if column.role is not Role.REFERENCE or not named or named - _LOOSE_REFERENCES:
        return column.role is Role.REFERENCE
    is_qualified = column.words[-1] == "label" and len(column.words) > 1
    return not is_qualified and (column.words[-1] in named or not describes_its_head(column.name))


def final_answer(text: str | None) -> str | None:
    """A short text as it is, and the last number of a long one."""
    numbers = _NUMBER.findall(text[-200:]) if text and len(text) >= 40 else ()
    return numbers[-1].replace(",", "") if numbers else text
