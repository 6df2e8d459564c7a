"""What home-made scripts write is read exactly, and only what is in doubt carries a warning."""

import pytest

from detect.home_made_runs import CHAT, EVAL, GROUPS, MIDDLES, RUNS, TRAIN, column, printed
from detect.runs import asked, read, rollouts, said, write_files
from rollout_dashboard.detect.detector import detect, detect_unaudited
from support import export, write_manifest

DOUBTED = {
    "human and bot",
    "before and after alone",
    "numbered q and a",
    "lines",
    "paragraphs",
    "tabs",
    "tabs in a tsv",
    "bars",
    "arrow in a line",
    "tuples",
    "aligned files",
    "a file of lines a step",
    "a reply and its revision",
    "base and lora",
    "a dataset's response beside the model's",
    "a dataset's completion beside a prediction",
    "correct is the right option",
    "a log probability called score",
    "a running count",
    "a mean beside a list",
    "good and bad",
    "best and worst",
    "keyed by question",
    "commas without headings",
    "records written three times",
    "a log printed three times",
    "a bare sample under each loss",
    "a tick in every header",
    "you and bot",
    "in and out",
    "original and paraphrase",
    "languages",
    "a bare reply under its prompt",
    "a prompt in a banner",
    "zero-shot and few-shot",
    "description",
}


def doubts(manifest):
    return [doubt for source in manifest["rollout_sources"] for doubt in source.get("doubts", [])]


@pytest.mark.parametrize("name", RUNS)
def test_rollouts_are_read_exactly(run, name):
    files, expected = RUNS[name]
    manifest = detect_unaudited(write_files(run, files), 3).manifest
    found = [
        ((asked(r) or "").strip() or None, said(r).strip(), r.score, r.step)
        for own in read(run, manifest).values()
        for r in own
    ]
    assert sorted(found, key=repr) == sorted(expected, key=repr)
    assert bool(doubts(manifest)) == (name in DOUBTED)


@pytest.mark.parametrize("name", ["lines", "paragraphs", "tabs", "aligned files", "vllm", "tuples"])
def test_the_index_gives_the_same_texts(run, name):
    files, expected = RUNS[name]
    found = [rollout["messages"][-1]["content"] for rollout in export(write_files(run, files))]
    assert found == [text for _, text, _, _ in expected]


@pytest.mark.parametrize("name", ["records written three times", "a log printed three times"])
def test_repeated_records_can_be_counted_once(run, name):
    source = detect(write_files(run, RUNS[name][0])).manifest["rollout_sources"][0]
    assert source["doubts"] == ["The same records are written 3 times, and all are counted."]
    write_manifest(run, source | source["alternatives"][0])
    assert len(export(run)) == 24


def test_an_empty_line_keeps_aligned_files_in_step(run):
    lines = [s.line if s.n != 3 else "" for s in EVAL]
    write_files(run, {"test.src": printed("{q}\n"), "test.hyp": "\n".join(lines) + "\n"})
    assert [(asked(r), said(r)) for r in rollouts(run)] == [(s.q, s.line) for s in EVAL if s.n != 3]


def test_prompts_that_take_turns_are_not_matched_in_runs(run):
    pairs = zip(GROUPS[::2], GROUPS[1::2], strict=True)
    batches = [[s for both in zip(*pair, strict=True) for s in both] for pair in pairs]
    rows = [
        {"prompts": column(b[:2], "q"), "completions": [f"{s.q} {s.a}" for s in b]} for b in batches
    ]
    manifest = detect(write_files(run, {"log.jsonl": rows})).manifest
    assert "The prompts in 'prompts' could not be matched to the answers." in doubts(manifest)


def test_a_count_of_passed_tests_is_divided_by_their_number(run):
    rows = [{"prompt": s.q, "completion": s.a, "passed": s.n % 5, "total": 4} for s in TRAIN]
    found = rollouts(write_files(run, {"results.jsonl": rows}))
    assert [rollout.score for rollout in found] == [s.n % 5 / 4 for s in TRAIN]


def test_a_reply_that_reads_like_a_rating_is_doubted(run):
    rating = "{} Rating: [[{}]]".format
    rows = [{"prompt": s.q, "answer": s.a, "response": rating(MIDDLES[s.n % 7], s.n)} for s in EVAL]
    manifest = detect(write_files(run, {"results.jsonl": rows})).manifest
    assert doubts(manifest) == ["'response' reads like a judge's rating of 'answer'."]


def test_an_explanation_beside_a_bare_prediction_is_its_reasoning(run):
    rows = [{"question": s.q, "explanation": s.a, "prediction": s.guess} for s in EVAL]
    found = rollouts(write_files(run, {"results.jsonl": rows}))
    assert [rollout.messages[-1]["reasoning"] for rollout in found] == column(EVAL, "a")


def test_an_alpaca_text_is_split_at_its_response(run):
    prompt = "Below is a task.\n\n### Instruction:\n{}".format
    rows = [{"text": f"{prompt(s.q)}\n\n### Response:\n{s.a}"} for s in EVAL]
    found = rollouts(write_files(run, {"samples.jsonl": rows}))
    assert [(asked(r), said(r)) for r in found] == [(prompt(s.q), s.a) for s in EVAL]


def test_an_agents_raw_text_is_preferred_to_its_parsed_action(run):
    def turn(s):
        state = {"step": s.n % 4, "message": MIDDLES[s.n % 7]}
        return {
            "raw_generation": s.line,
            "action": {"kind": f"add {s.guess}"},
            "observation": state,
        }

    rows = [{"first_state": {"step": 0}, "steps": list(map(turn, g)), "reward": 1} for g in GROUPS]
    found = rollouts(write_files(run, {"traces.jsonl": rows}))
    assert [(said(r), r.step) for r in found] == [
        ("\n".join(column(g, "line")), None) for g in GROUPS
    ]


def test_a_message_within_a_prompt_does_not_cost_the_reply(run):
    chat = CHAT.replace("<|im_end|>\n", "\nwandb: Syncing<|im_end|>\n", 1)
    found = rollouts(write_files(run, {"a.log": printed(chat) + "<|im_start|>user\nAnd"}))
    assert list(map(said, found)) == column(EVAL, "a")


@pytest.mark.parametrize(
    ("files", "doubt"),
    [
        (
            {"a.log": printed("Prompt: {q}\nResponse: {a}\nReward: {r}\n{other}\n")},
            "Much text between the samples is not read",
        ),
        (
            {"a.jsonl": [{"prompt": s.q, "response": s.a, "tidy": bool(s.r)} for s in EVAL]},
            "Nothing was taken as the score, but it may be 'tidy'.",
        ),
        (
            {
                "a.log": "".join(
                    f"Question: {g[0].q}\nOutputs:\n"
                    + printed("Sample {n}: {line}\n", g[g[0].n % 3 :])
                    for g in GROUPS
                )
            },
            "may each begin a sample",
        ),
        ({"a.log": printed("{a}\nreward={r} kl=0.{n}\n")}, "may belong to the text before them"),
        (
            {
                "a.log": printed("Q: {q}\nA: {a}\nScore: {r}\n"),
                "b.log": printed("Q: {q}\nA:\nScore: {r}\n", EVAL[:1]),
            },
            "b.log is laid out alike, but is not read.",
        ),
    ],
)
def test_what_a_reading_leaves_out_is_a_doubt(run, files, doubt):
    assert doubt in " ".join(doubts(detect(write_files(run, files)).manifest))


def test_numbered_replies_that_are_dialogues_stay_whole(run):
    reply = (
        "\nGenerated text {n}:\nHuman: {q}\nAssistant: {line}\nHuman: Sure?\nAssistant: {other}\n"
    )
    found = rollouts(
        write_files(run, {"a.txt": "Prompt: Make up a chat.\n" + printed(reply, EVAL[:8])})
    )
    assert len(found) == 8
    assert all(s.line in said(r) and s.other in said(r) for s, r in zip(EVAL, found, strict=False))


def test_a_heading_that_looks_like_a_label_is_doubted(run):
    log = "# generated 2026-01-02T03:04:05\n\n" + printed("[it {n}] T=0.7 | {line}\n", EVAL[:2])
    assert any("heading" in d for d in doubts(detect(write_files(run, {"a.txt": log})).manifest))


@pytest.mark.parametrize("seen", ["observation_text", "obs_str"])
def test_turns_with_the_text_of_an_observation_are_one_episode(run, seen):
    episodes = [
        {"final_reward": g[0].r, "turns": [{seen: s.q, "action_text": s.line} for s in g]}
        for g in GROUPS
    ]
    found = rollouts(write_files(run, {"probe.jsonl": episodes}))
    assert [[m["content"] for m in r.messages] for r in found] == [
        [text for s in group for text in (s.q, s.line)] for group in GROUPS
    ]
