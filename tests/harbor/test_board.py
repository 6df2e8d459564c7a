"""The board's figures, on trees small enough to count by eye."""

import pytest

from harbor.trees import record, said, stage, trial
from rollout_dashboard.renderer.dashboard_lib.analysis.tracer import intervals
from support import chat, dash, export, stats, write, write_json, write_jsonl


@pytest.fixture
def tree(run):
    for task in "gate", "fence", "roof", "well", "barn", "shed":
        stage(run, task)
    one, two = run / "jobs/one", run / "jobs/two"
    trial(one, "gate", 1, error="AgentTimeoutError")
    trial(one, "fence", 0)
    trial(one, "roof", error="RateLimitError")
    trial(one, "well", 1)
    trial(two, "gate", 1, model="large")
    trial(two, "fence", error="RewardFileNotFoundError", model="large")
    trial(two, "roof", 0.5, model="large")
    trial(two, "well", model="large")
    write_json(one / "result.json", {"n_total_trials": 4, "finished_at": "2026-01-01T00:00:00"})
    write(one / "job.log", "Trial a failed with exception X. Retrying in 1.00 seconds...\nok\n" * 2)
    write_json(two / "result.json", {"n_total_trials": 6, "stats": {"n_retries": 5}})
    return run


def pick(figures, names):
    return [figures[name] for name in names.split()]


def test_job_figures(tree):
    tracer = stats(tree)["tracer"]
    names = "planned decided unfinished passed errored passed_with_error retries pass_rate state"
    assert pick(tracer["jobs"]["one"], names) == [4, 4, 0, 2, 2, 1, 2, 0.5, "finished"]
    assert pick(tracer["jobs"]["two"], names) == [6, 3, 1, 1, 1, 0, 5, 0.333333, "running"]
    assert tracer["errors_by_origin"] == {"agent": 1, "verifier": 1, "endpoint": 1}
    assert (tracer["sft"], tracer["ledger"]) == ({}, None)
    printed = dash("stats", tree).stdout
    assert "3 of 7 finished passed (43%)" in printed
    assert "fence: reward 0 (1), RewardFileNotFoundError (1)" in printed


@pytest.mark.parametrize(
    "ledger",
    [
        "runs:\n- task_id: gate\n  status: done\n- task_id: barn\n  status: skipped\n",
        '\ufeffruns:\r\n - {task_id: "gate", status: Done}\r\n - {task_id: barn, status: skipped}',
        "gate: done.\nbarn:\n  status: skipped\n",
    ],
)
def test_coverage_with_a_ledger_in_any_style(tree, ledger):
    write(tree / "processed_tasks.yaml", ledger)
    tracer = stats(tree)["tracer"]
    names = "staged attempted unattempted solved failed repeated skipped processed"
    assert pick(tracer["coverage"], names) == [6, 4, 2, 2, 2, 1, 1, 2]
    assert tracer["ledger"]["by_status"] == {"done": 1, "skipped": 1}


def test_a_broken_ledger_is_named_and_the_rest_loads(tree):
    write(tree / "processed_tasks.yaml", "runs:\n- {task_id: gate\n")
    tracer = stats(tree)["tracer"]
    assert [problem["file"] for problem in tracer["problems"]] == ["processed_tasks.yaml"]
    assert tracer["coverage"]["attempted"] == 4


def test_history_joins_the_index_and_the_archives(tree):
    write(tree / "index.yaml", "runs:\n- id: run_001\n  status: failed\n")
    write(tree / "archives/run_002/metadata.yaml", "id: run_002\nstatus: interrupted\n")
    assert stats(tree)["tracer"]["runs"] == {"run_001": "failed", "run_002": "interrupted"}


def test_an_endpoint_error_does_not_count_towards_exclusion(tree, serve):
    server = serve(tree)
    assert server.get("coverage", show="repeated")["exclusions"] == ["fence"]
    assert server.get("coverage", show="repeated", repeats=1)["exclusions"] == ["fence", "roof"]
    assert server.request("api/coverage?show=repeted")[0] == 400


def test_models_are_compared_on_the_tasks_that_both_finished(tree, serve):
    answer = serve(tree).get("quality")
    by_model = answer["comparisons"][0]
    rates = [pick(segment, "name passed trials") for segment in by_model["segments"]]
    assert rates == [["small", 2, 4], ["large", 1, 3]]
    (pair,) = by_model["pairs"]
    assert pick(pair, "tasks rate_a rate_b is_clear") == [3, 0.333333, 0.333333, False]
    assert answer["scores"] is None


def test_intervals():
    assert intervals.rate_interval(0, 10) == pytest.approx([0, 0.2775], abs=1e-3)
    assert intervals.rate_interval(81, 263) == pytest.approx([0.2553, 0.3662], abs=1e-3)
    assert intervals.mean_interval([0.4, 0.6] * 5) == pytest.approx([0.4246, 0.5754], abs=1e-3)
    assert intervals.difference_interval([1, 1, 1])[0] < 0
    assert intervals.difference_interval([1] * 12 + [0] * 8)[0] > 0


def test_records_are_joined_to_their_trials_and_counted_once(tree, serve):
    records = [record("gate", 0.3), record("gate", _agent_type="subagent"), record("fence", 0.9)]
    write_json(tree / "sft_data/one/lf.json", records)
    write_json(tree / "sft_data/one/lf.stats.json", {"count": 7, "total_tokens": 900})
    write_json(tree / "sft_data/merged/lf.json", records)
    server = serve(tree)
    assert server.get("rollouts")["total"] == 8
    dataset = server.get("stats")["tracer"]["sft"]["one"]
    names = "records scored passed converted left_out total_tokens ready"
    assert pick(dataset, names) == [3, 2, 2, 1, ["well"], 900, True]
    assert dataset["cautions"] == [
        "lf.stats.json is stale: it counts 7 records, and lf.json has 3.",
        "Records with no passing trial in the job: 1.",
    ]
    scores = server.get("quality")["scores"]
    assert [each["count"] for each in scores["bins"]] == [0, 0, 0, 1, 0, 0, 0, 0, 0, 1]
    lowest = server.get(f"rollouts/{scores['lowest'][0]['key']}")
    assert pick(lowest, "source task") == ["one", "gate"]


def test_true_sharegpt_is_read_and_has_no_scores(run):
    turns = {"human": "Weather?", "function_call": '{"name": "sky", "arguments": {}}'}
    turns |= {"observation": "Rain.", "gpt": "It rains."}
    conversations = [{"from": role, "value": text} for role, text in turns.items()]
    write_json(run / "sft_data/drop/lf.json", [{"conversations": conversations, "system": "Hi."}])
    (rollout,) = export(run)
    roles = [message["role"] for message in rollout["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant"]
    dataset = stats(run)["tracer"]["sft"]["drop"]
    assert pick(dataset, "ready quality_mean total_tokens") == [True, None, None]


def test_what_makes_a_dataset_unready(run):
    sft, exchange = run / "sft_data", chat("Go.", "Gone.")
    scored = {"meta_info": {"unique_info": {"_score": {"composite_score_v4": 0.25}}}}
    for name in "early", "bare":
        write_jsonl(sft / name / "im.jsonl", [{"messages": exchange, **scored}])
    write_json(sft / "bare/lf.json", [{"messages": exchange}])
    write_json(sft / "empty/lf.json", [])
    write_json(sft / "unanswered/lf.json", [{"messages": [*exchange, said("user", "And?")]}])
    torn = write_json(sft / "torn/lf.json", [record("gate"), record("fence")])
    torn.write_text(torn.read_text()[:-30])
    datasets = stats(run)["tracer"]["sft"]
    assert {name: " ".join(each["faults"])[:20] for name, each in datasets.items()} == {
        "bare": "",
        "early": "There is no lf.json.",
        "empty": "lf.json has no recor",
        "torn": "lf.json is damaged o",
        "unanswered": "In 1 of 1 records, t",
    }
    assert [datasets[name]["quality_mean"] for name in ("early", "bare")] == [0.25, 0.25]
