"""The fitted text model, and the readings in which a field's content outweighs its name."""

import pickle

import pytest

from detect.runs import ask, dialogue, ignored, rollouts, said, write_files
from detect.test_audit import FRUITS, NUMBERS, aside, reply, rows
from rollout_dashboard.detect.detector import detect
from rollout_dashboard.detect.ranking.columns import Columns
from rollout_dashboard.detect.ranking.text_model import TextModel
from rollout_dashboard.detect.ranking.weights import WEIGHTS
from support import dash

REPLIES = list(map(reply, NUMBERS))


def texts(run, files):
    return list(map(said, rollouts(write_files(run, files))))


def test_under_meaningless_names_a_reply_is_likelier_than_a_question_or_a_label():
    records = [{"u": reply(n), "v": ask(n), "w": FRUITS[n % 3], "x": n} for n in NUMBERS]
    columns = Columns(records, "")
    odds = {c.name: TextModel(columns, "a.jsonl").log_odds(c) for c in columns.all if c.path}
    assert odds["u"] > odds["v"] + 2 and odds["u"] > odds["w"] + 2
    assert odds["x"] is None


def test_an_unnamed_reply_beats_a_label_with_a_likelier_name(run, monkeypatch):
    records = [
        {"question": ask(n), "summary": f"{FRUITS[n % 3]} in crate {n % 2}", "blurb": reply(n)}
        for n in NUMBERS
    ]
    assert texts(run, {"out.jsonl": records}) == REPLIES
    monkeypatch.setitem(WEIGHTS, "text_less_likely", 0)
    assert texts(run, {}) != REPLIES


def test_a_time_is_no_reply_and_a_problems_description_is_its_prompt(run):
    records = [
        {"problem": {"description": ask(n), "constraints": f"at most {n} pears in all"}}
        | {"final_answer": reply(n), "generated_at": f"2025-05-29T13:45:{n:02}.708083"}
        for n in NUMBERS
    ]
    found = rollouts(write_files(run, {"results.jsonl": records}))
    assert list(map(dialogue, found)) == [
        [("user", ask(n)), ("assistant", reply(n))] for n in NUMBERS
    ]


@pytest.mark.parametrize("name", ["snippet", "section"])
def test_beside_plain_replies_a_table_of_other_text_is_set_aside_and_named(run, name):
    hits = [
        {"question": ask(n // 2 + 30), name: f"Lot {n}, {FRUITS[n % 8]}, page {n} of the catalogue"}
        | {"score": n / 20}
        for n in NUMBERS
    ]
    assert texts(run, {"rollouts.jsonl": rows(), "rag_results.csv": hits}) == REPLIES
    assert "Unsure: rag_results.csv may hold rollouts" in dash("detect", run).stdout


def test_a_debate_among_assistants_is_one_conversation(run):
    def debate(n):
        said = [{"role": "assistant", "name": "AB"[k % 2], "content": reply(n + k)} for k in (0, 1)]
        return {
            "dilemma": ask(n),
            "action1": "Sell the pears now",
            "action2": "Keep them a week",
        } | {"messages": said}

    found = texts(run, {f"{n}.json": debate(2 * n) for n in range(4)})
    assert found == [f"{reply(2 * n)}\n{reply(2 * n + 1)}" for n in range(4)]


def test_a_judges_overall_rating_is_the_score(run):
    records = [
        {"question": ask(n), "response": reply(n)}
        | {"evaluation": {"accuracy": n % 3, "relevance": n % 4, "overall": n % 5}}
        for n in NUMBERS
    ]
    found = rollouts(write_files(run, {"out.jsonl": records}))
    assert [rollout.score for rollout in found] == [n % 5 for n in NUMBERS]


def test_an_unnamed_flag_is_no_step(run):
    records = [
        {"prompt": ask(n // 2), "response": reply(n), "seen": int(n >= 12)} for n in range(24)
    ]
    assert {rollout.step for rollout in rollouts(write_files(run, {"out.jsonl": records}))} == {
        None
    }


def test_a_logged_total_of_tokens_is_no_score(run):
    log = "".join(
        f"[question] {ask(n)}\n[response] {reply(n)}\n  in=900 out={n} total={900 + n}\n\n"
        for n in NUMBERS
    )
    assert [rollout.score for rollout in rollouts(write_files(run, {"a.log": log}))] == [None] * 12


def test_earlier_checkpoints_with_the_last_ones_replies_are_no_copy(run):
    files = {f"eval_ckpt{step}_slice.jsonl": rows() for step in (10, 20, 30)}
    files["eval_ckpt30_full.jsonl"] = [row for start in range(0, 60, 12) for row in rows(start)]
    assert {rollout.step for rollout in rollouts(write_files(run, files))} == {10, 20, 30}


@pytest.mark.parametrize(("wording", "is_view"), [(reply, True), (aside, False)])
def test_a_page_is_a_view_of_its_namesake_only_if_it_has_its_texts(run, wording, is_view):
    write_files(run, {"out.jsonl": rows(), "out.md": " ".join(map(wording, NUMBERS))})
    assert (ignored(run)["out.md"] == "rendered view of out.jsonl") == is_view


def test_a_pickle_is_known_by_its_bytes(run):
    write_files(run, {"out.jsonl": rows(), "chats.p": pickle.dumps(REPLIES)})
    assert ignored(run)["chats.p"] == "a pickle, which is never loaded"


def test_a_log_below_the_depth_limit_is_listed(run):
    manifest = detect(write_files(run, {"a/b/c/d/dialog.txt": reply(1)})).manifest
    assert [(i["path"], i["reason"][:21]) for i in manifest["ignored"]] == [
        ("a/b/c/d/", "below the depth limit")
    ]
