"""The forms of a log's recurring lines: the wording that they share, and where they differ.

This recovers the format string of each `print` from its output, with no list of known styles.
Lines are grouped by their next few tokens for as long as nearly all agree. Where they part there
is a text, which runs to the next separator that nearly all of them have.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ...renderer.dashboard_lib.files.text_log.patterns import QUOTED, TRUTH
from ...renderer.dashboard_lib.files.text_log.split import MESSAGE_START, NUMBER, field_name
from .marks import shape_of
from .roles import TEXT_ROLES, label_role

_FEWEST, _MOST_BRANCHES, _MOST_PIECES, _MOST_FORMS = 3, 6, 40, 60
_NEARLY_ALL = 0.88
_LONGEST_LINE, _LONGEST_PHRASE, _MOST_WORDS = 20_000, 100, 5
# The dash in `checkpoint-200` is no minus.
_VALUE = rf"(?!(?<=[^\W\d])-){NUMBER}|(?<![^\W_])(?:{TRUTH})(?!\w)"
# The wording as far as a number, the line's end, or a sign that sets a value apart.
_PHRASE = re.compile(
    rf"(?P<wording>[^'\"{{}}]{{0,{_LONGEST_PHRASE}}}?)(?:(?P<value>{_VALUE})|(?<=\S)$"
    r"|(?P<sign>[:：]\*\*|[:：=|】\])>→]{1,90}(?!=|-\D)|<{2,9}|^[-•](?= )))"
)
_WORD = re.compile(r"[^\W\d]{1,24}")
_SEPARATOR = re.compile(
    r"(?:\s*\| ?|[,;] |\t| {2,})(?:[A-Za-z_]{1,20} )?[A-Za-z_]{1,20}[=:]| [A-Za-z_]{1,20}="
    r"| (?:->|=>|→|::|\|)(?= )"
    rf"| [(\[](?=[A-Za-z_ ]{{0,20}}[:=]? ?{NUMBER}[\w ,:=.+-]{{0,60}}[)\]]$)"
)
_AN_ASSIGNMENT = re.compile(rf" *[(\[]?\w{{1,20}}=(?:{_VALUE})")


class Kind(Enum):
    WORDING = auto()
    NUMBER = auto()
    WORD = auto()
    QUOTED = auto()
    TEXT = auto()


class Piece(NamedTuple):
    kind: Kind
    values: dict[int, str]  # as printed, by line

    @property
    def example(self) -> str:
        return next(iter(self.values.values()))


@dataclass(eq=False)
class Form:
    """Lines that one `print` wrote, or so it seems: a model repeats its wording too."""

    pieces: list[Piece]
    lines: list[int]


_Rests = dict[int, str]  # what is left of each line


def line_forms(lines: list[str]) -> list[Form]:
    """The commonest first. A line has at most one."""
    rests = {n: line.lstrip(MESSAGE_START).strip() for n, line in enumerate(lines)}
    rests = {n: rest for n, rest in rests.items() if 0 < len(rest) < _LONGEST_LINE}
    groups = sorted(_by_next_phrase(rests, fewest=1), key=len, reverse=True)
    groups = [group for group in _with_a_word_varying(groups) if len(group) >= _FEWEST]
    forms = [f for group in groups[:_MOST_FORMS] for f in _grown([], group, takes_a_phrase=True)]
    quoted = {n: rest for n, rest in rests.items() if (q := QUOTED.match(rest)) and q.end() > 20}
    forms += _grown([], quoted) if len(quoted) >= _FEWEST else ()
    return sorted(forms, key=lambda form: -len(form.lines))[:_MOST_FORMS]


def _by_next_phrase(rests: _Rests, fewest: int = _FEWEST) -> list[_Rests]:
    groups: dict[str, _Rests] = defaultdict(dict)
    for line, rest in rests.items():
        if not rest:
            groups[""][line] = rest
        elif found := _phrase(rest):
            groups[_key(found)][line] = rest
    return [group for group in groups.values() if len(group) >= fewest]


def _phrase(rest: str) -> re.Match[str] | None:
    found = _PHRASE.match(rest)
    return found if found and len(_WORD.findall(found["wording"])) <= _MOST_WORDS else None


def _key(phrase: re.Match[str]) -> str:
    wording = "".join(shape_of(phrase["wording"]).split())
    return wording + ("\0" if phrase["value"] else phrase["sign"] or "\n")


def _with_a_word_varying(groups: list[_Rests]) -> list[_Rests]:
    """`Candidate A (score 1)` and `Candidate B (score 0)` are one form, as are BEST and WORST."""
    merged: dict[object, _Rests] = defaultdict(dict)
    for number, group in enumerate(groups):
        found = _VARYING_WORD.match(next(iter(group.values())))
        merged[(found["before"], found["after"]) if found else number] |= group
    return [dict(sorted(group.items())) for group in merged.values()]


_VARYING_WORD = re.compile(
    r"(?P<before>\W{0,6}(?:[A-Za-z]{3,12} )?)(?P<word>[A-Z]|(?i:best|worst))"
    r"(?P<after>(?: [a-z]{3,12})? [(\[][a-z]{1,10}[ =:])"
)


def _grown(pieces: list[Piece], rests: _Rests, *, takes_a_phrase: bool = False) -> Iterator[Form]:
    """The forms of lines that agree as far as `pieces`."""
    needed = _NEARLY_ALL * len(rests)
    if takes_a_phrase:
        yield from _grown(*_after_a_phrase(pieces, rests))
    elif not any(rests.values()):
        yield Form(pieces, list(rests))
    elif len(quoted := _after_quotes(rests)) >= needed and len(pieces) < _MOST_PIECES:
        texts = {n: rests[n][: len(rests[n]) - len(rest)] for n, rest in quoted.items()}
        spaces = Piece(Kind.WORDING, {n: " " * (text[0] == " ") for n, text in texts.items()})
        yield from _grown([*pieces, spaces, Piece(Kind.QUOTED, texts)], quoted)
    elif branches := _branches(pieces, rests):
        for branch in branches:
            yield from _grown(pieces, branch, takes_a_phrase=True)
    elif len(parted := _parted(rests)) >= needed and len(pieces) < _MOST_PIECES:
        text, separator, after = ({n: p[side] for n, p in parted.items()} for side in range(3))
        yield from _grown([*pieces, Piece(Kind.TEXT, text), Piece(Kind.WORDING, separator)], after)
    else:
        yield Form([*pieces, Piece(Kind.TEXT, rests)], list(rests))


def _after_a_phrase(pieces: list[Piece], rests: _Rests) -> tuple[list[Piece], _Rests]:
    words = {} if pieces else {n: _VARYING_WORD.match(rest) for n, rest in rests.items()}
    if len({found and found["word"] for found in words.values()} - {None}) > 1:
        named = {n: found for n, found in words.items() if found}
        pieces = [Piece(Kind.WORDING, {n: found["before"] for n, found in named.items()})]
        pieces.append(Piece(Kind.WORD, {n: found["word"] for n, found in named.items()}))
        return pieces, {n: rests[n][found.end("word") :] for n, found in named.items()}
    found = {n: phrase for n, rest in rests.items() if (phrase := _phrase(rest))}
    if not found:
        return pieces, rests  # these lines end here
    wording = {n: phrase["wording"] + (phrase["sign"] or "") for n, phrase in found.items()}
    values = {n: phrase["value"] for n, phrase in found.items() if phrase["value"]}
    more = [Piece(Kind.WORDING, wording), *([Piece(Kind.NUMBER, values)] if values else [])]
    return [*pieces, *more], {n: rests[n][phrase.end() :] for n, phrase in found.items()}


def _after_quotes(rests: _Rests) -> _Rests:
    found = {n: QUOTED.match(rest, rest[:1] == " ") for n, rest in rests.items()}
    return {n: rests[n][quoted.end() :] for n, quoted in found.items() if quoted}


def _branches(pieces: list[Piece], rests: _Rests) -> list[_Rests]:
    """A few groups that go on alike. None after `Reply:`, though the replies may open alike."""
    last = pieces[-1].example.rstrip("* ") if pieces else ""
    label = "".join(piece.example for piece in pieces[-3:] if piece.kind is not Kind.TEXT)
    is_a_label = last.endswith((":", "：", "=")) and label_role(field_name(label)) in TEXT_ROLES
    first = next(iter(rests.values()))
    if len(pieces) >= _MOST_PIECES or (is_a_label and first and not _AN_ASSIGNMENT.match(first)):
        return []
    groups = _by_next_phrase(rests)
    is_covered = sum(map(len, groups)) >= _NEARLY_ALL * len(rests)
    return groups if is_covered and len(groups) <= _MOST_BRANCHES else []


def _parted(rests: _Rests) -> dict[int, tuple[str, str, str]]:
    """Each line's text, the first separator that nearly all have, and what follows that."""
    found = {
        line: {"".join(match[0].split(" ")): match for match in _SEPARATOR.finditer(rest, 1)}
        for line, rest in rests.items()
    }
    counts = Counter(separator for own in found.values() for separator in own)
    usual = [name for name, count in counts.items() if count >= _NEARLY_ALL * len(rests)]
    places = {name: [own[name].start() for own in found.values() if name in own] for name in usual}
    first = min(usual, key=lambda name: sum(places[name]) / len(places[name]), default="")
    return {
        line: (rests[line][: own[first].start()], own[first][0], rests[line][own[first].end() :])
        for line, own in found.items()
        if first in own
    }
