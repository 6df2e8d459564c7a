"""Known frameworks, wherever the user points; and the page that lists them."""

import re

import pytest

from detect.framework_runs import RUNS, episode
from detect.runs import PROBLEMS, ask, asked, by_source, each, mark, read, said, say, write_files
from rollout_dashboard.detect.detector import detect
from rollout_dashboard.detect.layouts.table import FRAMEWORKS
from rollout_dashboard.renderer.dashboard_lib import manifest
from rollout_dashboard.renderer.dashboard_lib.formats.table import MODULES
from support import REPOSITORY


def contents(detection):
    found = [r for source in read(detection.root, detection.manifest).values() for r in source]
    return sorted((asked(r), said(r), r.score, r.step) for r in found)


def expected(step, is_scored):
    return [(ask(p), say(p), mark(p) if is_scored else None, step) for p in PROBLEMS]


@pytest.mark.parametrize("case", RUNS, ids=lambda case: " ".join(case[:2]))
def test_is_recognised_and_read(run, case):
    name, _, step, is_scored = case
    detection = detect(write_files(run, RUNS[case]))
    assert name in detection.frameworks
    assert contents(detection) == expected(step, is_scored)


HAVE_USUAL_NAMES = [case for case in RUNS if case[0] != "Atropos"]


@pytest.mark.parametrize("case", HAVE_USUAL_NAMES, ids=lambda case: " ".join(case[:2]))
def test_runs_stay_apart_under_a_parent_past_the_depth_limit(run, case):
    for name in "seed_1", "seed_2":
        write_files(run / "a/b/c" / name, RUNS[case])
    detection = detect(run)
    assert contents(detection) == sorted(expected(*case[2:]) * 2)
    assert len(detection.manifest["rollout_sources"]) == 2 * len(by_source(run / "a/b/c/seed_1"))


@pytest.mark.parametrize("inside", ["", "train/effective", "train/all/traces.jsonl"])
def test_a_subfolder_or_one_file_takes_the_step_from_its_records(run, inside):
    write_files(
        run, {f"step_7/train/{part}/traces.jsonl": each(episode) for part in ("all", "effective")}
    )
    assert contents(detect(run / "step_7" / inside)) == expected(6, True)


def test_every_framework_has_a_run_here():
    assert {framework.name for framework in FRAMEWORKS} == {
        "open-instruct",  # has no text; see test_framework_details.py
        *("BFCL", "Codex CLI", "Gemini CLI"),  # see test_agent_streams.py
        *(case[0] for case in RUNS),
    }


def first_cells(page, heading):
    section = (REPOSITORY / "docs" / page).read_text(encoding="utf-8").split(f"## {heading}\n")[1]
    rows = re.findall(r"^\| (.+?) \|", section.split("\n## ")[0], re.MULTILINE)[1:]
    return {name.strip("`") for row in rows for name in row.split(", ")}


def test_the_docs_list_every_framework_format_and_key():
    known = {framework.name for framework in FRAMEWORKS}
    assert first_cells("frameworks.md", "Frameworks") == known | {
        "OpenRLHF",
        "slime",
        "Tinker",
        "Harbor",
        "Tracer",
        "Hugging Face Trainer",
    }
    assert first_cells("formats.md", "Formats") == set(MODULES) == set(manifest.REQUIRED_FIELDS)
    advisory = {"confidence", "doubts", "alternatives"}  # no rollout is read by them
    assert first_cells("run-json.md", "A source") == {*manifest.SOURCE_KEYS, *advisory}
    assert first_cells("run-json.md", "Fields") == set(manifest.FIELD_KEYS)
