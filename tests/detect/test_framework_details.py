"""What each framework's files mean beyond their text: scores, repeats and unusual records."""

import json

import pytest

from detect.framework_runs import (
    agent_episode,
    archive,
    compass_prediction,
    evals_event,
    harness,
    inspected,
    parquet,
    review,
    simulation,
    spoken,
    trace,
)
from detect.runs import (
    PROBLEMS,
    ask,
    by_source,
    dialogue,
    each,
    ignored,
    mark,
    rollouts,
    said,
    say,
    user,
    write_files,
)
from rollout_dashboard.detect.detector import detect
from support import Server, chat, export

TASK_ID = "Ab" * 11


def only(run, files):
    (rollout,) = rollouts(write_files(run, files))
    return rollout


def inspect_log(samples, **members):
    named = {f"samples/{sample['id']}_epoch_2.json": sample for sample in samples}
    return archive(named | {f"{name}.json": value for name, value in members.items()})


def scored(p, **values):
    return inspected(p) | {"scores": {name: {"value": value} for name, value in values.items()}}


def test_inspect_reports_the_headline_scorer_and_no_other_stands_in(run):
    samples = [scored(0, words=44, match="C"), scored(1, words=9, match=float("nan"))]
    header = {"results": {"headline": {"scorer": "match"}}}
    log = inspect_log([*samples, scored(2, words=7)], header=header)
    assert [r.score for r in rollouts(write_files(run, {"a.eval": log}))] == [1, None, None]


@pytest.mark.parametrize(
    ("header", "score"),
    [
        ({"eval": {"headline_metric": {"scorer": "judge", "score": "right"}}}, 0.25),
        ({"eval": {"scorers": [{"name": "pkg/judge"}, {"name": "words"}]}}, 3),
        ({"eval": {}}, 44),
    ],
)
@pytest.mark.parametrize("form", ["running", "json"])
def test_inspect_knows_the_headline_before_there_are_results(run, header, score, form):
    sample = scored(0, words=44, judge={"style": 3, "right": 0.25})
    files = {"a.eval": inspect_log([sample], **{"_journal/start": header})}
    if form == "json":
        files = {"a.json": header | {"plan": {}, "samples": [sample]}}
    assert only(run, files).score == score


def test_inspects_first_log_format_has_one_score(run):
    sample = inspected(0) | {"scores": None, "score": {"value": "P", "explanation": "Half."}}
    header = {"version": 1, "eval": {}, "plan": {}, "results": {"scorer": {"name": "graded"}}}
    assert only(run, {"a.json": header | {"samples": [sample]}}).score == 0.5


def test_inspect_shows_a_readable_summary_and_a_providers_tool_result(run):
    content = [
        {"type": "reasoning", "redacted": True, "reasoning": "c2lnbmVk", "summary": "Count."},
        {"type": "tool_use", "id": "a", "name": "search", "arguments": "{}", "result": "Six."},
        {"type": "tool_use", "id": "b", "name": "run", "result": "", "error": "Timed out."},
        {"type": "text", "text": say(0)},
    ]
    sample = inspected(0) | {"messages": [*user(0), {"role": "assistant", "content": content}]}
    _, reply, found, failed = only(run, {"a.eval": inspect_log([sample])}).messages
    assert (reply["reasoning"], reply["content"]) == ("Count.", say(0))
    assert [call["id"] for call in reply["tool_calls"]] == ["a", "b"]
    assert (found["tool_call_id"], found["content"]) == ("a", "Six.")
    assert (failed["error"], failed["content"]) == (True, "Timed out.")


def test_an_inspect_retry_counts_once_and_old_keys_still_open(run):
    failed = inspected(1) | {"scores": None, "error": {"message": "rate limited"}}
    first = {f"2026-01-02T03-04-05_pears_{TASK_ID}.eval": inspect_log([inspected(0), failed])}
    old_keys = [rollout["key"] for rollout in export(write_files(run, first))]
    write_files(run, {f"2026-01-02T03-09-09_pears_{TASK_ID}.eval": inspect_log(each(inspected))})
    assert sorted((r["group"], r["score"]) for r in export(run)) == [
        (str(p), mark(p)) for p in PROBLEMS
    ]
    assert ignored(write_files(run, {"logs.json": {}})) == {
        "logs.json": "a list of the logs beside it"
    }
    with Server.serving(run) as server:
        server.get("stats")
        assert [server.get("rollout", key=key)["group"] for key in old_keys] == ["0", "1"]


@pytest.mark.parametrize("merged", [0, 2, 4])
def test_inspect_shards_count_once_however_far_they_are_merged(run, merged):
    samples = each(inspected)
    files = {f"pears.shards/{n}/a.eval": inspect_log(samples[2 * n :][:2]) for n in (0, 1)}
    write_files(run, files | ({"pears.eval": inspect_log(samples[:merged])} if merged else {}))
    assert sorted(rollout["group"] for rollout in export(run)) == ["0", "1", "2", "3"]


@pytest.mark.parametrize(("trainable", "score", "text"), [(True, 1, say(1)), (False, 0.5, None)])
def test_verifiers_averages_the_trainable_traces_or_else_all(run, trainable, score, text):
    traces = [
        trace(0) | {"agent": {"name": "opponent", "trainable": False}},
        trace(1) | {"agent": {"name": "player", "trainable": trainable}},
    ]
    rollout = only(run, {"traces.jsonl": [{"id": "e", "ok": True, "traces": traces}]})
    assert rollout.score == score
    assert said(rollout) == (text or f"{say(0)}\n{say(1)}")


def rated(requests, **metrics):
    return harness(0, "none", 0) | {
        "arguments": [[context, choice] for context, choice, _ in requests],
        "resps": [[[str(value), "False"]] for _, _, value in requests],
        "metrics": list(metrics),
        **metrics,
    }


def test_lm_eval_reads_an_api_models_messages(run):
    document = harness(0, "none", 1.0)
    document["arguments"]["gen_args_0"]["arg_0"] = [json.dumps(user(0))]
    rollout = only(run, {"samples.jsonl": [document]})
    assert dialogue(rollout) == [("user", ask(0)), ("assistant", say(0))]


def test_lm_eval_does_not_choose_among_requests_without_context(run):
    requests = [(ask(0), "two", -3), (ask(0), "six", -2), ("", "two", -1), ("", "six", -9)]
    rollout = only(run, {"samples.jsonl": [rated(requests, acc=1, acc_mutual_info=1)]})
    assert dialogue(rollout) == [("user", ask(0)), ("assistant", "six")]


@pytest.mark.parametrize(("more", "score"), [({"acc": 1}, 1), ({}, None)])
def test_lm_eval_takes_no_log_likelihood_for_a_score(run, more, score):
    document = rated([(ask(0), "six", -3)], perplexity=-3.0, **more)
    assert only(run, {"samples.jsonl": [document]}).score == score


def test_verl_joins_an_episodes_rows_and_each_rows_key_opens_it(run):
    def row(uid, history, output, score):
        prompt = f"user\n{ask(0)}\nassistant\n{history}"
        return {"input": prompt, "output": output, "score": score, "step": 1, "uid": uid}

    rows = [
        row("u_0_0", "", "Look.", 0.0),
        row("u_0_1", "Look.\nuser\nSix.\nassistant\n", say(0), 0.0),
        row("u_1_0", "", say(0, 1), 1.0),
    ]
    episode, single = export(write_files(run, {"1.jsonl": rows}))
    assert [m["content"] for m in episode["messages"]] == [ask(0), "Look.", "Six.", say(0)]
    assert (episode["advantage"], single["advantage"]) == (-0.5, 0.5)
    second_row = f"{episode['key'].rpartition('-')[0]}-{len(json.dumps(rows[0])) + 1}"
    with Server.serving(run) as server:
        server.get("stats")
        assert server.get("rollout", key=second_row)["messages"] == episode["messages"]


def test_trl_keeps_apart_the_files_that_an_evaluation_overwrote(run):
    def table(step):
        row = {"step": step, "prompt": ask(0), "completion": say(0), "right": 1.0, "advantage": 0.0}
        return parquet([row])

    files = {f"completions/completions_0000{step}.parquet": table(step) for step in (1, 2, 3)}
    files["trainer_state.json"] = {"log_history": [{"step": 2, "eval_reward": 1.0}]}
    found = by_source(write_files(run, files))
    steps = {"eval" in name.lower(): [r.step for r in source] for name, source in found.items()}
    assert steps == {False: [1, 3], True: [2]}


def test_rllm_shows_further_agents_and_restarted_histories_as_threads(run):
    episode = agent_episode(1)
    steps = [{"chat_completions": chat(prompt, "No.")} for prompt in ("Is it right?", "Sure?")]
    episode["trajectories"].append({"name": "judge", "reward": 0.5, "steps": steps})
    rollout = only(run, {"val_step_7_epoch_0/episode_hash1_id1.json": episode})
    threads = [message.get("thread") for message in rollout.messages[::2]]
    assert (threads, rollout.score) == ([None, "judge", "judge, call 2"], 0.75)


def test_a_key_of_one_step_of_an_rllm_episode_opens_the_episode(run):
    write_files(run, {"val_step_7_epoch_0/episode_hash1_id1.json": agent_episode(1)})
    (episode,) = export(run)
    with Server.serving(run) as server:
        server.get("stats")
        second_step = episode["key"].removesuffix("0") + "16384"
        assert server.get("rollout", key=second_step)["key"] == episode["key"]


def test_open_instruct_has_rewards_and_says_that_it_has_no_text(run):
    rows = [
        {"step": step, "prompt_idx": 0, "prompt_tokens": [step, 2], "response_tokens": [3]}
        | {"reward": 10.0 * k}
        for step in (1, 2)
        for k in (0, 1)
    ]
    found = rollouts(write_files(run, {"a/b/c/d/e/pears_rollouts_000000.jsonl": rows}))
    assert [(r.step, r.score) for r in found] == [(1, 0), (1, 10), (2, 0), (2, 10)]
    assert len({r.task for r in found}) == 2
    assert dialogue(found[0]) == [("system", "No text was logged, only 3 token ids.")]
    assert export(run, "-q", "is:empty") == []


def test_lighteval_shows_the_likeliest_choice_and_the_reference(run):
    row = {
        "doc": {"id": "0", "query": ask(0), "choices": ["two", "six"], "gold_index": [0]},
        "model_response": {"input": None, "text": [], "logprobs": [-4.0, -1.0]},
        "metric": {"ppl": -4.0, "acc": 0.0},
    }
    rollout = only(run, {"details.parquet": parquet([row])})
    assert (said(rollout), rollout.meta["reference"], rollout.score) == ("six", "two", 0)


@pytest.mark.parametrize(
    ("details", "scores"),
    [
        ({"type": "GEN"} | {str(p): {"correct": p == 1} for p in PROBLEMS}, [0, 1, 0, 0]),
        (
            [
                {"example_abbr": "pears_0", "is_correct": [True, True]},
                {"example_abbr": "pears_1", "is_correct": [False, False]},
            ],
            [1, 0, 1, 0],
        ),
        (None, [None] * 4),
    ],
)
def test_opencompass_matches_each_form_of_details(run, details, scores):
    files = {"predictions/m/pears.json": {str(p): compass_prediction(p) for p in PROBLEMS}}
    files |= {"results/m/pears.json": {"details": details}} if details else {}
    assert [rollout.score for rollout in rollouts(write_files(run, files))] == scores


def test_evalscope_counts_a_prediction_until_it_is_reviewed(run):
    predictions = each(lambda p: {"index": p, "model_output": {}, "messages": chat(ask(p), say(p))})
    files = {"predictions/m/pears.jsonl": predictions, "reviews/m/pears.jsonl": each(review)[:2]}
    scores = {rollout["id"]: rollout["score"] for rollout in export(write_files(run, files))}
    assert scores == {"0": 0, "1": 1, "2": None, "3": None}


def test_openhands_events_become_calls_results_and_errors(run):
    def event(kind, source, **rest):
        return {"kind": kind, "source": source, "tool_call_id": "c", **rest}

    call = {"id": "c", "name": "terminal", "arguments": '{"command": "ls"}'}
    history = [
        event("SystemPromptEvent", "agent", system_prompt={"type": "text", "text": "Be brief."}),
        spoken("user", "user", ask(0)),
        event("ActionEvent", "agent", thought=[], reasoning_content="Look.", tool_call=call),
        event("ObservationEvent", "environment", observation={"content": [{"text": "a.txt"}]}),
        event("ConversationStateUpdateEvent", "environment"),
        event("AgentErrorEvent", "agent", error="No such tool."),
    ]
    system, _, action, result, error = only(run, {"output.jsonl": [{"history": history}]}).messages
    assert (system["content"], action["reasoning"]) == ("Be brief.", "Look.")
    assert action["tool_calls"] == [call | {"arguments": {"command": "ls"}}]
    assert (result["role"], result["content"], result["tool_call_id"]) == ("tool", "a.txt", "c")
    assert (error["content"], error["error"]) == ("No such tool.", True)


def test_tau2_links_a_result_to_its_call(run):
    messages = [
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "name": "count"}]},
        {"role": "tool", "id": "c", "content": "Six."},
    ]
    results = {"simulations": [simulation(0) | {"messages": messages}]}
    assert only(run, {"results.json": results}).messages[1]["tool_call_id"] == "c"


def test_openai_evals_does_not_credit_the_model_with_its_judges_words(run):
    events = [
        evals_event(0, "sampling", prompt=ask(0), sampled=[say(0)]),
        evals_event(0, "sampling", prompt="Is that right?", sampled=["Y"]),
        evals_event(0, "metrics", choice="Y", score=1.0),
    ]
    rollout = only(run, {"log.jsonl": events})
    assert (said(rollout), rollout.score, len(rollout.messages)) == (say(0), 1, 4)


def test_opentelemetry_parts_become_reasoning_calls_and_results(run):
    given = [{"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": 6}]}]
    parts = [
        {"type": "reasoning", "content": "Again."},
        {"type": "tool_call", "id": "d", "name": "count", "arguments": {"crate": 1}},
    ]
    attributes = {
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": "Be brief."}]),
        "gen_ai.input.messages": json.dumps(given),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}]),
    }
    rollout = only(run, {"spans.jsonl": [{"attributes": attributes}]})
    assert dialogue(rollout) == [("system", "Be brief."), ("tool", "6"), ("assistant", "")]
    assert rollout.messages[2]["reasoning"] == "Again."
    assert rollout.messages[2]["tool_calls"][0]["arguments"] == {"crate": 1}


def test_a_slime_dump_is_listed_and_not_loaded(run):
    write_files(run, {"rollout_data/0.pt": b"\x80\x04not loaded"})
    assert detect(run).manifest["rollout_sources"] == []
    assert "pickle" in ignored(run)["rollout_data/0.pt"]
