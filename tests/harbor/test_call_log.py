"""A conversation is rebuilt from its calls with no turn lost or doubled."""

import json
import tracemalloc

from hypothesis import given, settings
from hypothesis import strategies as st

from harbor.trees import answering, call, calling, calls, said, trial
from rollout_dashboard.renderer.dashboard_lib.files.record import Record
from rollout_dashboard.renderer.dashboard_lib.formats.harbor.call_log import read_call_log
from support import export, stats

OPENING = [said("system", "Be careful."), said("user", "Mend the gate.")]
FIRST = [*OPENING, calling("a", "Looking.", command="ls"), answering("a", "hinge.txt")]
LAST = said("assistant", "Mended.")


def read(lines):
    return read_call_log(Record(line, n, n + 1) for n, line in enumerate(lines))


def texts(transcript, thread=None):
    return [m["content"] for m in transcript.messages if m.get("thread") == thread]


def events(transcript):
    return [(event["kind"], event["turn"]) for event in transcript.events]


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), st.booleans()), max_size=8),
    st.sampled_from(["text", "fresh ids", "one id"]),
)
def test_repeated_words_and_retries_change_nothing(turns, style):
    messages, lines = list(OPENING), []
    for number, (words, result, is_retried) in enumerate(turns):
        identifier = f"c{number}" if style == "fresh ids" else "c"
        reply = said("assistant", words) if style == "text" else calling(identifier, words)
        lines += [call(messages, None)] * is_retried + [call(messages, reply)]
        seen = said("user", result) if style == "text" else answering(identifier, result)
        messages = [*messages, reply, seen]
    transcript = read([*lines, call(messages, LAST)])
    assert texts(transcript) == [message["content"] for message in [*messages, LAST]]
    assert len(transcript.messages) == len(messages) + 1
    assert transcript.totals["failed_calls"] == sum(is_retried for *_, is_retried in turns)


def test_anthropic_requests_join_openai_responses():
    def system(checksum):
        return said("system", [{"type": "text", "text": f"cch={checksum}; Be careful."}])

    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "s"},
        {"type": "tool_use", "id": "a", "name": "bash", "input": {"command": "ls"}},
    ]
    result = {"type": "tool_result", "tool_use_id": "a", "content": "no", "is_error": True}
    prompt = said("user", [{"type": "text", "text": "Mend the gate.", "cache_control": {}}])
    history = [system("ff"), prompt, said("assistant", blocks), said("user", [result])]
    first = call([system("0a"), OPENING[1]], {**FIRST[2], "reasoning_content": "Hm."})
    messages = read([first, call(history, LAST)]).messages
    assert [m["role"] for m in messages] == ["system", "user", "assistant", "tool", "assistant"]
    assert (messages[2]["reasoning"], messages[3]["error"]) == ("Hm.", True)


def test_a_failed_last_call_keeps_the_result_that_only_it_holds():
    transcript = read([*calls(FIRST), call(FIRST, None)])
    assert texts(transcript)[-1] == "hinge.txt"
    assert events(transcript) == [("failed_call", 3)]
    assert transcript.ends_in_failed_call


def test_sub_agents_and_side_calls_stay_off_the_main_line():
    errand = "Find every hinge in the shed."
    main = [*OPENING, calling("t", name="task", prompt=errand), answering("t", "Two."), LAST]
    inner = [said("system", "Explore."), said("user", errand), calling("g"), answering("g", "2")]
    title = call([said("user", "Name this chat.")], said("assistant", "Gate"), tools=())
    delegated = calls([*inner, said("assistant", "Two.")], tools=("bash",))
    transcript = read([calls(main)[0], *delegated, calls(main)[1], title])
    assert texts(transcript) == ["Be careful.", "Mend the gate.", "", "Two.", "Mended."]
    assert texts(transcript, "sub-agent 1") == ["Explore.", errand, "", "2", "Two."]
    assert texts(transcript, "side call 1") == ["Name this chat.", "Gate"]


def test_compaction_keeps_the_turns_before_it():
    before = [*FIRST, calling("b", "Reading.")]
    after = [OPENING[0], said("user", "So far: a hinge."), calling("c"), answering("c", "ok"), LAST]
    transcript = read(calls(before) + calls(after))
    assert texts(transcript)[2:] == [
        "Looking.",
        "hinge.txt",
        "Reading.",
        "So far: a hinge.",
        "",
        "ok",
        "Mended.",
    ]
    assert events(transcript) == [("compaction", 5)]


def test_output_that_is_later_hidden_is_shown_once_and_whole():
    second = [calling("b", "Reading."), answering("b", "rusty")]
    hidden = [*FIRST[:3], answering("a", "[old output cleared]"), *second]
    transcript = read([*calls(FIRST + second), call(hidden, LAST)])
    assert texts(transcript)[2:] == ["Looking.", "hinge.txt", "Reading.", "rusty", "Mended."]


def test_memory_grows_with_the_conversation_and_not_the_log():
    def lines():
        messages = list(OPENING)
        for number in range(100):
            yield json.loads(json.dumps(call(messages, reply := calling(f"c{number}"))))
            messages += [reply, answering(f"c{number}", f"{number} " * 3000)]

    tracemalloc.start()
    transcript = read(lines())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(transcript.messages) == 201
    assert peak < 10e6  # the log is 43 MB


def test_a_damaged_line_is_named_and_a_torn_one_waits(run):
    log = trial(run / "job", "gate", log=calls([*FIRST, LAST])) / "agent/litellm-trajectory.jsonl"
    first, second = log.read_text().splitlines()
    log.write_text(f"{first}\n{{oops}}\n{second}\n{second[:50]}")
    assert export(run)[0]["messages"][-1]["content"] == "Mended."
    file = log.relative_to(run).as_posix()
    problems = [(p["file"], p["line"], bool(p["waiting"])) for p in stats(run)["problems"]]
    assert sorted(problems) == [(file, 2, False), (file, 4, True)]
