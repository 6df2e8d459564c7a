"""Parse the query language, and write terms in it. docs/queries.md describes it."""

from __future__ import annotations

import dataclasses
import functools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from ..columns.registry import BUILT_IN, PREFIXES, STATES, Value
from ..manifest import suggestion
from .terms import SCOPES, Term
from .tokens import Token, tokenize

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"(?=.*\d)({_NUMBER})?\.\.({_NUMBER})?")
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


@functools.lru_cache(256)  # analyses build many queries from the same few
def parse_query(text: str) -> Node:
    """Raises QueryError with the position of the fault."""
    if len(text) > _LONGEST_QUERY:
        raise QueryError(f"The query is over {_LONGEST_QUERY} characters. Shorten it.")
    try:
        return _Parser(text).group(0, 0)
    except QueryError as error:
        error.query = text
        raise


def quote(value: object) -> str:
    """Write a value so that a query reads it back as it is."""
    return '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def field_name(column: str) -> str:
    """A column's name as a query spells it: `meta."pass rate"`."""
    prefix, dot, rest = column.partition(".")
    is_plain = not dot or re.fullmatch(r'[^\s:<>="()]+', rest)
    return column if is_plain else f"{prefix}.{quote(rest)}"


def term(column: str, value: Value) -> str:
    """The query that selects one value of a column."""
    if column.startswith("is:"):
        return column if value else f"-{column}"
    if value is None:
        return "-tag:*" if column == "tag" else f"{field_name(column)}:none"
    spelled = quote(value) if isinstance(value, str) else str(value).lower()
    return f"{field_name(column)}:{spelled}"


def filters_in(node: Node) -> Iterator[Filter]:
    """Every filter, negated or not."""
    if isinstance(node, Filter):
        yield node
    elif isinstance(node, Not):
        yield from filters_in(node.inner)
    elif isinstance(node, (AllOf, AnyOf)):
        for part in node.parts:
            yield from filters_in(part)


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


def is_only_about(node: Node, *fields: str) -> bool:
    """Whether a part of a query is made of filters on these fields alone."""
    return not any(terms_in(node)) and all(part.field in fields for part in filters_in(node))


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._tokens, self._count = text, tokenize(text), 0

    def group(self, depth: int, opened: int) -> Node:
        """Terms up to the closing bracket. `OR` joins its two neighbours; all else is ANDed."""
        choices: list[list[Node]] = []
        scopes: set[str] = set()
        while (token := next(self._tokens, None)) and token.kind != "close":
            if token.kind == "or":
                self._alternative(choices, token.start, depth)
            elif scope := _scopes_of(node := self._term(token, depth)):
                scopes |= scope
            else:
                choices.append([node])
        if depth and token is None:
            raise QueryError("This bracket is never closed. Quote it to search for it.", opened)
        parts = tuple(nodes[0] if len(nodes) == 1 else AnyOf(tuple(nodes)) for nodes in choices)
        return _scoped(AllOf(parts), tuple(sorted(scopes)))

    def _alternative(self, choices: list[list[Node]], position: int, depth: int) -> None:
        token = next(self._tokens, None)
        if not choices or token is None or self._text[token.start] == ")":
            raise QueryError('OR needs a term on each side. Write "OR" to search for it.', position)
        if _scopes_of(node := self._term(token, depth)):
            raise QueryError("To search two places, name both: in:user in:tool.", position)
        choices[-1].append(node)

    def _term(self, token: Token, depth: int) -> Node:
        self._count += 1
        if self._count > _MOST_TERMS or depth > _DEEPEST:
            raise QueryError("The query has too many terms or brackets. Shorten it.", token.start)
        if token.is_unclosed:
            raise QueryError('This quote is never closed. Add a " at the end.', token.value_start)
        if token.kind == "not":
            if _scopes_of(inner := self._term(next(self._tokens), depth)):
                raise QueryError("in: cannot be negated. Name the places to search.", token.start)
            return Not(inner)
        if token.kind == "open":
            return self.group(depth + 1, token.start)
        if token.kind == "regex":
            return Term(_checked_regex(token.value, token.value_start), is_regex=True)
        return _filter(token) if token.kind == "filter" else Term(token.value)


def _filter(token: Token) -> Filter:
    field, value, position = token.field, token.value, token.value_start
    operator = token.operator.lstrip(":") or "="
    is_number = field in BUILT_IN and BUILT_IN[field].type == "number"
    is_label = not is_number and not field.startswith(PREFIXES)
    numbers: tuple[float | None, ...] = ()
    if re.fullmatch(_NUMBER, value):
        numbers = (float(value),)
    elif operator == "=" and not token.is_quoted and (ends := _RANGE.fullmatch(value)):
        numbers = tuple(None if end is None else float(end) for end in ends.groups())
        operator = "=" if is_label else ".."
    choices = {"is": STATES, "in": SCOPES}.get(field)
    if choices and (value := value.lower()) not in choices:
        raise QueryError(f"{field}:{value} is unknown.{suggestion(value, choices)}", position)
    if operator != "=" and is_label:
        message = f"{field} is not a number. Write {field}:{value}."
        raise QueryError(message, position - len(token.operator))
    if not numbers and (operator != "=" or (is_number and value != "none")):
        advice = (
            f"Write {field}:5, {field}:1..9 or {field}>0.5, or quote the text to search for it."
        )
        raise QueryError(f"{field} needs a number. {advice}", position)
    return Filter(field, operator, value, numbers, token.is_quoted)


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
