"""The sessions that coding agents print, and a benchmark that lists only its failures."""

import shutil

import pytest

from detect.runs import by_source, ignored, rollouts, write_files
from rollout_dashboard.detect.detector import detect
from support import export, jsonl


def completed(number, kind, **item):
    return {"type": "item.completed", "item": {"id": f"item_{number}", "type": kind, **item}}


def codex_session(crate):
    count = {"command": f"wc -l crate{crate}", "aggregated_output": "", "exit_code": None}
    return [
        {"type": "thread.started", "thread_id": f"thread-{crate}"},
        {"type": "turn.started"},
        completed(0, "reasoning", text="Count the lines."),
        completed(1, "agent_message", text="I will count them."),
        completed(2, "command_execution", **count, status="in_progress") | {"type": "item.started"},
        completed(2, "command_execution", **count | {"aggregated_output": "7"}, status="completed"),
        completed(3, "mcp_tool_call", tool="weigh", arguments={"crate": crate}, status="failed"),
        completed(4, "agent_message", text=f"Crate {crate} has seven pears."),
        {"type": "turn.completed", "usage": {"output_tokens": 30}},
    ]


def test_a_codex_session_is_one_rollout(run):
    write_files(run, {f"{name}.jsonl": codex_session(name) for name in ("north", "south")})
    north, south = export(run)
    assert (north["id"], south["id"]) == ("north", "south")
    command = {"id": "item_2", "name": "command_execution"}
    assert north["messages"] == [
        {
            "role": "assistant",
            "content": "I will count them.",
            "reasoning": "Count the lines.",
            "tool_calls": [command | {"arguments": {"command": "wc -l cratenorth"}}],
        },
        {"role": "tool", "content": "7", "tool_call_id": "item_2"},
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"id": "item_3", "name": "weigh", "arguments": {"crate": "north"}}],
        },
        {"role": "tool", "content": "", "tool_call_id": "item_3", "error": True},
        {"role": "assistant", "content": "Crate north has seven pears."},
    ]
    assert north["meta"]["usage"] == {"output_tokens": 30}
    assert detect(run).manifest["rollout_sources"][0]["n_rollouts"] == 2


def test_a_gemini_session_joins_the_pieces_of_each_turn(run):
    def piece(text):
        return {"type": "message", "role": "assistant", "content": text, "delta": True}

    events = [
        {"type": "init", "session_id": "s", "model": "gemini"},
        {"type": "message", "role": "user", "content": "How many pears?"},
        *map(piece, ["I will ", "look."]),
        {"type": "tool_use", "tool_name": "read_file", "tool_id": "t", "parameters": {"path": "a"}},
        {"type": "tool_result", "tool_id": "t", "status": "error", "error": {"message": "Gone."}},
        *map(piece, ["No", "ne."]),
        {"type": "result", "status": "success"},
    ]
    write_files(run, {"session.jsonl": "Loaded cached settings.\n" + jsonl(events)})
    (session,) = export(run)
    call = {"id": "t", "name": "read_file", "arguments": {"path": "a"}}
    assert session["messages"] == [
        {"role": "user", "content": "How many pears?"},
        {"role": "assistant", "content": "I will look.", "tool_calls": [call]},
        {"role": "tool", "content": "Gone.", "tool_call_id": "t", "error": True},
        {"role": "assistant", "content": "None."},
    ]


RESULTS, SCORES = (f"{kind}/tiny/live/BFCL_v4_simple_{kind}.json" for kind in ("result", "score"))


def leaderboard(run, failed, total=4):
    results = [{"id": f"s{n}", "result": [{"weigh": f'{{"crate": {n}}}'}]} for n in range(4)]
    asked = [[{"role": "user", "content": "Weigh it."}]]
    failures = [{"id": f"s{n}", "valid": False, "prompt": {"question": asked}} for n in failed]
    totals = {"correct_count": total - len(failed), "total_count": total}
    return write_files(run, {RESULTS: jsonl(results), SCORES: jsonl([totals, *failures])})


@pytest.mark.parametrize("failed", [[], [1, 2]])
def test_bfcl_results_are_right_unless_they_are_listed(run, failed):
    (found,) = by_source(leaderboard(run, failed)).values()
    assert [rollout.score for rollout in found] == [float(n not in failed) for n in range(4)]
    call = {"id": None, "name": "weigh", "arguments": {"crate": 3}}
    assert found[3].messages == [{"role": "assistant", "content": "", "tool_calls": [call]}]
    assert list(ignored(run)) == [SCORES]


def test_bfcl_results_that_were_graded_in_part_have_no_scores(run):
    assert [rollout.score for rollout in rollouts(leaderboard(run, [1], total=2))] == [None] * 4
    assert "no whole score file" in detect(run).manifest["rollout_sources"][0]["notes"]


def test_a_score_file_that_was_cut_short_gives_no_scores(run):
    lines = (leaderboard(run, [1, 2]) / SCORES).read_text().splitlines(keepends=True)
    (run / SCORES).write_text("".join(lines[:-1]))
    assert [rollout.score for rollout in rollouts(run)] == [None] * 4


def test_each_of_several_models_has_its_scores(run):
    leaderboard(run, [1])
    for kind in "result", "score":
        shutil.copytree(run / kind / "tiny", run / kind / "large")
    assert [rollout["score"] for rollout in export(run)] == [1, 0, 1, 1] * 2


def test_turns_of_calls_and_a_reply_in_words(run):
    turns = [[[{"ls": "{}"}], [{"cd": '{"to": "a"}'}], []], ["Done."]]
    results = [{"id": "a", "result": turns}, {"id": "b", "result": "[ls()]"}]
    calls, words = rollouts(write_files(run, {RESULTS: jsonl(results)}))
    assert [m["content"] or m["tool_calls"][0]["name"] for m in calls.messages] == [
        *("ls", "cd", "Done.")
    ]
    assert words.messages == [{"role": "assistant", "content": "[ls()]"}]


def test_sessions_that_are_appended_to_one_file_stay_apart(run):
    write_files(run, {"all.jsonl": codex_session("north")})
    (first,) = export(run)
    with (run / "all.jsonl").open("a") as file:
        file.write(jsonl(codex_session("south") + codex_session("west")))
    found = export(run)
    assert found[0] == first
    assert [rollout["meta"]["thread_id"] for rollout in found[1:]] == [
        "thread-south",
        "thread-west",
    ]


def test_a_home_made_tool_result_keeps_its_content(run):
    events = [
        {"type": "rollout_start", "prompt": "How many?"},
        {"type": "tool_call", "tool": "count", "tool_id": "t", "arguments": {}},
        {"type": "tool_result", "tool": "count", "tool_id": "t", "content": "seven"},
    ]
    rows = [event | {"rollout_id": "r"} for event in events]
    assert rollouts(write_files(run, {"events.jsonl": rows}))[0].messages[-1]["content"] == "seven"
