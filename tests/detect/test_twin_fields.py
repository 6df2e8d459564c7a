"""Fields and files that mean something only beside another."""

import pytest

from detect.runs import ask, asked, by_source, detect, ignored, rollouts, said, write_files
from detect.test_misleading_fields import ROWS, doubts, prose
from detect.test_which_text import essay, exchanges


def test_a_prompt_and_an_output_that_end_in_their_tasks_name(run):
    rows = [{"prompt_short answer": ask(n), "output_short answer": prose(n)} for n in ROWS]
    assert exchanges(run, {"out.json": rows}) == [(ask(n), prose(n)) for n in ROWS]


def test_samples_that_were_sorted_into_correct_and_incorrect(run):
    def row(n):
        def chain(k, is_right):
            return {
                "cot_trigger": "Think.",
                "cot": essay(n + k),
                "answer": f"a{n + k}",
                "ok": is_right,
            }

        right, wrong = [chain(20, True), chain(40, True)], [chain(60, False)]
        return {"question": ask(n), "correct_cots": right, "incorrect_cots": wrong}

    found = rollouts(write_files(run, {"outputs.json": list(map(row, ROWS))}))
    thoughts = [said(rollout) for rollout in found]
    assert len(found) == 3 * len(ROWS)
    assert all(any(essay(k) in text for text in thoughts) for k in (20, 40, 60))


def test_two_unnamed_texts_with_the_same_fields_of_their_own(run):
    def row(n):
        texts = {"dialogue": essay(n, "buy"), "baseline": essay(n), "terse": prose(n, "eat")}
        return texts | {f"{arm}_usage": {"cost": n} for arm in ("baseline", "terse")}

    found = exchanges(run, {"model_outputs.jsonl": list(map(row, ROWS))})
    assert [reply for _, reply in found] == [*map(essay, ROWS), *(prose(n, "eat") for n in ROWS)]
    assert {prompt for prompt, _ in found} == {essay(n, "buy") for n in ROWS}


def test_a_length_for_each_of_two_texts_does_not_make_them_arms(run):
    rows = [
        {"rude": prose(n, "kick"), "polite": essay(n), "rude_len": n, "polite_len": n} for n in ROWS
    ]
    assert len(exchanges(run, {"generations.jsonl": rows})) == len(ROWS)


def test_a_base_models_replies_that_each_file_repeats(run):
    def document(verb):
        def listed(own):
            return [{"prompt": ask(n), "response": essay(n, own)} for n in ROWS]

        return {
            "config": {"heads": 3},
            "fast_results": listed(verb),
            "base_results": listed("weigh"),
        }

    found = exchanges(run, {f"{verb}.json": document(verb) for verb in ("sort", "sell")})
    assert {reply for _, reply in found} >= {essay(0, verb) for verb in ("sort", "sell", "weigh")}


def test_a_comment_beside_a_bare_number_is_shown_with_it(run):
    rows = [{"Scenario": prose(n, "buy"), "Answer": n % 5 + 0.5, "Comment": essay(n)} for n in ROWS]
    found = rollouts(write_files(run, {"model_responses.csv": rows}))
    assert all(essay(n) in said(rollout) for n, rollout in zip(ROWS, found, strict=True))


def test_a_reasoning_setting_is_no_reasoning(run):
    rows = [{"prompt": ask(n), "response": prose(n), "reasoning_effort": "low"} for n in ROWS]
    assert exchanges(run, {"out.jsonl": rows}) == [(ask(n), prose(n)) for n in ROWS]


def test_the_options_of_a_question_are_not_its_samples(run):
    def row(n):
        options = [f"option {k} of {n}" for k in range(4)]
        return {"prompt": ask(n), "choices": options, "correct": "B", "cot_snippet": essay(n)}

    assert exchanges(run, {"out.jsonl": list(map(row, ROWS))}) == [(ask(n), essay(n)) for n in ROWS]


def test_numbered_replies_beside_the_numbers_parsed_from_them(run):
    def row(n):
        pairs = ({f"Res {k}": essay(n + 20 * k), f"Pred {k}": (n + k) % 4} for k in (1, 2))
        return {"Label": n % 4} | {key: value for pair in pairs for key, value in pair.items()}

    found = exchanges(run, {"tiny.csv": list(map(row, ROWS))})
    assert [reply for _, reply in found] == [essay(n + 20 * k) for n in ROWS for k in (1, 2)]


def test_a_raw_letter_is_a_reply(run):
    rows = [{"model": "m", "prompt": ask(n), "raw": "ABCD"[n % 4], "correct": n < 5} for n in ROWS]
    assert exchanges(run, {"mcq.jsonl": rows}) == [(ask(n), "ABCD"[n % 4]) for n in ROWS]


def test_a_list_of_references_with_a_query_each_is_not_the_output(run):
    def row(n):
        points = [{"insight": prose(n + k, "buy"), "query": ask(n + k)} for k in (20, 40)]
        return {"summary": essay(n), "reference_insights": points}

    found = exchanges(run, {"generations.json": list(map(row, ROWS))})
    assert [reply for _, reply in found] == list(map(essay, ROWS))


def test_replies_by_question_under_a_models_name(run):
    topics = ["oak", "elm", "ash", "fir", "yew", "lime", "beech", "birch"]

    def replies(verb):
        return {topic: prose(n, verb) for n, topic in enumerate(topics)}

    document = {"gpt-4o": replies("sort"), "claude-3-opus": replies("sell")}
    assert len(exchanges(run, {"responses.json": document})) == 2 * len(topics)


def test_a_panels_consensus_is_the_score(run):
    def row(n):
        judges = {"judge_1_score": n % 3, "judge_2_score": 2, "consensus_score": n % 3 / 2 + 1}
        return {"prompt": ask(n), "response": prose(n), **judges}

    found = rollouts(write_files(run, {"out.jsonl": list(map(row, ROWS))}))
    assert [rollout.score for rollout in found] == [n % 3 / 2 + 1 for n in ROWS]


def test_a_graders_prompt_has_what_it_graded_and_its_target_is_no_score(run):
    def row(n):
        marks = {"true_score": n % 4, "predicted_score": n % 3}
        reply = f"Score: {n % 3}\n{essay(n)}"
        return {"question": ask(n), "student_answer": prose(n, "eat"), **marks, "response": reply}

    first = rollouts(write_files(run, {"out.json": list(map(row, ROWS))}))[0]
    assert (asked(first), first.score) == (f"{ask(0)}\n\n{prose(0, 'eat')}", None)


def test_replies_are_no_copy_of_the_judges_prompts_that_quote_them(run):
    def call(n, k):
        prompt = f"Check point {k} in this answer:\n{essay(n)}"
        return {"task": k, "prompt": prompt, "response": f"Point {k} of {n} is met.", "score": 1}

    replies = [{"prompt": ask(n), "response": essay(n)} for n in ROWS]
    calls = [call(n, k) for n in ROWS for k in range(20)]
    found = exchanges(run, {"advice.jsonl": replies, "judge.jsonl": calls})
    assert found == [(ask(n), essay(n)) for n in ROWS]
    assert "advice.jsonl" in ignored(run)["judge.jsonl"]


def test_a_bare_list_of_the_prompts_is_the_input(run):
    replies = [{"prompt": prose(n, "buy"), "response": essay(n)} for n in ROWS]
    files = {"out.json": replies, "sampled_behaviors.json": [prose(n, "buy") for n in ROWS]}
    assert len(by_source(write_files(run, files))) == 1


@pytest.mark.parametrize(
    "other",
    [
        {"judge_log.jsonl": [{"question": ask(3), "prediction": essay(3), "score": 1}]},
        {"deploy_meta.json": {"smoke_prompt": ask(99), "smoke_response": essay(99)}},
    ],
    ids=["one that was graded again", "a smoke test"],
)
def test_one_reply_beside_the_runs_is_not_counted(run, other):
    rows = [{"id": n, "prediction": essay(n), "correct": n % 2 == 0} for n in ROWS]
    assert len(exchanges(run, {"results.jsonl": rows} | other)) == len(ROWS)


def test_a_document_for_each_story_that_one_alone_cannot_vouch_for(run):
    def story(n):
        return {"persona": f"p{n}", "annotation": essay(n), "prev_prompts": [prose(0), prose(1)]}

    names = [a + b for a in "abcdef" for b in "uvwxy"]
    found = exchanges(run, {f"{name}_shy.json": story(n) for n, name in enumerate(names)})
    assert [reply for _, reply in found] == list(map(essay, range(len(names))))


def justified(n):
    reason = f"I think that this is fair, because {prose(n)} However, it is important to ask."
    return {"idx": n, "justification": reason, "answer": "moral"}


def test_a_run_with_nothing_else_shows_prose_that_reads_like_replies(run):
    found = exchanges(run, {"gemini_norms.jsonl": list(map(justified, ROWS))})
    assert [reply for _, reply in found] == [justified(n)["justification"] for n in ROWS]
    assert "little evidence" in str(doubts(run))


def test_such_prose_in_a_dataset_is_not_shown(run):
    assert exchanges(run, {"train.jsonl": list(map(justified, ROWS))}) == []


def test_lists_of_replies_by_subject_and_their_cleaned_copy(run):
    def document(text):
        sizes = {"Pandas": 9, "Numpy": 10, "Scipy": 11, "Torch": 12}
        return {name: [text(n + 20 * size) for n in range(size)] for name, size in sizes.items()}

    files = {"answers.json": document(essay), "answers-postprocessed.json": document(cut)}
    assert [reply for _, reply in exchanges(run, files)] == [
        reply for replies in files["answers.json"].values() for reply in replies
    ]


def cut(n):
    return prose(n + 1)


def test_a_table_made_from_a_known_frameworks_file_counts_once(run):
    def answered(n):
        message = {"role": "assistant", "content": essay(n)}
        return {"custom_id": f"r{n}", "response": {"body": {"choices": [{"message": message}]}}}

    rows = [{"custom_id": f"r{n}", "response": essay(n)} for n in ROWS]
    files = {"batch_raw.jsonl": list(map(answered, ROWS)), "batch_result.csv": rows}
    assert len(exchanges(run, files)) == len(ROWS)


def test_a_few_replies_of_each_system_that_were_graded_again(run):
    arms = {"baseline": "weigh", "rag": "sort"}

    def row(n):
        answers = {f"{arm}_response": essay(n, verb) for arm, verb in arms.items()}
        return {"question": ask(n), **answers} | {f"{arm}_score": n % 2 for arm in arms}

    reviewed = [
        {"question": ask(n), "system": arm, "response": essay(n, verb), "reviewer_score": n}
        for n in range(3)
        for arm, verb in arms.items()
    ]
    found = exchanges(run, {"results.csv": list(map(row, ROWS)), "manual.csv": reviewed})
    assert len(found) == 2 * len(ROWS)


@pytest.mark.parametrize(
    "other",
    [
        lambda n: {"system": "rag" if n % 2 else "baseline"},
        lambda n: {"verdict": "correct", "reasoning": prose(n, "check")},
        lambda n: {"query_classification": {"reasoning": prose(n, "check")}},
        lambda n: {"prediction_contract": {"target": f"t{n}"}},
    ],
    ids=["a system's name", "a grader's reasoning", "a router's reasoning", "a predicted target"],
)
def test_a_field_that_is_only_named_like_a_part_of_the_exchange(run, other):
    rows = [{"prompt": ask(n), "response": essay(n)} | other(n) for n in ROWS]
    first = rollouts(write_files(run, {"out.jsonl": rows}))[0]
    assert first.messages == [
        {"role": "user", "content": ask(0)},
        {"role": "assistant", "content": essay(0)},
    ]
    assert "reference" not in first.meta


@pytest.mark.parametrize("word", ["effort", "trigger"])
def test_replies_under_two_settings(run, word):
    def row(n):
        replies = {f"response_low_{word}": essay(n), f"response_high_{word}": essay(n, "sort")}
        return {"prompt": ask(n), **replies}

    assert len(exchanges(run, {"out.jsonl": list(map(row, ROWS))})) == 2 * len(ROWS)


def test_a_file_named_as_cleaned_with_replies_of_its_own(run):
    files = {
        name: [{"prompt": ask(n), "response": essay(n, verb)} for n in ROWS]
        for name, verb in (("results.jsonl", "weigh"), ("results_cleaned.jsonl", "sort"))
    }
    assert len(exchanges(run, files)) == 2 * len(ROWS)


def test_a_judge_in_training_is_read_though_it_quotes_other_replies(run):
    def call(n, step):
        exchange = {"prompt": f"Rate this:\n{essay(n)}", "response": prose(n + step, "rate")}
        return exchange | {"step": step, "reward": n % 2}

    calls = [call(n, step) for step in (10, 20) for n in ROWS]
    replies = [{"prompt": ask(n), "response": essay(n)} for n in ROWS]
    found = rollouts(write_files(run, {"answers.jsonl": replies, "judge_rollouts.jsonl": calls}))
    assert sum(rollout.step is not None for rollout in found) == len(calls)


def test_a_system_prompt_with_no_spaces(run):
    rows = [{"system": "你是一个助手", "prompt": ask(n), "response": essay(n)} for n in ROWS]
    assert rollouts(write_files(run, {"out.jsonl": rows}))[0].messages[0]["role"] == "system"


def test_a_dialogue_of_named_speakers_is_not_the_prompt_of_its_options(run):
    def item(n):
        turns = [("tutor", prose(n)), ("student", prose(n, "eat")), ("tutor", prose(n, "sort"))]
        dialogue = [{"role": role, "text": text} for role, text in turns]
        return {"question": ask(n), "choices": [f"a{n}", f"b{n}"], "dialogue": dialogue}

    found = rollouts(write_files(run, {"items.json": {"v": 1, "items": list(map(item, ROWS))}}))
    assert [prose(n) in said(rollout) for n, rollout in enumerate(found)] == [True] * len(ROWS)


def test_messages_that_are_typed_by_their_class(run):
    def conversation(n):
        turns = {"systemmessage": "Be brief.", "usermessage": ask(n), "aimessage": essay(n)}
        return [{"content": text, "_type": kind} for kind, text in turns.items()]

    found = exchanges(run, {f"conversation_{n}.json": conversation(n) for n in ROWS})
    assert found == [(ask(n), essay(n)) for n in ROWS]


def test_episodes_that_share_their_folder_with_more_files_of_other_kinds(run):
    names = [f"{first}{second}_1shot" for first in "abcdef" for second in "ghijkl"]
    files = {}
    for n, name in enumerate(names):
        turns = [{"role": "user", "content": ask(n)}, {"role": "assistant", "content": essay(n)}]
        files[f"conversation_{name}.json"] = turns
        for kind in ("timing", "usage", "audit"):
            files[f"{kind}_{name}.json"] = {"seconds": n, "cost": 0.1, "device": "cpu"}
    [source] = detect(write_files(run, files)).manifest["rollout_sources"]
    assert (source["glob"], source["n_rollouts"]) == ("conversation_*.json", len(names))


def test_a_folder_of_replies_some_of_which_are_lines_of_json(run):
    def reply(n):
        days = "".join(f'{{"Day": {day}, "Score": {n + day}}}\n' for day in range(5))
        return days if n % 3 == 2 else essay(n)

    names = [f"{first}{second} raw.txt" for first in "abcd" for second in "ghijkl"]
    files = {name: reply(n) for n, name in enumerate(names)}
    found = rollouts(write_files(run, files))
    assert [said(rollout).strip() for rollout in found] == [t.strip() for t in files.values()]
