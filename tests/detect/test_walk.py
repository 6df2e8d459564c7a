"""What the walk opens, skips and reports; and the metrics and config that it chooses."""

import gzip
import os

import pytest

from detect.runs import ask, by_source, each, ignored, rollouts, say, write_files
from rollout_dashboard.detect import sample
from rollout_dashboard.detect.detector import detect
from support import chat, dash

ANSWERS = each(lambda p: {"prompt": ask(p), "response": say(p), "reward": p})
CURVE = [{"step": step, "loss": 1 / step, "kl": step / 9} for step in (1, 2, 3)]


@pytest.fixture
def opened(monkeypatch):
    paths, sniff = [], sample.sniff
    monkeypatch.setattr(sample, "sniff", lambda path: paths.append(path) or sniff(path))
    return paths


def test_a_folder_past_the_depth_limit_is_named(run):
    write_files(run, {"a/b/c/near.jsonl": ANSWERS, "a/b/c/d/far.jsonl": ANSWERS})
    assert len(rollouts(run)) == 4
    assert "--depth" in ignored(run)["a/b/c/d/"]
    assert len(rollouts(run, depth=4)) == 8


def test_deeper_folders_are_read_if_nothing_else_holds_rollouts(run):
    write_files(run, {"a/notes.json": {"n": 1}, "a/b/c/d/e/far.jsonl": ANSWERS})
    assert len(rollouts(run)) == 4
    assert rollouts(run, depth=2) == []


def test_only_a_few_of_a_numbered_family_are_opened(run, opened):
    write_files(run, {f"rollouts/step_{step}.jsonl": ANSWERS for step in range(400)})
    [source] = detect(run).manifest["rollout_sources"]
    assert len(opened) <= 4
    assert (source["glob"], source["n_rollouts"]) == (
        "rollouts/step_*.jsonl",
        pytest.approx(1600, 0.05),
    )


def test_rollouts_are_found_among_a_crowd_of_other_files(run, opened):
    crowd = {f"cache/{n * 2654435761:x}.json": {"size": n} for n in range(1000)}
    write_files(run, crowd | {"cache/generations.json": ANSWERS})
    assert len(rollouts(run)) == 4
    assert len(opened) < 20
    assert list(ignored(run)) == ["cache/*.json"]


def test_a_crowd_of_episodes_is_one_source_without_its_summary(run, opened):
    crowd = {f"{n * 2654435761:x}.json": {"messages": chat(ask(n), say(n))} for n in range(1, 501)}
    [found] = by_source(write_files(run, crowd | {"summary.json": {"n": 500}})).values()
    assert len(opened) < 50
    assert len({rollout.id for rollout in found}) == 500


def test_a_growing_run_keeps_its_sources(run):
    def sources_after(*steps):
        write_files(run, {f"step_{step}/train.jsonl": ANSWERS for step in steps})
        estimates = dict.fromkeys(["n_rollouts", "confidence", "alternatives"])
        return [s | estimates for s in detect(run).manifest["rollout_sources"]]

    assert sources_after(1) == sources_after(2) == sources_after(*range(3, 30)) != []


def test_our_own_files_change_nothing(run):
    write_files(run, {"a/out.jsonl": ANSWERS, "b/out.jsonl": ANSWERS, "b/run.json": {"host": "h"}})
    before = detect(run).manifest
    for directory in run / "a", run / "b", run:
        dash("detect", directory)
    write_files(
        run,
        {
            "rollout-notes.jsonl": ANSWERS,
            "site/rollout-dashboard-site.json": {},
            "site/out.json": ANSWERS,
        },
    )
    assert detect(run).manifest == before


def test_links_are_followed_but_nothing_is_read_twice(run, tmp_path):
    write_files(run, {"try_a/out.jsonl": ANSWERS})
    (run / "latest").symlink_to("try_a")
    (run / "try_a/loop").symlink_to("..")
    (run / "imported").symlink_to(write_files(tmp_path / "elsewhere", {"out.jsonl": ANSWERS}))
    assert list(by_source(run)) == ["imported/out", "try_a/out"]
    assert ignored(run)["latest"] == "a link to try_a"


def test_what_cannot_be_read_is_listed_with_a_reason(run):
    write_files(
        run,
        {
            "out.jsonl": ANSWERS,
            "torn.jsonl": "{nope\n",
            "rollouts/1.pt": b"x",
            "model.safetensors": b"x",
            "wandb/a.json": {},
        },
    )
    os.mkfifo(run / "pipe.jsonl")
    reasons = ignored(run)
    assert set(reasons) == {
        "torn.jsonl",
        "pipe.jsonl",
        "rollouts/1.pt",
        "model.safetensors",
        "wandb/a.json",
    }
    assert "Not JSON" in reasons["torn.jsonl"] and "regular file" in reasons["pipe.jsonl"]
    assert len(rollouts(run)) == 4


def test_one_file_is_the_only_source_and_keeps_its_context(run):
    write_files(run, {"step_1.jsonl": ANSWERS, "step_2.jsonl": ANSWERS, "metrics.jsonl": CURVE})
    assert [rollout.step for rollout in rollouts(run / "step_2.jsonl")] == [2] * 4
    assert detect(run / "step_2.jsonl").manifest["metrics"]["file"] == "metrics.jsonl"


def state(rows):
    return {"global_step": len(rows), "log_history": rows}


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        (
            {
                "timing.csv": CURVE,
                "metrics.jsonl": CURVE,
                "train.log": "step 1 loss 2\nstep 2 loss 1\n",
            },
            "metrics.jsonl",
        ),
        ({"a.csv": CURVE, "b.csv": [row | {"lr": row["step"]} for row in CURVE]}, "b.csv"),
        ({"train.log": "step 1 | loss 2\nstep 2 | loss 1\n"}, "train.log"),
        (
            {
                "checkpoint-8/trainer_state.json": state(CURVE[:2]),
                "checkpoint-12/trainer_state.json": state(CURVE),
                "trainer_state.json": state(CURVE[:1]),
            },
            "checkpoint-12/trainer_state.json",
        ),
    ],
)
def test_metrics(run, files, chosen):
    assert detect(write_files(run, files)).manifest["metrics"]["file"] == chosen


def test_the_config_is_the_runs_and_not_the_models_and_has_no_secrets(run):
    model = {"model_type": "m", "architectures": ["M"]}
    write_files(
        run,
        {
            "config.json": model,
            ".hydra/config.yaml": "optim:\n  lr: 0.1\napi_key: hunter22hunter22\n",
        },
    )
    config = detect(run).manifest["config"]
    assert (config["file"], config["values"]["optim.lr"]) == (".hydra/config.yaml", 0.1)
    assert "hunter22" not in str(config)


@pytest.mark.parametrize("name", ["trajectory.json.gz", "iteration_1/train.html.gz", "run.json"])
def test_a_damaged_archive_named_as_a_known_file_hides_nothing(run, name):
    damaged = gzip.compress(b"x" * 99)[:10] + b"\xff" * 40
    write_files(run, {name: damaged, "out.jsonl": ANSWERS})
    assert len(rollouts(run)) == len(ANSWERS)
