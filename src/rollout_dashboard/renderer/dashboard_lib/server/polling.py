"""How long a request may wait for a complete answer, before it gets a partial one."""

from __future__ import annotations

import functools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_LEAST_SECONDS, _MOST_SECONDS = 0.1, 0.8
_SHARE_OF_A_CORE = 0.06


@dataclass
class _Poll:
    due: float = 0.0  # on the monotonic clock


@contextmanager
def patience(route: str, params: dict[str, str]) -> Iterator[float]:
    """The seconds to wait. Compute the answer within the block.

    Each partial answer of a search reads a page of rollouts, and takes that time from the search.
    So the very same request, if it comes again at once, waits in proportion to what it last cost.
    """
    poll = _poll(route, *params.items()) if params.get("q") else _Poll()
    started = time.thread_time()
    yield min(_MOST_SECONDS, max(_LEAST_SECONDS, poll.due - time.monotonic()))
    poll.due = time.monotonic() + (time.thread_time() - started) / _SHARE_OF_A_CORE


@functools.lru_cache(32)
def _poll(*_request: object) -> _Poll:
    return _Poll()
