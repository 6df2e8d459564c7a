"""Fields and files that look like further samples, steps or prompts, and those that really are."""

import pytest

from detect.runs import ask, asked, by_source, dialogue, ignored, rollouts, said, write_files
from detect.test_misleading_fields import ROWS, THINGS, doubts, prose
from detect.test_stored_forms import long
from rollout_dashboard.detect.detector import detect


def session():
    def event(kind, **more):
        return {"type": kind, "session_id": "s1", **more}

    events = [event("system", subtype="init")]
    for n in range(4):
        events += [event("system", subtype="thinking_tokens", tokens=k) for k in range(9)]
        for role, text in ("user", ask(n)), ("assistant", prose(n)):
            events.append(event(role, message={"role": role, "content": text}))
    return events


def test_a_session_among_many_events_of_status(run):
    [found] = rollouts(write_files(run, {"transcript.jsonl": session()}))
    turns = [turn for n in range(4) for turn in (("user", ask(n)), ("assistant", prose(n)))]
    assert dialogue(found) == turns


def test_a_prompt_with_headings_beside_a_session(run):
    brief = f"Input: {ask(1)}\nOutput: {long(1)}\n\n" + "".join(f"{prose(n)}\n" for n in ROWS)
    write_files(run, {"transcript.jsonl": session(), "research_prompt.txt": brief})
    assert len(rollouts(run)) == 1
    assert "research_prompt.txt" in ignored(run)


def test_a_title_and_its_essay_are_not_two_models(run):
    def row(n):
        brief = [prose(n, "sell"), prose(n, "buy")]
        return {"brief": brief, "title_generated": prose(n)[:30], "essay_generated": long(n)}

    found = rollouts(write_files(run, {"out.jsonl": list(map(row, ROWS))}))
    assert list(map(said, found)) == list(map(long, ROWS))
    assert all(prose(n, "buy") in asked(found[n]) for n in ROWS)


def test_a_direct_answer_and_a_reasoned_one_are(run):
    rows = [
        {"question": ask(n), "pred_direct": prose(n, "see")[:30], "pred_cot": long(n)} for n in ROWS
    ]
    assert len(by_source(write_files(run, {"out.jsonl": rows}))) == 2


def test_an_unknown_models_short_verdicts(run):
    models = ("GPT_4o", "Wombat_v1_8k", "Llama_3_70B")
    verdicts = ("Likely", "Unlikely", "Unknown")
    rows = [
        {"input": ask(n)}
        | {model: verdicts[(n * k + n // 2) % 3] for k, model in enumerate(models)}
        for n in ROWS
    ]
    found = by_source(write_files(run, {"cases.jsonl": rows})).values()
    expected = [[row[model] for row in rows] for model in sorted(models)]
    assert [list(map(said, own)) for own in found] == expected


def test_the_prompt_that_was_changed_is_the_one_that_was_given(run):
    def row(n):
        prompts = {"original_prompt": ask(n), "perturbed_prompt": ask(n).replace("many", "mnay")}
        return prompts | {"output_text": prose(n)}

    found = rollouts(write_files(run, {"out.csv": list(map(row, ROWS))}))
    assert list(map(asked, found)) == [row(n)["perturbed_prompt"] for n in ROWS]


def test_a_field_that_says_which_model_it_is_by(run):
    rows = [{"formal": long(n, "prove"), "statement_by_codex": prose(n)} for n in ROWS]
    assert list(map(said, rollouts(write_files(run, {"test.jsonl": rows})))) == list(
        map(prose, ROWS)
    )


@pytest.mark.parametrize(
    ("numbers", "are_steps"),
    [
        ((945, 2855, 3144, 4658, 5213, 6368, 9869), False),
        ((50, 150, 400, 450, 900, 1500), True),
        ((1, 4, 16, 64, 256, 1024, 4096), True),
    ],
)
def test_scattered_numbers_in_names_are_ids(run, numbers, are_steps):
    files = {f"{number}_text.txt": long(n) for n, number in enumerate(numbers)}
    found = rollouts(write_files(run, files))
    assert [r.step for r in found] == [number if are_steps else None for number in numbers]


def test_a_judges_choice_with_its_reason(run):
    rows = [{"idx": n, "gpt_result": str(n % 2 + 1), "gpt_reason": prose(n) * 2} for n in ROWS]
    found = rollouts(write_files(run, {"gpt.json": rows}))
    replies = [rollout.messages[-1] for rollout in found]
    assert [(m["content"], m["reasoning"]) for m in replies] == [
        (row["gpt_result"], row["gpt_reason"]) for row in rows
    ]


def test_a_judges_raw_completion_is_not_the_reply(run):
    def row(n):
        judged = {"annotator": "judge_v1", "score": n % 2, "raw_completion": long(n, "rate")}
        return {"instruction": ask(n), "output": prose(n), **judged}

    found = rollouts(write_files(run, {"annotations.json": list(map(row, ROWS))}))
    assert list(map(said, found)) == list(map(prose, ROWS))


def test_the_accuracy_so_far_is_no_rollouts_score(run):
    right = [n % 3 > 0 for n in ROWS]

    def row(n):
        texts = {"question": ask(n), "response": prose(n)}
        verdict = "Correct" if right[n] else "Wrong"
        return {"accuracy": sum(right[: n + 1]) / (n + 1), "correctness": verdict, **texts}

    found = rollouts(write_files(run, {"results.jsonl": list(map(row, ROWS))}))
    assert [rollout.score for rollout in found] == right


def test_systems_that_each_have_a_verdict_under_their_name(run):
    systems = ("gpt4", "wombat", "numbat")

    def row(n):
        answers = {f"answer_{system}": prose(n, system) for system in systems}
        verdicts = {f"judge_{system}": n % (k + 2) == 0 for k, system in enumerate(systems)}
        return {"question": ask(n)} | answers | verdicts

    found = by_source(write_files(run, {"qa.json": list(map(row, ROWS))})).values()
    assert [[(said(r), r.score) for r in own] for own in found] == [
        [(prose(n, system), n % (k + 2) == 0) for n in ROWS] for k, system in enumerate(systems)
    ]


def test_a_predicted_category_is_a_reply_and_a_given_one_no_prompt(run):
    rows = [{"category": "Fruit of all kinds", "predicted_category": THINGS[n % 8]} for n in ROWS]
    found = rollouts(write_files(run, {"out.jsonl": rows}))
    assert [(asked(r), said(r)) for r in found] == [(None, THINGS[n % 8]) for n in ROWS]


def test_replies_under_a_steering_strength_are_no_judges(run):
    rows = [{"prompt": ask(n), "strength_4": {"response": prose(n)}} for n in ROWS]
    assert list(map(said, rollouts(write_files(run, {"a.jsonl": rows})))) == list(map(prose, ROWS))


def test_a_rating_out_of_100_is_offered_as_the_score_and_a_row_number_is_not(run):
    rows = [{"prompt": ask(n), "response": prose(n), "u": n, "v": n * 37 % 100} for n in range(30)]
    [source] = detect(write_files(run, {"a.jsonl": rows})).manifest["rollout_sources"]
    assert {other["fields"].get("score") for other in source["alternatives"]} - {None} == {"v"}


def test_rewarded_steps_may_be_rollouts_of_their_own(run):
    def step(n):
        return {"step": n, "action": prose(n), "observation": long(n, "see"), "reward": n % 2}

    assert "each record may be" in doubts(write_files(run, {"log.jsonl": list(map(step, ROWS))}))
