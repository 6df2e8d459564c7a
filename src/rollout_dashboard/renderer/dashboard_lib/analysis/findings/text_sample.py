"""The model's text in a sample of a timeline's groups. It is read once, and kept out of memory."""

from __future__ import annotations

import marshal
import random
from typing import IO, Any

from ...core.rollout import Message, is_policy, model_texts
from ...index.loader import Loader
from ..changes.sample import Drawn, prompt_of
from ..changes.tokens import argument_values
from .timeline import Timeline

_LONGEST_PROSE = 12_000  # characters; a longer text keeps its two ends
_COST_OF_GIVEN = 0.25  # of a character that the model only read, which is parsed but not searched


class Spool:
    """Values kept in a file, by key."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._spans = file, dict[Any, tuple[int, int]]()

    def __setitem__(self, key: Any, value: Any) -> None:
        self._spans[key] = self._file.seek(0, 2), self._file.write(marshal.dumps(value))

    def __getitem__(self, key: Any) -> Any:
        start, length = self._spans[key]
        self._file.seek(start)
        return marshal.loads(self._file.read(length))


class TextSample:
    """Whole groups, drawn at random until so many characters have been read.

    A rollout goes by its place in the timeline.
    """

    def __init__(
        self, loader: Loader, timeline: Timeline, characters: float, file: IO[bytes]
    ) -> None:
        self._spool = Spool(file)
        self.lengths: dict[int, int] = {}  # of each rollout's prose
        for group in random.Random(0).sample(timeline.groups, len(timeline.groups)):
            for place in range(group.start, group.stop):
                if characters > 0 and (rollout := loader.load(timeline.rowids[place])):
                    characters -= self._keep(place, rollout.messages)

    def _keep(self, place: int, messages: list[Message]) -> float:
        """Returns what the rollout cost to read, in characters."""
        text = prose = "\n".join(model_texts(messages))
        if any("tool_calls" in message for message in messages):
            prose = "\n".join(part for m in messages if is_policy(m) for part in _prose_of(m))
        if len(prose) > _LONGEST_PROSE:
            prose = f"{prose[: _LONGEST_PROSE // 2]}\n{prose[-_LONGEST_PROSE // 2 :]}"
        # marshal writes a string once, if it is given twice.
        self._spool[place] = text, prose, prompt_of(messages)
        self.lengths[place] = len(prose)
        given = sum(len(message["content"]) for message in messages if not is_policy(message))
        return len(text) + _COST_OF_GIVEN * given

    def prose(self, place: int) -> str:
        """What phrases are taken from: no names of tools or arguments, and of a bounded length."""
        prose: str = self._spool[place][1]
        return prose

    def drawn(self, place: int, *, is_whole: bool = False) -> Drawn:
        """The prose with its prompt or, if `is_whole`, all that a search would look through."""
        text, prose, prompt = self._spool[place]
        return Drawn({}, [{"role": "assistant", "content": text if is_whole else prose}], prompt)


def _prose_of(message: Message) -> list[str]:
    calls = (call for call in message.get("tool_calls", ()) if not call.get("inline"))
    values = (value for call in calls for value in argument_values(call["arguments"]))
    return [message.get("reasoning", ""), message["content"], *values]
