"""Tinker runs through the real command."""

import logtrees as lt
import pytest

from support import dash, detect, export, write, write_json, write_jsonl, write_manifest


def write_step(stem, *forms):
    logged, unlogged = lt.episode(1, (9, 4)), lt.episode(0, (8, 4))
    group = lt.group(lt.prompt("q"), lt.response(stem.name), lt.reward(1), lt.details(logged))
    for form in forms:
        lt.write_logtree(stem, group, form=form)
    lt.write_summaries(stem, [logged], [unlogged], [unlogged])


def write_bookkeeping(run):
    write_jsonl(run / "metrics.jsonl", [{"step": n, "nll": 1 / (n + 1)} for n in range(3)])
    write_jsonl(run / "checkpoints.jsonl", [{"batch": n, "epoch": n, "t": n} for n in range(9)])
    write_json(run / "config.json", {"learning_rate": 1e-5})
    write(run / "code.diff", "")


@pytest.mark.parametrize("inside", [".", "runs/first [a]"])
def test_a_run_is_found_with_one_source_for_each_split(run, serve, inside):
    write_bookkeeping(run / inside)
    for step in 0, 1:
        write_step(run / inside / f"iteration_00000{step}" / "train", "json", "html")
    write_step(run / inside / "iteration_000001" / "eval_test", "json", "html")
    manifest = detect(run)
    assert [source["n_rollouts"] for source in manifest["rollout_sources"]] == [2, 1]
    assert manifest["metrics"]["file"].endswith("metrics.jsonl")
    assert "rendered view of train_logtree.json" in [i["reason"] for i in manifest["ignored"]]
    found = sorted((r["messages"][1]["content"], r["step"], r["score"]) for r in export(run))
    assert found == [("eval_test", 1, 1), ("train", 0, 1), ("train", 1, 1)]
    counts = sorted(
        (source["rollouts"], source["episodes"]) for source in serve(run).get("run")["sources"]
    )
    assert counts == [(1, 3), (2, 6)]
    assert "text for 1 of 3 episodes" in dash("detect", run).stdout


def test_steps_from_before_and_after_an_upgrade_are_each_read_once(run):
    write_step(run / "train_iteration_000000", "padded")
    write_step(run / "train_iteration_000001", "json", "html")
    assert len(detect(run)["rollout_sources"]) == 1
    assert sorted(rollout["step"] for rollout in export(run)) == [0, 1]


def test_a_single_step_directory_can_be_opened(run):
    write_step(run / "iteration_000003" / "train", "json")
    assert [rollout["step"] for rollout in export(run / "iteration_000003")] == [3]


def test_a_run_that_logged_no_text_says_so(run):
    group = lt.section("do_group_rollout", lt.section("do_single_rollout"), lt.old_summary(1))
    lt.write_logtree(run / "iteration_000000", group, form="padded")
    assert "No text was logged" in dash("detect", run).stdout
    assert export(run) == []


def test_a_supervised_run_has_metrics_and_config_only(run):
    write_bookkeeping(run)
    manifest = detect(run)
    assert manifest["rollout_sources"] == []
    assert (manifest["metrics"]["file"], manifest["config"]["file"]) == (
        "metrics.jsonl",
        "config.json",
    )


GAME = [
    "Turn 1 - Player: a",
    "Turn 1 - Answerer: yes",
    "Game Over - Secret: kite, Won: ✓, Turns: 1",
]
TAGGED = lt.conversation(("user", "q"), ("assistant", "a"), reward=0.5, judged=0.75, group_idx=6)


@pytest.mark.parametrize(
    ("blocks", "score", "group", "expected"),
    [
        ([lt.text(line) for line in GAME], "won", "group_idx", (1, "0")),
        ([lt.text(line) for line in GAME], "won", "secret", (1, "kite")),
        ([TAGGED], "meta_reward", "meta_group_idx", (0.5, "6")),
        ([TAGGED], "meta_judged", None, (0.75, "6")),
        ([lt.prompt("q"), lt.response("a"), lt.reward(0.25)], "won", "meta_group_idx", (0.25, "0")),
    ],
)
def test_hand_written_manifests(run, blocks, score, group, expected):
    lt.write_logtree(run / "iteration_000019" / "train", lt.group(blocks))
    fields = {"id": None, "content": "root", "step": "iteration", "step_from_path": True}
    fields |= {"score": score, "group": group}
    source = {"glob": "iteration_*/train_logtree.json", "format": "logtree_ast", "fields": fields}
    write_manifest(run, source)
    (rollout,) = export(run)
    assert (rollout["step"], rollout["score"], rollout["group"]) == (19, *expected)
