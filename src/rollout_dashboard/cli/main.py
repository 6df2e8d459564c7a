"""Run one command, and turn what goes wrong into a message and an exit code."""

from __future__ import annotations

import gc
import importlib
import os
import sys

from .arguments import parse_arguments
from .terminal import prepare_streams, warn

# Each command's function. A module is imported only when its command runs.
COMMANDS = {
    "detect": "detecting.detect",
    "serve": "serving.serve",
    "demo": "serving.demo",
    "export": "asking.export",
    "stats": "asking.stats",
    "changes": "asking.changes",
    "tasks": "asking.tasks",
    "publish": "publishing.publish",
    "skill": "skill.skill",
}
_INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> int:
    gc.set_threshold(50_000)  # parsing makes many objects and few cycles
    prepare_streams()
    try:
        options = parse_arguments(sys.argv[1:] if arguments is None else arguments)
        module, _, function = COMMANDS[options.command].partition(".")
        getattr(importlib.import_module(f".{module}", __package__), function)(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # the reader has all that it wants, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        return _explain(error)
    return 0


def _explain(error: Exception) -> int:
    import sqlite3

    from ..renderer.dashboard_lib.failure import Failure
    from ..renderer.dashboard_lib.index.query import QueryError
    from ..renderer.dashboard_lib.manifest import ManifestError

    if isinstance(error, QueryError):
        warn(str(error))
        if error.query:
            warn(f"  {error.query}\n  {' ' * error.position}^")
        return 2
    if isinstance(error, sqlite3.Error):
        warn(f"The index failed: {error}. Set XDG_CACHE_HOME to a directory with free space.")
    elif isinstance(error, (Failure, ManifestError, OSError)):
        warn(str(error))
    else:
        raise error
    return 1
