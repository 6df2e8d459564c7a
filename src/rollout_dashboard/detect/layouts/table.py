"""The table of known frameworks."""

from __future__ import annotations

import importlib
import importlib.util

from .base import Layout

# Modules with `recognise(tree, directory)`. The first to recognise a directory has it.
DIRECTORY_LAYOUTS = ("harbor", "tinker")


def directory_layouts() -> list[Layout]:
    names = [f"{__package__}.{name}" for name in DIRECTORY_LAYOUTS]
    return [importlib.import_module(n).recognise for n in names if importlib.util.find_spec(n)]
