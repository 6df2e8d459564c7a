"""The `rollout-dash` command: arguments in, text out."""

from .main import main

__all__ = ["main"]
