"""TRL's GRPO trainer, run with `log_completions`."""

from __future__ import annotations

import glob
import posixpath
import re
from typing import Any

from ...renderer.dashboard_lib.files.containers import Container
from ...renderer.dashboard_lib.files.record import Unreadable
from ...renderer.dashboard_lib.files.streams import open_utf8
from .base import Framework, Seen

_OWN_COLUMNS = ("step", "prompt", "completion", "advantage")
_LOGGED_REWARD = re.compile(r'"rewards/([^"]+)/mean"')


def _entries(seen: Seen) -> list[dict[str, Any]]:
    if seen.sample.container is not Container.PARQUET or not seen.has(*_OWN_COLUMNS):
        return []
    others = [name for name in seen.first if name not in _OWN_COLUMNS]
    logged = _logged_rewards(seen)
    rewards = [name for name in others if name in logged] or [
        name for name in others if any(type(r.get(name)) is float for r in seen.sample.records)
    ]
    if "reward" in rewards and not logged:
        rewards = ["reward"]
    fields = {
        "content_prompt": "prompt",
        "content_completion": "completion",
        "score": rewards[0] if len(rewards) == 1 else rewards,
        "step": "step",
        "group_by_prompt": True,
        "advantage": "advantage",
    }
    note = "The score is the sum of the reward functions. Their weights are not in the files."
    return [{"format": "prompt_completion", "fields": fields, "notes": len(rewards) > 1 and note}]


def _logged_rewards(seen: Seen) -> set[str]:
    """The reward functions' names, which tell their columns from the user's extra ones."""
    run = glob.escape(posixpath.dirname(posixpath.dirname(seen.family.files[0])))
    patterns = [posixpath.join(run, inner, "trainer_state.json") for inner in ("", "checkpoint-*")]
    for path in seen.tree.glob(patterns)[:1]:
        try:
            with open_utf8(seen.tree.root / path) as stream:
                return set(_LOGGED_REWARD.findall(stream.read(1 << 16).decode(errors="replace")))
        except (OSError, EOFError, Unreadable):
            pass
    return set()


FRAMEWORK = Framework("TRL", _entries, r"/completions_\d+\.parquet$")
