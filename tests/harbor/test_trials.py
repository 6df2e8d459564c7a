"""Trials as rollouts, and the layouts in which they are found."""

import json

import pytest

from harbor.trees import answering, atif, call, calling, calls, record, said, stage, step, trial
from support import chat, dash, detect, eventually, export, stats, write, write_json

SPAN = {"started_at": "2026-01-01T00:00:00Z", "finished_at": "2026-01-01T00:01:30.5Z"}


def contents(rollout):
    return [message["content"] for message in rollout["messages"]]


@pytest.mark.parametrize("start", [".", "artifacts", "artifacts/jobs", "artifacts/jobs/night"])
def test_a_job_is_found_from_any_level_above_it(run, start):
    trial(run / "artifacts/jobs/night", "gate", 1)
    trial(run / "artifacts/jobs/night", "fence")
    found = {
        r["task"]: (r["source"], r["score"], r["meta"]["outcome"]) for r in export(run / start)
    }
    assert found == {"gate": ("night", 1, "passed"), "fence": ("night", None, "unfinished")}
    assert stats(run / start)["tracer"]["jobs"]["night"]["trials"] == 2


def test_another_kind_of_run_beside_a_job_is_still_found(run):
    trial(run / "night", "gate", 1)
    write_json(run / "tuning/checkpoint/config.json", {})
    write(run / "tuning/samples.jsonl", json.dumps({"messages": chat("Hi.", "Hello.")}) + "\n")
    assert sorted(contents(r)[-1] for r in export(run)) == ["Done with gate.", "Hello."]


def test_labels_come_from_the_staged_task_and_can_be_filtered(run):
    task = "a-long-organisation__a-long-repository-17"
    stage(run, task, "hard", "rust")
    trial(run / "jobs/night", task)
    trial(run / "jobs/night", "other", 0, model="large")
    query = "meta.language:rust meta.difficulty:hard meta.model:small meta.scaffold:scout"
    assert [r["task"] for r in export(run, "-q", f"{query} meta.job:night")] == [task]


def test_error_origins(run):
    job = run / "jobs/night"
    trial(job, "timeout", 1, error="AgentTimeoutError")
    trial(job, "crash", error="NonZeroAgentExitCodeError")
    trial(
        job, "refused", error="NonZeroAgentExitCodeError", log=[call([said("user", "Go.")], None)]
    )
    trial(job, "overloaded", error="ApiOverloadedError")
    trial(job, "no-image", error="RuntimeError", log=[], environment_setup=SPAN)
    trial(job, "bad-test", error="ValueError", environment_setup=SPAN, verifier=SPAN)
    trial(job, "stopped", error="CancelledError")
    rollouts = export(run, "-q", "is:error")
    assert {r["task"]: r["meta"]["error_origin"] for r in rollouts} == {
        "timeout": "agent",
        "crash": "agent",
        "refused": "endpoint",
        "overloaded": "endpoint",
        "no-image": "environment",
        "bad-test": "verifier",
        "stopped": "cancelled",
    }
    assert [r["task"] for r in rollouts if r["meta"]["outcome"] == "passed"] == ["timeout"]


def test_the_outline_and_timings(run, serve):
    messages = [said("user", "Go.")]
    for name in "abc":
        messages += [calling(name, command="mend"), answering(name, "mend: command not found")]
    messages += [calling("t", command="pytest"), answering("t", "FAILED test_gate")]
    lines = calls([*messages, said("assistant", "I give u")])
    lines[-1]["response_body"]["choices"][0]["finish_reason"] = "length"
    write(
        trial(run / "job", "gate", 0, log=lines, verifier=SPAN) / "verifier/test-stdout.txt", "no"
    )
    server = serve(run)
    detail = server.get(f"rollouts/{server.get('rollouts')['rollouts'][0]['key']}")["detail"]
    assert [(event["kind"], event["turn"]) for event in detail["outline"]] == [
        ("repeated_call", 1),
        *(("tool_error", turn) for turn in (2, 4, 6)),
        ("truncated", 9),
    ]
    assert detail["phases"] == [{"name": "verifier", "step": None, "seconds": 90.5}]
    assert detail["logs"] == [{"file": "verifier/test-stdout.txt", "text": "no"}]


def test_keys_in_job_configs_are_never_shown(run, serve):
    own, shared = "plain-words-as-a-key", "other-words-as-a-key"
    job = run / "artifacts/jobs/night"
    log = calls(chat("Print the environment.", f"It has {own} and {shared}."))
    folder = trial(job, "gate", 0, log=log, settings={"env": {"VENDOR_API_KEY": own}})
    write(folder / "verifier/test-stdout.txt", f"using {shared}")
    write(job / "config.yaml", f"llm_api:\n  api_key: {shared}\n")
    write(run / "artifacts/litellm/night/proxy.yaml", f"master_key: {shared}\n")
    server = serve(run)
    key = server.get("rollouts")["rollouts"][0]["key"]
    routes = f"rollouts/{key}", f"raw/{key}", "tracer", "stats", "files"
    shown = json.dumps([detect(run), *map(server.get, routes)])
    assert "It has [redacted] and [redacted]." in shown
    assert "words-as-a-key" not in shown


def test_loose_atif_follows_continuations_and_sub_agents(run):
    delegation = {"results": [{"subagent_trajectory_ref": [{"trajectory_path": "helper.json"}]}]}
    opening = step("user", "Start."), step("agent", "One.", observation=delegation)
    write_json(run / "first.json", atif(*opening, continued_trajectory_ref="first.cont-1.json"))
    copied = step("user", "Start.", is_copied_context=True)
    write_json(run / "first.cont-1.json", atif(copied, step("agent", "Two.")))
    write_json(run / "helper.json", atif(step("agent", "Aside.")))
    write_json(run / "second.json", atif(step("user", "Again."), step("agent", "Three.")))
    first, second = sorted(export(run), key=lambda rollout: rollout["id"])
    assert contents(first) == ["Start.", "One.", "Aside.", "Two."]
    assert ["thread" in message for message in first["messages"]] == [False, False, True, False]
    assert contents(second) == ["Again.", "Three."]


def test_steps_are_read_in_the_order_of_the_result(run):
    order = [{"step_name": "write"}, {"step_name": "check"}]
    folder = trial(run / "job", "gate", 1, log=[], step_results=order)
    write(folder / "trial.log", "")
    for name in "check", "write":
        write_json(folder / f"steps/{name}/agent/trajectory.json", atif(step("agent", name)))
    assert [contents(rollout) for rollout in export(run)] == [["write", "check"]]


def test_links_keep_their_names_and_broken_ones_are_reported(run, tmp_path):
    artifacts = run / "artifacts"
    trial(tmp_path / "elsewhere", "gate", 1)
    write_json(tmp_path / "data/lf.json", [record("fence", 0.5)])
    stage(artifacts, "gate")
    for link, target in {
        "jobs/imported": tmp_path / "elsewhere",
        "jobs/gone": tmp_path / "nowhere",
        "jobs/latest": artifacts / "jobs/imported",
        "tasks/pool/moved": tmp_path / "nowhere",
        "jobs/circle": artifacts,
        "sft_data/partner": tmp_path / "data",
    }.items():
        (artifacts / link).parent.mkdir(exist_ok=True)
        (artifacts / link).symlink_to(target)
    figures = stats(run)
    assert {source["name"] for source in figures["sources"]} == {"imported", "partner"}
    assert list(figures["tracer"]["jobs"]) == ["imported"]
    reasons = {problem["file"]: problem["reason"] for problem in figures["problems"]}
    assert reasons.keys() == {f"artifacts/jobs/{name}" for name in ("gone", "circle", "latest")}
    assert [p["file"] for p in figures["tracer"]["problems"]] == ["artifacts/tasks/pool/moved"]
    assert "leads nowhere" in reasons["artifacts/jobs/gone"]
    assert "is a loop" in reasons["artifacts/jobs/circle"]
    report = dash("detect", run, "--report-only").stdout
    assert (
        f"task batches   {artifacts / 'tasks'}\n  pool         1 task(s) · 1 broken link(s)\n"
        in report
    )
    assert f"no result.json (still running or aborted)  -> {tmp_path / 'elsewhere'}" in report
    assert f"{artifacts / 'index.yaml'}  (absent)" in report
    assert not (run / "run.json").exists()


def test_jobs_and_datasets_appear_without_detecting_again(run, serve):
    artifacts = run / "artifacts"
    trial(artifacts / "jobs/first", "gate", 1)
    server = serve(run)
    assert server.get("tracer")["total"]["trials"] == 1
    write_json(artifacts / "jobs/second/result.json", {"n_total_trials": 9})
    jobs = {job["name"]: job for job in server.get("tracer")["jobs"]}
    assert [jobs["second"][name] for name in ("planned", "trials", "state")] == [9, 0, "running"]
    trial(artifacts / "jobs/second", "gate", 1)
    write_json(artifacts / "sft_data/second/lf.json", [record("gate", 0.5)])
    eventually(lambda: [d["converted"] for d in server.get("tracer")["datasets"]] == [1])
    assert server.get("rollouts")["total"] == 2
