"""The files that Tinker writes for one step and split, which share a stem."""

from __future__ import annotations

from ...files.streams import without_compression

LOGTREE, PAGE, SUMMARIES = "_logtree.json", ".html", "_rollout_summaries.jsonl"
KINDS = (LOGTREE, PAGE, SUMMARIES)  # the best source of text comes first


def stem_and_kind(path: str) -> tuple[str, str | None]:
    plain = without_compression(path)
    kind = next((kind for kind in KINDS if plain.endswith(kind)), None)
    return plain.removesuffix(kind or ""), kind
