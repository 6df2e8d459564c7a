"""Tinker's logtrees, and other trees of `tag` and `children`.

`logtree_ast` gives one rollout per episode; `group_turns` gives one per group, as it was logged.
"""

from ..base import UnitFormat
from .reader import read, units

FORMAT = UnitFormat(read, units)
