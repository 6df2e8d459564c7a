"""What it means for a word, phrase or regular expression to match a rollout."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..core.rollout import Message, is_policy, message_texts
from .prefilter import Clause, clauses_for, required_literals

SCOPES = ("model", "reasoning", "user", "system", "tool")
_THINKING = re.compile(r"<(think|thinking|reasoning)>(.*?)(?:</\1>|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Term:
    text: str
    is_regex: bool = False
    scopes: tuple[str, ...] = ()  # none means all text

    @property
    def spec(self) -> str:
        return json.dumps([self.text, self.is_regex, self.scopes])

    @classmethod
    def from_spec(cls, spec: str) -> Term:
        text, is_regex, scopes = json.loads(spec)
        return cls(text, is_regex, tuple(scopes))

    @functools.cached_property
    def clauses(self) -> list[Clause]:
        return clauses_for(required_literals(self.text) if self.is_regex else [self.text])

    @functools.cached_property
    def pattern(self) -> re.Pattern[str]:
        source = self.text if self.is_regex else re.escape(self.text)
        return re.compile(source, re.IGNORECASE | re.MULTILINE)

    def matches(self, messages: list[Message]) -> bool:
        if self.is_regex:
            return any(self.pattern.search(text) for _, text in self.texts(messages))
        # Most hits have the case that was typed, and folding text beyond ASCII is slow.
        if not self.scopes and any(self.text in message["content"] for message in messages):
            return True
        texts = [text for _, text in self.texts(messages)]
        if self.scopes and any(self.text in text for text in texts):
            return True
        needle = _folded(self.text)
        return any(needle in _folded(text) for text in texts)

    def texts(self, messages: list[Message]) -> Iterator[tuple[int, str]]:
        """The texts within this term's scope, each with the number of its message."""
        scopes = self.scopes
        for turn, message in enumerate(messages):
            is_model = is_policy(message)
            if not scopes or ("model" if is_model else message["role"]) in scopes:
                for _, text in message_texts(message):
                    yield turn, text
            elif is_model and "reasoning" in scopes:
                for text in _reasoning(message):
                    yield turn, text


def _folded(text: str) -> str:
    lower = text.lower()
    return lower if lower.isascii() else lower.replace("ς", "σ")


def _reasoning(message: Message) -> Iterator[str]:
    if "reasoning" in message:
        yield message["reasoning"]
    content = message["content"]
    before, closed, _ = content.partition("</think>")
    if closed and "<think>" not in before:  # the prompt opened the tag
        yield before
    for match in _THINKING.finditer(content):
        yield match[2]
