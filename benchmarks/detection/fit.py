"""Fit the detector's text model and its audit's risk, and write both to `detect/fitted/`.

Every figure that it prints is cross-validated: a case is judged by weights that were fitted without
its repository. `held-out.jsonl` is never used.
"""

from __future__ import annotations

import argparse
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from rollout_dashboard.detect import fitted
from rollout_dashboard.detect.audit.account import BYTES_READ, account_of
from rollout_dashboard.detect.audit.findings import findings_of
from rollout_dashboard.detect.ranking import text_model
from rollout_dashboard.renderer.dashboard_lib.manifest import DOUBTFUL, parse_manifest
from rollout_dashboard.renderer.dashboard_lib.runs.members import split

from .cases import Case, MissingFiles, lay_out, read_batch
from .first_sight import first_reading, unpack_commits
from .in_process import faults_of
from .labelled_columns import labelled_files
from .logistic import Example, chance, fit

_BATCHES = ("dev.jsonl", "second-directories.jsonl")
_FOLDS, _SMALLEST_WEIGHT = 4, 0.05
# How many repositories a feature must occur in, by its first word.
_FEWEST_REPOSITORIES = {"says": 60, "file": 12, "folder": 12}
_FEWEST_OTHERWISE = 5
_WEIGHT_IF_WARNED = 0.4  # the risk decides only about readings that have no warning yet

Weights = dict[str, float]


class Seen(NamedTuple):
    """What one case gives to learn from."""

    case: Case
    files: list[list[Example]]  # their text columns
    manifest: dict[str, Any] | None  # as it was read on first sight
    is_warned: bool
    faults: list[str]  # of that reading

    @property
    def fold(self) -> int:
        return zlib.crc32(self.case.repo.encode()) % _FOLDS


def main() -> None:
    """It takes about a quarter of an hour on two cores, and 1 GB of scratch space."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.detection.fit", description=__doc__)
    parser.add_argument("clones", type=Path, help="holds a git clone at OWNER+NAME/repo for each")
    clones = parser.parse_args().clones
    cases = [case for name in _BATCHES for case in read_batch(Path(__file__).with_name(name))]
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        work = Path(scratch)
        unpack_commits(work)
        try:
            seen = list(pool.map(partial(_look_at, clones, work), cases))
        except MissingFiles as error:
            parser.error(f"a case cannot be laid out: {error}")
        *by_fold, text_weights = pool.map(_fit_text_model, [*_all_but_each_fold(seen), seen])
        read = [one for one in seen if one.manifest and one.faults != ["nothing found"]]
        audited = list(pool.map(partial(_audited, work), read, [by_fold[r.fold] for r in read]))
    _print_text_model(seen, by_fold)
    _print_risk(read, audited, sum(one.manifest is not None for one in seen))
    _write(fitted.TEXT_MODEL, text_weights)
    _write(fitted.RISK, _fit_risk(audited))


def _look_at(clones: Path, work: Path, case: Case) -> Seen:
    run = work / "runs" / case.name
    lay_out(case, clones, run)
    manifest, is_warned = first_reading(case, run, work) or (None, False)
    faults = faults_of(case, run, manifest) if manifest else []
    return Seen(case, labelled_files(case, run), manifest, is_warned, faults)


def _all_but_each_fold(seen: list[Seen]) -> Iterator[list[Seen]]:
    return ([one for one in seen if one.fold != fold] for fold in range(_FOLDS))


def _fit_text_model(seen: list[Seen]) -> Weights:
    rows = [(one.case.repo, example) for one in seen for file in one.files for example in file]
    counts = Counter(name for name, _ in {(n, repo) for repo, e in rows for n in e.features})
    kept = {
        name
        for name, count in counts.items()
        if count >= _FEWEST_REPOSITORIES.get(name.partition(" ")[0], _FEWEST_OTHERWISE)
    }
    examples = [
        example._replace(features={n: x for n, x in example.features.items() if n in kept})
        for _, example in rows
    ]
    weights = fit(examples, penalty=1.5, epochs=8)
    return {n: w for n, w in weights.items() if abs(w) >= _SMALLEST_WEIGHT or n == fitted.INTERCEPT}


def _audited(work: Path, one: Seen, text_weights: Weights) -> Example:
    """A folder of runs has each finding as far as any of its runs has."""
    assert one.manifest
    amounts: Weights = {}
    for run in split(parse_manifest(one.manifest)):
        prefix = "" if run.folder == "." else f"{run.folder}/"
        unread = (entry["path"] for entry in one.manifest["ignored"])
        own = {
            "rollout_sources": [source.entry for source in run.manifest.sources],
            "ignored": [{"path": p.removeprefix(prefix)} for p in unread if p.startswith(prefix)],
        }
        with mock.patch.object(text_model, "weights", return_value=text_weights):
            account = account_of(work / "runs" / one.case.name / run.folder, own, BYTES_READ)
            for finding in findings_of(account):
                amounts[finding.kind] = max(finding.amount, amounts.get(finding.kind, 0))
    return Example(amounts, bool(one.faults), _WEIGHT_IF_WARNED if one.is_warned else 1)


def _fit_risk(examples: list[Example]) -> Weights:
    return fit(examples, penalty=1, epochs=300)


def _print_text_model(seen: list[Seen], by_fold: list[Weights]) -> None:
    firsts = [
        max(file, key=lambda column: fitted.log_odds_of(column.features, by_fold[one.fold]))
        for one in seen
        for file in one.files
        if any(column.is_positive for column in file)
    ]
    right = sum(column.is_positive for column in firsts)
    print(f"Alone, the text model puts the model's text first in {right} of {len(firsts)} files.")


def _print_risk(read: list[Seen], audited: list[Example], cases: int) -> None:
    pairs = list(zip(read, audited, strict=True))
    by_fold = [_fit_risk([e for one, e in pairs if one.fold != fold]) for fold in range(_FOLDS)]
    chances = [1 - chance(fitted.log_odds_of(e.features, by_fold[one.fold])) for one, e in pairs]
    right = sum(not one.faults for one in read)
    print(f"\n{cases} readings on first sight, {right} of them right.\n")
    print("| | wrong in silence | right, but with a warning |\n|---|---|---|")
    for name, bar in ("without the audit", 0), ("with it", DOUBTFUL):
        counts = Counter(
            (bool(one.faults), one.is_warned or own < bar)
            for one, own in zip(read, chances, strict=True)
        )
        print(f"| {name} | {counts[True, False]} | {counts[False, True]} |")
    print("\n| confidence | readings | right |\n|---|---|---|")
    for low, high in (0.8, 1), (0.7, 0.8), (0.5, 0.7), (0, 0.5):
        within = [one for one, own in zip(read, chances, strict=True) if low <= own < high]
        print(f"| {low} to {high} | {len(within)} | {sum(not one.faults for one in within)} |")


def _write(table: str, weights: Weights) -> None:
    lines = (f"{weight:.2f}\t{name}\n" for name, weight in sorted(weights.items()))
    Path(fitted.__file__).with_name(table).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
