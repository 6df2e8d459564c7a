"""The chance that a reading is right, by the audit's findings and `fitted/risk.tsv`."""

from __future__ import annotations

import math

from ..fitted import RISK, log_odds_of, weights_in
from .findings import Finding


def chance_right(findings: list[Finding]) -> float:
    """That every count, text, score and step of the run is."""
    amounts = {finding.kind: finding.amount for finding in findings}
    return 1 / (1 + math.exp(log_odds_of(amounts, weights_in(RISK))))


def weightiest(findings: list[Finding]) -> list[Finding]:
    """Those that add most to the risk come first."""
    return sorted(findings, key=lambda finding: -weights_in(RISK)[finding.kind] * finding.amount)
