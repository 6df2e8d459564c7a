"""How likely a column is to hold a model's text, by the weights in `fitted/text_model.tsv`."""

from __future__ import annotations

from ..fitted import TEXT_MODEL, log_odds_of, weights_in
from .columns import Column, Columns
from .text_features import TextColumns, holds_text


def weights() -> dict[str, float]:
    """Cross-validation puts others in their place."""
    return weights_in(TEXT_MODEL)


class TextModel:
    """Judges the columns of one file."""

    def __init__(self, columns: Columns, path: str) -> None:
        self._columns = TextColumns(columns, path)
        self._known: dict[Column, float] = {}

    def log_odds(self, column: Column) -> float | None:
        """That it is a model's output. None for objects and numbers."""
        if not holds_text(column):
            return None
        if column not in self._known:
            self._known[column] = log_odds_of(self._columns.features(column), weights())
        return self._known[column]
