import json
import os
import shutil
import sys

import pytest

from rollout_dashboard.opening import open_run
from rollout_dashboard.renderer.dashboard_lib.analysis.runs import distinct_parts
from rollout_dashboard.renderer.dashboard_lib.analysis.table import answer
from rollout_dashboard.renderer.dashboard_lib.runs.question import Question
from rollout_dashboard.run_folders import detect_runs
from runs.logs import FIELDS, SOURCE, describe, opened, rows
from support import Server, dash, eventually, write, write_json, write_jsonl


def write_run(folder, word, lr, reward=None):
    write_jsonl(folder / "rollouts.jsonl", rows(range(4), word, reward))
    write_jsonl(
        folder / "metrics.jsonl", [{"step": n, f"{word}_loss": 1 / (n + 1)} for n in range(9)]
    )
    write_json(folder / "config.json", {"model": "tiny", "lr": lr, "batch_size": 8})
    return folder


@pytest.fixture
def runs(tmp_path):
    write_run(tmp_path / "runs/grpo-base", "base", 0.1)
    write_run(tmp_path / "runs/grpo-fast", "fast", 0.5, 1.0)
    return tmp_path / "runs"


def figures(shown, q=""):
    names = "step", "score", "advantage", "group", "task", "messages"
    return [[rollout[name] for name in names] for rollout in shown.rollouts(q)]


def test_each_run_is_the_same_alone_and_with_others(runs):
    negated = FIELDS | {"score": "step"}
    describe(runs / "grpo-fast", SOURCE | {"glob": "rollouts.jsonl", "fields": negated})
    alone = {}
    for folder in runs.iterdir():
        with opened(folder) as shown:
            alone[folder.name] = figures(shown)
    assert {row[1] for row in alone["grpo-fast"]} == {0, 1, 2, 3}
    for paths in [runs], sorted(runs.iterdir()):
        with opened(*paths) as shown:
            assert {name: figures(shown, f"run:{name}") for name in alone} == alone


def test_each_run_keeps_its_context_notes_and_problems(runs):
    with (runs / "grpo-fast/metrics.jsonl").open("a") as metrics:
        metrics.write('{"step": 9, "fa\n{"step": 10}\n')
    with opened(runs) as shown:
        listed = shown.ask("run")["runs"]
        assert [(r["name"], r["label"], r["colour"], r["rollouts"]) for r in listed] == [
            ("grpo-base", "base", 0, 32),
            ("grpo-fast", "fast", 1, 32),
        ]
        context = shown.run.member("grpo-fast").context
        assert (context.metrics().names, context.config().values["lr"]) == (["fast_loss"], 0.5)
        problems = shown.ask("stats")["problems"]
        assert [(p["file"], p["line"]) for p in problems] == [("grpo-fast/metrics.jsonl", 10)]
        starred = shown.mark('"fast try 1.1"')
    with opened(runs / "grpo-fast") as shown:
        assert shown.texts("is:starred") == starred
    assert not (runs / "rollout-notes.jsonl").exists()


def test_names_are_lengthened_until_unique_and_twins_are_named(tmp_path):
    first = write_run(tmp_path / "x/out", "same", 0.1)
    others = write_run(tmp_path / "y/out", "same", 0.2), write_run(tmp_path / "z", "sane", 0.1)
    with opened(first, *others) as shown:
        listed = [(run["name"], run["same_as"]) for run in shown.ask("run")["runs"]]
    assert listed == [("x/out", None), ("y/out", "x/out"), ("z", None)]


@pytest.mark.parametrize("by_folder", [True, False])
def test_the_first_of_many_runs_show_at_once_and_say_that_more_are_coming(tmp_path, by_folder):
    folders = [write_run(tmp_path / f"runs/seed-{n}", f"word{n}", 0.1) for n in range(8, 14)]
    paths = [str(tmp_path / "runs")] if by_folder else list(map(str, folders))

    def summary(run, patience):
        found = answer(run, "run", Question(patience=patience))
        return found["complete"], [(r["name"], r["colour"], r["rollouts"]) for r in found["runs"]]

    def keys(run):
        return [
            row["key"] for row in answer(run, "rollouts", Question({"limit": "500"}))["rollouts"]
        ]

    with open_run(paths, to_follow=True) as run:
        eventually(lambda: sum(size for _, _, size in summary(run, 0)[1]) == 64)
        assert summary(run, 0.2) == (False, [("seed-8", 0, 32), ("seed-9", 1, 32)])
        run.follow()
        assert answer(run, "config", Question({"run": "seed-13"}))
        gradual = summary(run, 60), keys(run)
    assert len(gradual[1]) == 6 * 32
    with open_run(paths, to_follow=True) as run:  # its index holds them all, and must keep them
        assert len(run.members) == 6
    shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    with open_run(paths) as run:
        assert (summary(run, 60), keys(run)) == gradual


def test_two_files_of_one_folder_are_two_runs(run):
    files = [write_jsonl(run / f"{word}.jsonl", rows(range(2), word)) for word in ("base", "tuned")]
    with opened(*files) as shown:
        assert shown.texts("run:tuned.jsonl") == shown.texts("tuned")
        assert len(shown.texts()) == 32


def test_runs_named_by_time_are_labelled_by_their_settings(tmp_path):
    write_run(tmp_path / "runs/2026-01-02_10-00-00", "base", 0.1)
    write_run(tmp_path / "runs/2026-01-03_11-30-00", "fast", 0.5)
    with opened(tmp_path / "runs") as shown:
        assert [run["label"] for run in shown.ask("run")["runs"]] == ["lr=0.1", "lr=0.5"]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("qwen-grpo-base qwen-grpo-high-lr", "base high-lr"),
        ("qwen_seed_42 qwen_seed_43", "seed_42 seed_43"),
        ("no_baseline with_baseline", "no_baseline with_baseline"),
        ("ppo-qwen-instruct-gsm8k-long-context grpo-qwen-instruct-gsm8k-long-context", "ppo grpo"),
        ("sweep-lr1e-5 sweep-lr1e-6", "lr1e-5 lr1e-6"),
        ("qwen2.5-0.5b qwen2.5-1.5b", "qwen2.5-0.5b qwen2.5-1.5b"),
        ("exp-grpo exp-grpo-kl", "grpo grpo-kl"),
        ("baseline basement", "baseline basement"),
    ],
)
def test_labels_keep_the_words_that_differ(names, labels):
    assert distinct_parts(names.split()) == labels.split()


ONE_RUN = {
    "splits": ["train/rollouts.jsonl", "eval/rollouts.jsonl"],
    "steps": ["step_1/rollouts.jsonl", "step_2/rollouts.jsonl"],
    "ranks": ["out/rank0/rollouts.jsonl", "out/rank1/rollouts.jsonl"],
    "benchmarks of a run with metrics": ["metrics.jsonl", "math/a.jsonl", "code/a.jsonl"],
    "metrics in logs": ["logs/metrics.jsonl", "math/a.jsonl", "code/a.jsonl"],
    "checkpoints": [f"checkpoint-{n}/{f}" for n in (1, 2) for f in ("config.json", "a.jsonl")],
    "rollouts at the top": [
        "a.jsonl",
        *(f"{d}/{f}" for d in "xy" for f in ("config.json", "b.jsonl")),
    ],
}
SEVERAL = {
    "written by one script": ["a/rollouts.jsonl", "b/rollouts.jsonl"],
    "metrics only": ["a/metrics.jsonl", "b/metrics.jsonl"],
    "seeds of methods": [f"{m}/seed_{n}/rollouts.jsonl" for m in ("ppo", "grpo") for n in (1, 2)],
    "a sweep with a config": [
        "config.json",
        *(f"{d}/{f}" for d in "xy" for f in ("config.json", f"{d}.jsonl")),
    ],
}


@pytest.mark.parametrize(("name", "files"), (ONE_RUN | SEVERAL).items(), ids=ONE_RUN | SEVERAL)
def test_what_is_a_folder_of_runs(run, name, files):
    for file in files:
        if file.endswith("config.json"):
            write_json(run / file, {"model": "tiny", "lr": 0.1})
        elif file.endswith("metrics.jsonl"):
            write_jsonl(run / file, [{"step": n, "loss": n / 9} for n in range(9)])
        else:
            write_jsonl(run / file, rows(range(2), file))
    manifest = detect_runs(run, 3).manifest
    assert manifest["rollout_sources"] or name == "metrics only"
    assert ("runs" in manifest) == (name in SEVERAL)


def test_a_copied_dashboard_holds_several_runs_and_obeys_an_edit(runs, tmp_path):
    dash("detect", runs)
    moved = shutil.move(runs, tmp_path / "moved")
    third = write_run(tmp_path / "third", "third", 0.9)
    dash("detect", third)
    with Server([sys.executable, "-I", "-S", moved / "dashboard.py", third]) as server:
        summary = server.get("run")
        assert [
            (run["name"], run["rollouts"], run["has"]["metrics"]) for run in summary["runs"]
        ] == [(name, 32, True) for name in ("grpo-base", "grpo-fast", "third")]
        assert summary["uncovered"] == []
        manifest = json.loads((moved / "run.json").read_text())
        manifest["rollout_sources"][1]["where"] = {"step": 0}
        write(moved / "run.json", json.dumps(manifest))
        eventually(lambda: server.get("rollouts", q="run:grpo-fast")["total"] == 8)


def test_a_run_that_starts_later_joins_without_taking_a_colour(runs, serve):
    server = serve(runs)
    assert len(server.get("run")["runs"]) == 2
    write_run(runs / "a-late-one", "late", 0.3)
    eventually(lambda: server.get("run")["rollouts"] == 96)
    colours = {run["name"]: run["colour"] for run in server.get("run")["runs"]}
    assert colours == {"grpo-base": 0, "grpo-fast": 1, "a-late-one": 2}


def test_folders_that_each_hold_one_episode_and_its_summary_are_one_run(tmp_path):
    for name in "alder", "birch", "cedar", "damson", "elm":
        question, reply = f"How tall is the {name} by the barn?", f"The {name} is tall, I think."
        turns = [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
        write_json(tmp_path / name / "trajectory.json", turns)
        write_json(tmp_path / name / "case.json", {"question": question, "prediction": "tall"})
    with opened(tmp_path) as shown:
        assert (len(shown.ask("run")["runs"]), len(list(shown.rollouts("")))) == (1, 5)
    with open_run([str(tmp_path)], to_follow=True) as run:
        assert [member.root for member in run.members] == [tmp_path]
