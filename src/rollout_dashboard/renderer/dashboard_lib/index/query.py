"""Parse the query language. docs/queries.md describes it.

Whatever is not plainly a filter is text to search for: `Error: x`, `a<b`, a URL, `f(x)`.
"""

from __future__ import annotations

import dataclasses
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from ..manifest import suggestion
from .schema import FLAGS
from .terms import SCOPES, Term

NUMBER_FIELDS = ("step", "score", "advantage", "turns", "chars")
LABEL_FIELDS = ("source", "group", "task", "id", "key", "tool", "tag")
STATES = (*FLAGS, "unscored", "uniform", "starred", "noted")

_QUOTED = r'"(?:\\.|[^"\\])*"'
_NAMES = "|".join((*NUMBER_FIELDS, *LABEL_FIELDS, "is", "in"))
_FILTER = re.compile(
    rf"({_NAMES}|meta\.(?:{_QUOTED}|[^\s:<>=\"]+))(:?[<>]=?|:|=)(?=[^\s)])", re.IGNORECASE
)
_PHRASE = re.compile(_QUOTED, re.DOTALL)
_REGEX = re.compile(r"/((?:\\.|[^/\\])+)/(?=[\s)]|\Z)", re.DOTALL)
_OR = re.compile(r"OR(?=[\s(]|\Z)")
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})?\.\.({_NUMBER})?")
_LONGEST_QUERY, _DEEPEST, _MOST_TERMS = 20_000, 20, 200


class QueryError(Exception):
    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position
        self.query = ""  # the text that `position` is in, when there is one


@dataclass(frozen=True)
class Filter:
    field: str
    operator: str  # =, <, <=, >, >= or ..
    text: str
    numbers: tuple[float | None, ...] = ()  # the value, or a range's ends, when it is numeric
    is_quoted: bool = False  # so that `*` and `none` mean themselves


@dataclass(frozen=True)
class Not:
    inner: Node


@dataclass(frozen=True)
class AllOf:
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple[Node, ...]


Node = Term | Filter | Not | AllOf | AnyOf


def parse_query(text: str) -> Node:
    if len(text) > _LONGEST_QUERY:
        raise QueryError(f"The query is over {_LONGEST_QUERY} characters. Shorten it.")
    try:
        return _Parser(text).group(0)
    except QueryError as error:
        error.query = text
        raise


def quote(value: object) -> str:
    """Write a value so that a query reads it back as it is."""
    return '"' + re.sub(r'(["\\])', r"\\\1", str(value)) + '"'


def terms_in(node: Node, *, wanted_only: bool = False) -> Iterator[Term]:
    """The text terms. With `wanted_only`, less those that are negated."""
    if isinstance(node, Term):
        yield node
    elif isinstance(node, Not) and not wanted_only:
        yield from terms_in(node.inner)
    elif isinstance(node, (AllOf, AnyOf)):
        for part in node.parts:
            yield from terms_in(part, wanted_only=wanted_only)


def conditions(node: Node) -> Iterator[Node]:
    """The parts that must all hold."""
    if isinstance(node, AllOf):
        for part in node.parts:
            yield from conditions(part)
    else:
        yield node


def is_only_about(node: Node, field: str) -> bool:
    if isinstance(node, (AllOf, AnyOf)):
        return all(is_only_about(part, field) for part in node.parts)
    if isinstance(node, Not):
        return is_only_about(node.inner, field)
    return isinstance(node, Filter) and node.field == field


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._at, self._count = text, 0, 0

    def group(self, depth: int) -> Node:
        """Terms up to the closing bracket. `OR` joins its two neighbours; all else is ANDed."""
        opened = self._at - 1
        choices: list[list[Node]] = []
        scopes: set[str] = set()
        while self._skip_spaces() and not (depth and self._text[self._at] == ")"):
            if _OR.match(self._text, self._at) and (choices or self._text.strip() != "OR"):
                self._alternative(choices, depth)
            elif scope := _scopes_of(node := self._term(depth)):
                scopes |= scope
            else:
                choices.append([node])
        if depth:
            if self._at == len(self._text):
                raise QueryError("This bracket is never closed. Quote it to search for it.", opened)
            self._at += 1
        parts = tuple(nodes[0] if len(nodes) == 1 else AnyOf(tuple(nodes)) for nodes in choices)
        return _scoped(AllOf(parts), tuple(sorted(scopes)))

    def _alternative(self, choices: list[list[Node]], depth: int) -> None:
        position, self._at = self._at, self._at + 2
        if not choices or not self._skip_spaces() or self._text[self._at] == ")":
            raise QueryError('OR needs a term on each side. Write "OR" to search for it.', position)
        if _scopes_of(node := self._term(depth)):
            raise QueryError("To search two places, name both: in:user in:tool.", position)
        choices[-1].append(node)

    def _skip_spaces(self) -> bool:
        while self._text[self._at : self._at + 1].isspace():
            self._at += 1
        return self._at < len(self._text)

    def _term(self, depth: int) -> Node:
        text, start = self._text, self._at
        self._count += 1
        if self._count > _MOST_TERMS or depth > _DEEPEST:
            raise QueryError("The query has too many terms or brackets. Shorten it.", start)
        if text[start] == "-" and re.match(r"[^\s\->)]", text[start + 1 : start + 2]):
            self._at += 1
            if _scopes_of(inner := self._term(depth)):
                raise QueryError("in: cannot be negated. Name the places to search.", start)
            return Not(inner)
        if text[start] == "(":
            self._at += 1
            return self.group(depth + 1)
        if match := _REGEX.match(text, start):
            self._at = match.end()
            return Term(_checked_regex(match[1], start + 1), is_regex=True)
        if match := _FILTER.match(text, start):
            self._at = match.end()
            is_quoted = text[self._at] == '"'
            return _filter(match, self._value(depth), is_quoted)
        return Term(self._value(depth))

    def _value(self, depth: int) -> str:
        text, start = self._text, self._at
        if text[start] == '"':
            if not (match := _PHRASE.match(text, start)):
                raise QueryError('This quote is never closed. Add a " at the end.', start)
            self._at = match.end()
            return _unquoted(match[0])
        inner = 0  # brackets that the word itself opens, as in f(x)
        while self._at < len(text) and not text[self._at].isspace():
            inner += (text[self._at] == "(") - (text[self._at] == ")")
            if inner < 0 and depth:
                break
            self._at += 1
        return text[start : self._at]


def _unquoted(text: str) -> str:
    """Only quotes and backslashes need escaping, so `\\boxed` can be typed as it is."""
    return re.sub(r'\\(["\\])', r"\1", text[1:-1])


def _filter(match: re.Match[str], value: str, is_quoted: bool) -> Filter:
    name, operator, position = match[1], match[2].lstrip(":") or "=", match.end()
    if name.lower().startswith("meta."):
        field = "meta." + (_unquoted(name[5:]) if name[5] == '"' else name[5:])
    else:
        field = name.lower()
    numbers: tuple[float | None, ...] = ()
    if re.fullmatch(_NUMBER, value):
        numbers = (float(value),)
    elif operator == "=" and value != ".." and (ends := _RANGE.fullmatch(value)) and not is_quoted:
        numbers = tuple(None if end is None else float(end) for end in ends.groups())
        operator = "=" if field in LABEL_FIELDS else ".."
    choices = {"is": STATES, "in": SCOPES}.get(field)
    if choices and (value := value.lower()) not in choices:
        raise QueryError(f"{field}:{value} is unknown.{suggestion(value, choices)}", position)
    if operator != "=" and (choices or field in LABEL_FIELDS):
        raise QueryError(f"{field} is not a number. Write {field}:{value}.", match.start(2))
    needs_number = operator != "=" or (field in NUMBER_FIELDS and value != "none")
    if needs_number and not numbers:
        advice = (
            f"Write {field}:5, {field}:1..9 or {field}>0.5, or quote the text to search for it."
        )
        raise QueryError(f"{field} needs a number. {advice}", position)
    return Filter(field, operator, value, numbers, is_quoted)


def _checked_regex(pattern: str, position: int) -> str:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        where = position + (getattr(error, "pos", None) or 0)
        reason = getattr(error, "msg", error)
        raise QueryError(f"Bad regular expression: {reason}. Quote plain text.", where) from None
    return pattern


def _scopes_of(node: Node) -> set[str]:
    return {node.text} if isinstance(node, Filter) and node.field == "in" else set()


def _scoped(node: Node, scopes: tuple[str, ...]) -> Node:
    """Narrow the text terms that no inner bracket has narrowed already."""
    if isinstance(node, Term):
        return node if node.scopes else dataclasses.replace(node, scopes=scopes)
    if isinstance(node, Not):
        return Not(_scoped(node.inner, scopes))
    if isinstance(node, Filter):
        return node
    return type(node)(tuple(_scoped(part, scopes) for part in node.parts))
