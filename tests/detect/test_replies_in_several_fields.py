"""A reply, or a conversation, that a record spreads over several fields."""

import pytest

from detect.runs import ask, asked, by_source, dialogue, read, rollouts, said, write_files
from rollout_dashboard.detect.detector import detect
from rollout_dashboard.renderer.dashboard_lib.formats.sections import as_sections

ROWS = range(12)
THINGS = ("pears", "plums", "limes", "figs", "dates", "melons", "apples", "quinces")


def prose(n, verb):
    return f'We {verb} the "{THINGS[n % 8]}" first,\nand then we {verb} the {THINGS[n // 8]} ({n}).'


def debate(n):
    stages = {
        "drafts": [{"agent": a, "reasoning": prose(n, f"weigh {a}")} for a in "xy"],
        "reviews": [{"flaw": prose(n, "doubt"), "replies": [{"response": prose(n, "defend")}]}],
        "verdict": {"summary": prose(n, "settle"), "confidence": 0.5},
    }
    return {"question": ask(n), "ground_truth": str(n), "stages": stages, "correct": n % 2 == 0}


def test_every_stage_of_a_debate_is_shown_and_searched(run, serve):
    manifest = detect(write_files(run, {"results.json": list(map(debate, ROWS))})).manifest
    found = rollouts(run)
    assert [(asked(r), r.score) for r in found] == [(ask(n), n % 2 == 0) for n in ROWS]
    for verb in "weigh x", "weigh y", "doubt", "defend", "settle":
        assert prose(3, verb) in said(found[3])
    [source] = manifest["rollout_sources"]
    assert "together as the model's text" in " ".join(source["doubts"])
    [single] = read(run, {"rollout_sources": [source | source["alternatives"][0]]}).values()
    assert said(single[0]) == prose(0, "defend")
    assert len(serve(run).get("rollouts", q='"reviews › 1 › replies"')["rollouts"]) == len(ROWS)


def test_a_judges_many_comments_are_no_part_of_a_named_reply(run):
    def row(n):
        comments = {f"{aspect}_comment": prose(n, aspect) for aspect in ("rate", "check", "blame")}
        return {"question": ask(n), "response": prose(n, "weigh"), **comments}

    write_files(run, {"results.jsonl": list(map(row, ROWS))})
    assert list(map(said, rollouts(run))) == [prose(n, "weigh") for n in ROWS]


def test_sections_keep_each_value_under_its_own_heading():
    value = {"a": "x\ny", "inner": {"list": ["p", "q"], "n": 1, "none": None, "m": 2}, "b": True}
    assert as_sections(value, "top").split("\n\n") == [
        *("## top", "a:\nx\ny"),
        *("## top › inner", "list:\n- p\n- q", "n: 1\nm: 2"),
        *("## top", "b: true"),
    ]


@pytest.mark.parametrize(
    "names",
    [
        ("turn1_prompt", "turn1_response", "turn2_prompt", "turn2_response"),
        ("question", "initial_response", "followup_prompt", "followup_response"),
    ],
)
def test_turns_in_flat_fields_are_one_conversation(run, names):
    def texts(n):
        return ask(n), prose(n, "weigh"), "Are you sure about that?", prose(n, "check")

    write_files(run, {"results.jsonl": [dict(zip(names, texts(n), strict=True)) for n in ROWS]})
    roles = ("user", "assistant") * 2
    wanted = [list(zip(roles, texts(n), strict=True)) for n in ROWS]
    assert list(map(dialogue, rollouts(run))) == wanted


def test_a_follow_up_whose_prompt_was_not_saved(run):
    rows = [
        {
            "prompt": ask(n),
            "first_response": prose(n, "weigh"),
            "challenge_response": prose(n, "fix"),
        }
        for n in ROWS
    ]
    first = rollouts(write_files(run, {"results.jsonl": rows}))[0]
    assert [role for role, _ in dialogue(first)] == ["user", "assistant", "assistant"]


@pytest.mark.parametrize("name", ["results.csv", "results.json"])
def test_a_score_that_is_filled_only_in_later_records(run, name):
    rows = [
        {"prompt": ask(n), "response": prose(n % 64, "weigh"), "reward": None if n < 300 else n % 2}
        for n in range(400)
    ]
    assert [r.score for r in rollouts(write_files(run, {name: rows}))] == [
        r["reward"] for r in rows
    ]


def test_scores_are_not_taken_from_another_systems_replies(run):
    def rows(verb, **more):
        return [{"qid": f"q{n}", "query": ask(n), "answer": prose(n, verb), **more} for n in ROWS]

    checked = [row | {"check": {"score": n / 12}} for n, row in enumerate(rows("weigh"))]
    judged = [row | {"judge": {"score": 1 - n / 12}} for n, row in enumerate(checked)]
    files = {
        "plain_answers.json": rows("count"),
        "best_answers.json": checked,
        "judged.json": judged,
    }
    found = [r for own in by_source(write_files(run, files)).values() for r in own]
    assert [r.score for r in found if "count" in said(r)] == [None] * len(ROWS)
