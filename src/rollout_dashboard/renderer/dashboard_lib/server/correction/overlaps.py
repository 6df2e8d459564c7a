"""Whether two sources read the same texts, as when one's list lies within the other's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...core import fieldpath
from ...core.fieldpath import Wild
from ...formats.fields import paths_of
from .targets import filters_of, text_of


@dataclass(frozen=True)
class Texts:
    """The model's texts that a source reads."""

    files: frozenset[str]
    split: Any
    path: fieldpath.Path  # from the top of a file, through its list of records
    filters: dict[str, Any]

    @classmethod
    def of(cls, reading: dict[str, Any], files: list[str]) -> Texts:
        """A format that finds its text itself has its name for a path."""
        own = next(iter(paths_of(text_of(reading))), (str(reading.get("format")),))
        path = (*fieldpath.parse(reading.get("records") or ""), *own)
        return cls(frozenset(files), reading.get("text_log"), path, filters_of(reading))

    def includes(self, other: Texts) -> bool:
        """Whether each of the other's texts is among these."""
        return (
            self.overlaps(other)
            and self.files >= other.files
            and all(
                a == b or isinstance(a, Wild) for a, b in zip(self.path, other.path, strict=True)
            )
            and self.filters.keys() <= other.filters.keys()
        )

    def overlaps(self, other: Texts) -> bool:
        """Two splits of a log, or two filters of one field, are taken to find different texts."""
        shared = self.filters.keys() & other.filters.keys()
        return (
            self.split == other.split
            and len(self.path) == len(other.path)
            and all(map(_may_meet, self.path, other.path))
            and all(self.filters[path] == other.filters[path] for path in shared)
            and not self.files.isdisjoint(other.files)
        )


def _may_meet(ours: fieldpath.Token, theirs: fieldpath.Token) -> bool:
    return ours == theirs or isinstance(ours, Wild) or isinstance(theirs, Wild)
