"""The detection benchmark's runner, on a git repository made here."""

import json
import re
import subprocess
import sys

import pytest

from support import REPOSITORY, write, write_jsonl

pytestmark = pytest.mark.usefixtures("importable")

ROWS = [
    {
        "step": number // 2,
        "prompt": f"How many legs do {number} spiders have?",
        "completion": f"Each has eight,\n  so {number} of them have {8 * number} legs.",
        "ground_truth": f"The reference says {8 * number}.",
        "reward": number % 2,
    }
    for number in range(8)
]


@pytest.fixture
def importable(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY)


@pytest.fixture
def case(tmp_path):
    """A right case, whose files are in the commit only: six rollouts once the file is cut."""
    from benchmarks.detection.fingerprints import fingerprint

    clone = tmp_path / "lab+spiders" / "repo"
    rollouts = write_jsonl(clone / "out" / "rollouts.jsonl", ROWS)
    write(clone / "out" / "empty" / "notes.txt", "Nothing was sampled.\n")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in ["init"], ["add", "."], ["commit", "-m", "Add a run"], ["rev-parse", "HEAD"]:
        commit = subprocess.check_output(["git", *identity, *arguments], cwd=clone, text=True)
    rollouts.unlink()
    probe = {
        "find": fingerprint("eight, so 3 of them"),
        "role": "assistant",
        "score": 1,
        "step": 1,
        "also": [fingerprint("do 3 spiders have")],
        "never": [fingerprint("reference says 24")],
    }
    return {
        "name": "spiders",
        "stratum": "training",
        "about": "A line a rollout.",
        "repo": "lab/spiders",
        "commit": commit.strip(),
        "directory": "out",
        "paths": ["."],
        "head": {"rollouts.jsonl": 6},
        "expected": {"rollouts": 6, "score_mean": 0.5, "steps": [0, 1, 2], "probes": [probe]},
    }


def benchmark(clones, cases, *flags):
    batch = write_jsonl(clones / "batch.jsonl", cases)
    command = [sys.executable, "-m", "benchmarks.detection", clones, "--batch", batch, *flags]
    return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)


def test_counts_right_warned_and_silent(tmp_path, case):
    probe = case["expected"]["probes"][0]
    swapped = probe | {"role": "user", "score": 0, "also": probe["never"], "never": probe["also"]}
    silent = case | {"name": "mislabelled", "expected": {"rollouts": 8, "probes": [swapped]}}
    nothing = case | {"name": "empty", "stratum": "eval", "paths": ["empty"]}
    done = benchmark(tmp_path, [case, silent, nothing])
    assert done.returncode == 0, done.stderr
    assert done.stdout.split("\n")[0].split("; ") == [
        "mislabelled: wrong in silence: rollouts: got 6, expected 8",
        "probe 1: said by ['assistant'], expected user",
        "probe 1: score: got 1.0, expected 0",
        "probe 1: the prompt is missing",
        "probe 1: the reference is in the conversation",
    ]
    assert "empty: wrong with a warning" in done.stdout
    assert "| training | 2 | 1 | 0 | 1 |\n| all | 3 | 1 | 1 | 1 |" in done.stdout


@pytest.mark.parametrize(
    ("before", "verdict"),
    [
        ("if sys.argv[1] == 'detect': print('Unsure: which field?')", "wrong with a warning"),
        ("raise KeyError('score')", "wrong in silence"),
    ],
)
def test_doubt_is_a_warning_and_a_crash_is_not(tmp_path, case, before, verdict):
    real = str(REPOSITORY / "rollout-dash")
    call = f"subprocess.run([sys.executable, {real!r}, *sys.argv[1:]])"
    script = write(tmp_path / "wrapped", f"import subprocess, sys\n{before}\n{call}\n")
    done = benchmark(tmp_path, [case | {"expected": {"rollouts": 8}}], "--command", script)
    assert done.stdout.startswith(f"spiders: {verdict}: ")


def test_missing_files_are_named_and_not_counted(tmp_path, case):
    done = benchmark(tmp_path, [case | {"repo": "lab/ants"}, case | {"paths": ["gone.csv"]}])
    assert done.returncode == 1
    assert "git clone --bare https://github.com/lab/ants" in done.stdout
    assert "lab/spiders has no out/gone.csv" in done.stdout
    assert "| all | 0 | 0 | 0 | 0 |" in done.stdout


def test_a_fingerprint_matches_at_either_end_and_not_an_anagram():
    from benchmarks.detection.fingerprints import contains, fingerprint

    wanted = fingerprint("蜘蛛\n has eight")
    assert contains("蜘蛛 has eight legs", wanted)
    assert contains("a 蜘蛛 has eight", wanted)
    assert not contains("蛛蜘 has eight", wanted)
    assert not contains("蜘蛛", wanted)


def test_batches_hold_fingerprints_and_one_case_a_repository():
    from benchmarks.detection.cases import read_batch

    dev, held_out, second = (
        read_batch(REPOSITORY / "benchmarks" / "detection" / f"{name}.jsonl")
        for name in ("dev", "held-out", "second-directories")
    )
    assert len({case.repo for case in dev + held_out}) == len(dev + held_out) >= 60
    assert {case.repo for case in second} <= {case.repo for case in dev}
    cases = dev + held_out + second
    for case in cases:
        for probe in case.expected.get("probes", ()):
            for passage in probe["find"], *probe.get("also", ()), *probe.get("never", ()):
                assert re.fullmatch(r"\d+:\d+:[0-9a-f]{12}", passage), json.dumps(probe)


def test_the_fit_finds_the_odds_that_the_examples_have():
    from benchmarks.detection.logistic import Example, chance, fit

    examples = [Example({"marked": 1}, n % 5 > 0) for n in range(200)]
    examples += [Example({}, n % 4 == 0) for n in range(200)]
    weights = fit(examples, penalty=0.01, epochs=60)
    assert chance(weights["intercept"]) == pytest.approx(0.25, abs=0.02)
    assert chance(weights["intercept"] + weights["marked"]) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("passage", "opening"),
    [("eight, so 3 of them", "opens with each"), ("reference says 24", "opens with the")],
)
def test_a_probe_labels_the_column_even_where_the_detector_chose_another(
    tmp_path, case, passage, opening
):
    from benchmarks.detection.cases import Case, lay_out
    from benchmarks.detection.fingerprints import fingerprint
    from benchmarks.detection.labelled_columns import labelled_files

    probes = [{"find": fingerprint(passage), "role": "assistant"}]
    labelled = Case(**case | {"expected": {"probes": probes}})
    lay_out(labelled, tmp_path, tmp_path / "run")
    [columns] = labelled_files(labelled, tmp_path / "run")
    assert [opening in column.features for column in columns if column.is_positive] == [True]
    assert len(columns) == 3
