"""How much of a run's text a site holds: all of it, previews, or none."""

from __future__ import annotations

import re
from enum import Enum
from typing import Any

from ..renderer.dashboard_lib.rollout import Message, digest
from .scrub import Scrubber, map_strings

PREVIEW_MESSAGES, PREVIEW_CHARACTERS = 12, 1_200
WITHHELD = "[text not published]"
_TEXT_KEYS = ("text", "preview", "prompt", "message", "notes", "phrase", "excerpt", "reason")
_IDENTIFIER = re.compile(r"[\w.:/@+-]{1,80}", re.ASCII)


class Text(Enum):
    """Each value is what the site tells its readers."""

    FULL = "It holds the full text, and search covers all of it."
    PREVIEWS = (
        f"It holds previews: up to {PREVIEW_MESSAGES} messages of {PREVIEW_CHARACTERS:,} "
        "characters for each rollout. Search covers only those."
    )
    NONE = "It holds figures and none of the run's text, so there is no text to search."


class Disclosure:
    """Everything that is published passes through here."""

    def __init__(self, text: Text, scrubber: Scrubber) -> None:
        self.text, self._scrubber = text, scrubber

    def label(self, label: str | None) -> str | None:
        """An id, group or task. Some runs use the prompt itself for one."""
        if label is None:
            return None
        clean: str = self._scrubber.excerpts(label)
        if self.text is Text.NONE and not (clean == label and _IDENTIFIER.fullmatch(label)):
            return digest(label)
        return label if clean == label else f"{clean} {digest(label, 3)}"  # so that none merge

    def body(self, rollout: dict[str, Any]) -> dict[str, Any]:
        """What the reader shows beyond a rollout's row."""
        scrub, messages = self._scrubber, rollout["messages"]
        labels = {name: rollout[name] for name in ("format", "file", "group_query", "task_query")}
        # Text is scrubbed before it is clipped: half a key cannot be recognised.
        messages = [_scrubbed(message, scrub) for message in messages]
        meta, detail = scrub.settings(rollout["meta"]), map_strings(rollout["detail"], scrub.text)
        if self.text is Text.PREVIEWS:
            messages, meta, detail = _previews(messages), map_strings(meta, _clipped), None
        elif self.text is Text.NONE:
            messages = [{"role": "system", "content": WITHHELD}]
            meta, detail = self.facts(meta, rollout["format"]), None
        return labels | {"messages": messages, "meta": meta, "detail": detail}

    def facts(self, facts: dict[str, Any], format_name: str) -> dict[str, Any]:
        """Metadata. Without text: its numbers, and the labels that the job board filters by."""
        if self.text is not Text.NONE:
            return facts
        return {
            name: self.facts(value, "") if isinstance(value, dict) else value
            for name, value in facts.items()
            if _IDENTIFIER.fullmatch(name)
            and (
                isinstance(value, (int, float, dict))
                or (format_name == "trajectory" and name != "error" and _is_identifier(value))
            )
        }

    def answer(self, answer: Any) -> Any:
        clean = self._scrubber.excerpts(answer)
        return clean if self.text is Text.FULL else self._reduced(clean)

    def config(self, values: dict[str, Any]) -> dict[str, Any]:
        clean: dict[str, Any] = self._scrubber.settings(values)
        if self.text is not Text.NONE:
            return clean
        return {name: WITHHELD if _is_prose(value) else value for name, value in clean.items()}

    def _reduced(self, value: Any, is_text: bool = False) -> Any:
        if isinstance(value, dict):
            return {k: self._reduced(v, is_text or k in _TEXT_KEYS) for k, v in value.items()}
        if isinstance(value, list):
            return [self._reduced(inner, is_text) for inner in value]
        if is_text and isinstance(value, str) and value:
            return WITHHELD if self.text is Text.NONE else _clipped(value)
        return value


def _is_identifier(value: Any) -> bool:
    return isinstance(value, str) and bool(_IDENTIFIER.fullmatch(value))


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and (len(value) > 120 or len(value.split()) > 3)


def _scrubbed(message: Message, scrubber: Scrubber) -> dict[str, Any]:
    return {
        name: value if name in ("role", "images") else map_strings(value, scrubber.text)
        for name, value in message.items()
    }


def _previews(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The opening and the end, which is where the task and the answer are."""
    if len(messages) > PREVIEW_MESSAGES:
        half = PREVIEW_MESSAGES // 2
        gap = f"[clipped: {len(messages) - 2 * half + 1:,} messages are not published]"
        messages = [*messages[:half], {"role": "system", "content": gap}, *messages[1 - half :]]
    return [
        map_strings(m | {"images": ["[clipped: an image]"]} if "images" in m else m, _clipped)
        for m in messages
    ]


def _clipped(text: str) -> str:
    if len(text) <= PREVIEW_CHARACTERS:
        return text
    half = PREVIEW_CHARACTERS // 2
    gap = f"[clipped: {len(text) - 2 * half:,} characters are not published]"
    return f"{text[:half]}\n{gap}\n{text[-half:]}"
