"""What the fitted text model sees of a column: its name, its wording and its place in the file."""

from __future__ import annotations

import math
import re
import statistics
from collections import Counter
from functools import cached_property

from ...renderer.dashboard_lib.core.rollout import model_texts
from ..names import OUTPUT_ROLES, Role, words
from ..sample import spread
from .columns import Column, Columns

Features = dict[str, float]

_TEXTS, _OPENING, _MOST_COLUMNS = 12, 500, 80
_TOKEN = re.compile(r"[a-z']{1,16}|0|\*\*|##|```|[^\w\s]")
_NUMBER = re.compile(r"\d+")
# Many words describe one text and few its name, so each word counts for less.
_WORD_AMOUNT, _NEIGHBOUR_AMOUNT = 0.4, 0.3


def holds_text(column: Column) -> bool:
    """Whether the model can judge it. Objects and numbers have no wording."""
    is_worded = column.is_text or bool(column.conversations)
    return is_worded and bool(column.values) and not column.is_numeric


class TextColumns:
    """The columns of one file that hold text."""

    def __init__(self, columns: Columns, path: str) -> None:
        self._columns, self._path = columns, path
        self.all = list(filter(holds_text, columns.all))
        self._texts = {column: _some_texts(column) for column in self.all[:_MOST_COLUMNS]}
        self._prose = [c for c in self._texts if (c.is_prose or c.conversations) and c.varies]

    def features(self, column: Column) -> Features:
        """Those of one column that are not zero."""
        texts = self._texts.get(column) or _some_texts(column)
        found = self._of_the_file | _of_the_name(column) | _of_the_values(column, texts)
        found |= self._among_columns(column, texts) | _of_the_wording(texts)
        return {name: float(amount) for name, amount in found.items() if amount}

    @cached_property
    def _of_the_file(self) -> Features:
        *folders, name = self._path.split("/")
        found = {f"file named {word}": 0.7 for word in _plain_words(name)}
        found |= {f"folder named {w}": 0.5 for f in folders[-1:] for w in _plain_words(f)}
        names = (column.name for column in self._columns.all[:_MOST_COLUMNS])
        fields = {word for name in names for word in _plain_words(name)}
        amount = _NEIGHBOUR_AMOUNT * min(1, 4 / math.sqrt(len(fields) + 1))
        return found | {f"file has a field {word}": amount for word in fields}

    @cached_property
    def _most_text(self) -> float:
        return max((_amount_of_text(c, texts) for c, texts in self._texts.items()), default=1)

    def _among_columns(self, column: Column, texts: list[str]) -> Features:
        others = [other for other in self._prose if other is not column]
        prompts = [other.place for other in others if other.role is Role.PROMPT]
        has_reply = any(other.role in OUTPUT_ROLES[:3] for other in others)
        has_reference = any(c.role is Role.REFERENCE and c is not column for c in self._texts)
        share = _amount_of_text(column, texts) / self._most_text
        shallowest = min((len(other.levels) for other in self._texts), default=0)
        role = column.role.name.lower()
        return _nesting(column, others) | {
            "log of its share of the most text": max(-3, math.log10(share)),
            "has the most text": share > 0.95,
            "is the first prose": bool(others) and column in self._prose[:1],
            "is the last prose": column in self._prose[-1:],
            "is the only prose": self._prose == [column],
            "follows a prompt": any(place < column.place for place in prompts),
            "precedes a prompt": any(place > column.place for place in prompts),
            "is beside a reply": has_reply,
            "is beside a reference": has_reference,
            f"role {role}, beside a reply": has_reply,
            f"role {role}, beside a reference": has_reference,
            "lists around it": min(3, len(column.levels) - shallowest),
        }


def _some_texts(column: Column) -> list[str]:
    """Of a conversation, what the model said."""
    said = ("\n".join(model_texts(m)) or m[-1]["content"] for m in column.conversations[:8])
    return list(said) or spread(column.texts, _TEXTS) or [""]


def _plain_words(name: str) -> list[str]:
    return [word for word in words(name[:120]) if word.isalpha()]


def _distinct_share(column: Column) -> float:
    some = column.conversations or column.texts[:64]
    return len(set(map(str, some))) / max(1, len(some))


def _amount_of_text(column: Column, texts: list[str]) -> float:
    length = statistics.fmean(map(len, texts))
    return 1 + length * _distinct_share(column) * math.sqrt(len(column.values))


def _of_the_name(column: Column) -> Features:
    own = [_NUMBER.sub("0", word) for word in words(column.name[:120])]
    kind = "prose" if column.is_prose else "messages" if column.conversations else "short"
    role = column.role.name.lower()
    names = [f"is {kind}", f"role {role}", f"role {role}, {kind}"]
    names += [f"name has {word}" for word in own] + [f"name ends {word}" for word in own[-1:]]
    names += [f"is inside {word}" for name in column.names[-3:-1] for word in _plain_words(name)]
    return dict.fromkeys(names, 1)


def _of_the_values(column: Column, texts: list[str]) -> Features:
    lengths = list(map(len, texts))
    mean = statistics.fmean(lengths)
    unevenness = math.dist(lengths, [mean] * len(lengths)) / math.sqrt(len(lengths)) / (mean + 1)
    are_several = len(column.values) > 2
    return {
        "log of its length": math.log10(mean + 1) - 2,
        "log of its length, if short": min(0, math.log10(mean + 1) - 1.7),
        "log of its count": min(2, math.log10(len(column.values))) - 1,
        "share of distinct values": _distinct_share(column) if are_several else 0.7,
        "share of filled values": len(column.values) / len(column.cells),
        "share with a space": sum(" " in text for text in texts) / len(texts),
        "share with several lines": sum("\n" in text for text in texts) / len(texts),
        "spread of its lengths": min(1, unevenness),
        "has one length": are_several and unevenness < 0.03,
        "has one opening": are_several and len({text[:30] for text in texts}) == 1,
        "is constant": are_several and not column.varies,
        "is a single value": len(column.values) == 1,
    }


def _nesting(column: Column, others: list[Column]) -> Features:
    """Whether its first text is a part of another field's, or the reverse."""
    cell, text = next((c, v) for c, v in column.cells.items() if v not in (None, ""))
    if type(text) is not str or len(text) <= 10:
        return {}
    beside = [value for other in others if type(value := other.at(cell)) is str]

    def is_part(part: str, whole: str) -> bool:
        return len(whole) > 1.1 * len(part) > 20 and part.strip()[:200] in whole

    return {
        "is inside another field": any(is_part(text, other) for other in beside),
        "holds another field": any(is_part(other, text) for other in beside),
    }


def _of_the_wording(texts: list[str]) -> Features:
    counts, edges = Counter[str](), Counter[str]()
    for text in map(str.strip, texts):
        tokens, last = _tokens(text[:_OPENING]), _tokens(text[-20:])[-1:]
        counts.update(set(tokens))
        edges.update({f"opens with {' '.join(tokens[:n])}" for n in (1, 2) if tokens})
        edges.update(f"ends with {token}" for token in last)
    said = {f"says {token}": _WORD_AMOUNT * n / len(texts) for token, n in counts.items()}
    return said | {name: n / len(texts) for name, n in edges.items()}


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_NUMBER.sub("0", text.lower()))
