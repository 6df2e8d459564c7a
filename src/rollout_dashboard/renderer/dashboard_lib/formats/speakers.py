"""A conversation whose speakers have names of their own, such as `tutor`, or are in any field."""

from __future__ import annotations

from typing import Any

from ..core.fieldpath import opened


def with_roles(turns: Any, speaker: str, roles: dict[str, str]) -> Any:
    """Each turn with the role that its speaker is given. Any other speaker keeps its name."""
    turns = opened(turns)
    if not isinstance(turns, list):
        return turns
    return [_with_role(turn, speaker, roles) for turn in turns]


def _with_role(turn: Any, speaker: str, roles: dict[str, str]) -> Any:
    if not isinstance(turn, dict) or turn.get(speaker) is None:
        return turn
    name = str(turn[speaker])
    return turn | {"role": roles.get(name, name)}
