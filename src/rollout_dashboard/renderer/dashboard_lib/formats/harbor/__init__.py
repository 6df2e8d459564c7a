"""Harbor trials, which Tracer's jobs are made of, and loose agent trajectories."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ...manifest import Source
from ..base import Item, Unit, UnitFormat
from .layout import units


def _read(root: Path, source: Source, unit: Unit) -> Iterator[Item]:
    # The detector and the board import this package for its layout alone.
    from .loose import read_loose_file
    from .trial import read_trial

    if (root / unit.path).is_dir():
        return read_trial(root, unit.path)
    return read_loose_file(root, source, unit)


FORMAT = UnitFormat(_read, units)
