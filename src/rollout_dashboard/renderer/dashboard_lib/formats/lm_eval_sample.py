"""A document as lm-evaluation-harness logs it: its requests, the responses and the metrics."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .. import fieldpath
from ..fieldpath import Binding
from ..files.record import Record, Unreadable
from ..manifest import Source
from ..rollout import Rollout
from ..values import to_number, to_score
from .base import Converter, RecordFormat
from .conversation import prompt_messages
from .dialects import text_of
from .fields import Fields
from .markup import recognise_markup

_SHOWN_APART = ("arguments", "resps", "target", "doc_id", "metrics")
_NOT_METRICS = (*_SHOWN_APART, "doc", "filtered_resps", "filter")


def _requests(document: dict[str, Any]) -> list[list[Any]]:
    """Each request's arguments. Old logs have lists; newer ones, numbered keys."""
    requests = fieldpath.children(document["arguments"])
    return [[value for _, value in fieldpath.children(request)] for _, request in requests]


def _add_choice(rollout: Rollout, requests: list[list[Any]], responses: list[Any]) -> None:
    """Nothing was generated: the model rated each continuation, and the likeliest is its answer."""
    rated = [
        (text_of(request[1]), likelihood)
        for request, response in zip(requests, responses, strict=False)
        if (likelihood := to_number(fieldpath.get(response, (0, 0)))) is not None
        if len(request) > 1
    ]
    rollout.meta["log_likelihoods"] = [{"choice": text, "value": value} for text, value in rated]
    if len(rated) > 1:
        best = max(range(len(rated)), key=lambda number: rated[number][1])
        rollout.messages = prompt_messages(requests[best][0])[0]
        why = "Not generated: this is the choice that the model found likeliest."
        rollout.messages.append({"role": "assistant", "content": rated[best][0], "guessed": why})


def _build(record: Record, binding: Binding) -> Rollout:
    document = record.value
    if not isinstance(document, dict) or not {"arguments", "resps"} <= document.keys():
        raise Unreadable("This record lacks `arguments` or `resps`. Correct or delete it.")
    requests, responses = _requests(document), document["resps"]
    rollout = Rollout(0, prompt_messages(fieldpath.get(requests, (0, 0)))[0])
    rollout.meta = {name: value for name, value in document.items() if name not in _SHOWN_APART}
    generated = [text for _, text in fieldpath.children(fieldpath.get(responses, (0,)))]
    if isinstance(fieldpath.get(requests, (0, 1)), dict):  # settings for generation
        for number, text in enumerate(generated):
            message = recognise_markup({"role": "assistant", "content": text_of(text)})
            if number:  # repeats are scored together
                message["thread"] = f"repeat {number + 1}"
            rollout.messages.append(message)
    else:
        _add_choice(rollout, requests, responses)
    metrics = document.get("metrics") or [
        name for name in document if name not in _NOT_METRICS and not name.endswith("_hash")
    ]
    # Corpus-level metrics, such as BLEU, store their inputs here and no value.
    values = [document.get(name) for name in metrics]
    scores = [to_score(value) for value in values if not isinstance(value, (list, dict))]
    rollout.score = scores[0] if scores else None
    return rollout


def _converter(root: Path, source: Source, path: str) -> Converter:
    return Fields(root, source, path).converter(_build, keep_leftovers=False)


FORMAT = RecordFormat(_converter)
