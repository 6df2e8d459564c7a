"""The same problem, followed across steps or sources."""

from .answers import task
from .grid import tasks

__all__ = ["task", "tasks"]
