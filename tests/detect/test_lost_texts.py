"""Model text that is easily lost: in files taken for copies or settings, or in further fields."""

import json

import pytest
import yaml

from detect.runs import (
    ask,
    asked,
    by_source,
    dialogue,
    gold,
    ignored,
    read,
    rollouts,
    said,
    say,
    write_files,
)
from rollout_dashboard.detect.detector import detect
from support import chat, dash, write_manifest

ROWS, ARMS = range(12), ("base", "tuned")
FRUITS = ("pears", "plums", "limes", "figs", "dates", "melons", "apples", "quinces")


def prose(n):
    return f"We weigh the {FRUITS[n % 8]} first, and then we count the {FRUITS[n // 8 % 8]} ({n})."


def texts(run):
    return sorted(map(said, rollouts(run)))


def test_a_doubtful_stamped_log_is_not_a_view_of_itself(run):
    text = "".join(f"Question: {ask(n)}\nResponse: {prose(n)}\n" for n in ROWS)
    write_files(run, {"job_20250102_030405.log": f"Response: {prose(40)}\n{text}"})
    assert texts(run) == sorted(map(prose, ROWS))


def test_samples_in_the_one_large_log_of_many_failed_jobs_are_found(run):
    failed = {f"slurm_{n}.out": "error: out of memory\n" for n in range(9001, 9061)}
    text = "".join(f"{'=' * 20}\nQuestion: {ask(n)}\nResponse: {prose(n)}\n" for n in range(60))
    assert len(rollouts(write_files(run, failed | {"slurm_9003.out": text}))) == 60


def test_records_in_the_one_large_file_of_many_are_found(run):
    empty = {f"part_{n}.jsonl": [{"status": "idle"}] for n in range(30)}
    rows = [{"prompt": ask(n), "response": say(n)} for n in ROWS]
    assert texts(write_files(run, empty | {"part_4.jsonl": rows})) == sorted(map(say, ROWS))


def test_a_name_made_from_a_relative_path_is_not_hidden(run):
    rows = [{"prompt": ask(n), "response": say(n)} for n in ROWS]
    write_files(run, {".-tuned_replies.jsonl": rows, ".replies.jsonl": rows[:3]})
    assert len(rollouts(run)) == 12
    assert ignored(run) == {".replies.jsonl": "hidden"}


def test_episodes_that_are_named_for_their_config_are_read(run):
    games = {f"game_{n}_config{n % 2}.json": {"messages": chat(ask(n), say(n))} for n in ROWS}
    assert texts(write_files(run, games)) == sorted(map(say, ROWS))


def test_yaml_under_any_name_is_read_if_it_keeps_naming_replies(run):
    turns = [{"prompt": ask(n), "response": say(n)} for n in range(4)]
    write_files(run, {"walk.yaml": yaml.safe_dump({"chat": turns, "moves": 4})})
    (found,) = rollouts(run)
    assert [text for _, text in dialogue(found)] == [t for turn in turns for t in turn.values()]


def test_a_file_is_counted_once_beside_itself_with_grades(run):
    rows = [{"id": n, "prompt": ask(n), "model_answer": FRUITS[n % 8]} for n in ROWS]
    graded = [row | {"is_correct": row["id"] % 2} for row in rows]
    found = rollouts(write_files(run, {"raw.csv": rows, "evaluated.csv": graded}))
    assert [rollout.score for rollout in found] == [0.0, 1.0] * 6


def test_another_models_short_answers_are_not_taken_for_an_ungraded_copy(run):
    rows = [{"id": n, "prompt": ask(n), "model_answer": FRUITS[n % 8]} for n in ROWS]
    graded = [row | {"is_correct": 1} for row in rows]
    graded[7]["model_answer"] = "kiwis"
    assert len(rollouts(write_files(run, {"small.csv": rows, "large.csv": graded}))) == 24


def two_arms(n, **more):
    arms = {arm: {"response": prose(n + 30 * k) * 2} | more for k, arm in enumerate(ARMS)}
    return {"instruction": ask(n)} | arms


def test_arms_count_once_beside_a_file_that_adds_grades_inside_them(run):
    plain = [two_arms(n, latency=n) for n in range(30)]
    graded = [two_arms(n, score=n % 3) for n in range(30)]
    found = rollouts(write_files(run, {"replies.json": plain, "judged.json": graded}))
    assert [rollout.score for rollout in found] == [0, 1, 2] * 20


def test_no_arm_loses_to_a_report_that_prints_both(run):
    rows = [two_arms(n, score=n % 3) for n in range(30)]
    report = "".join(
        f"{'=' * 20}\nInstruction: {row['instruction']}\n"
        + "".join(f"Response: {row[arm]['response']}\n" for arm in ARMS)
        for row in rows
    )
    found = by_source(write_files(run, {"judged.json": rows, "samples.txt": report}))
    assert {name: len(own) for name, own in found.items()} == {f"judged/{arm}": 30 for arm in ARMS}


def test_every_arm_of_many_is_read(run):
    def episode(k, n):
        notes = {name: f"{gold(n + k)} ({name})" for name in ("plan", "hint")}
        return {"problem": ask(n), "trace": prose(8 * k + n) * 3, "reward": n % 2} | notes

    kinds = ("pick", "clean", "heat", "cool", "look", "stack")
    document = {
        kind: {f"{kind}_{n}": episode(k, n) for n in range(6)} for k, kind in enumerate(kinds)
    }
    document["stack"] = {
        name: e | {"trace": e["trace"][:70]} for name, e in document["stack"].items()
    }
    assert len(rollouts(write_files(run, {"all.json": document}))) == 36


def test_an_adapters_texts_are_an_arm_and_the_baselines_not_its_prompt(run):
    document = {
        "baseline_texts": [prose(n)[:30] + str(n) for n in ROWS],
        "adapter_texts": [prose(n + 20) * 3 for n in ROWS],
        "baseline_correct": [n % 2 == 0 for n in ROWS],
        "adapter_correct": [n % 3 == 0 for n in ROWS],
    }
    found = by_source(write_files(run, {"results.json": document})).values()
    assert [list(map(said, arm)) for arm in found] == list(document.values())[:2]


def test_a_solution_that_ends_in_the_wrong_answer_too_is_the_models(run):
    def row(n):
        given = str(n + 500 + n % 2)
        return {
            "gold": str(n + 500),
            "predicted_answer": given,
            "solution": f"{prose(n)} So {given}.",
        }

    rows = list(map(row, ROWS))
    assert texts(write_files(run, {"results.jsonl": rows})) == sorted(r["solution"] for r in rows)


def test_a_parsed_answer_with_its_reasons_needs_no_prompt(run):
    rows = [{"file": n, "prediction": {"is_safe": n % 2 == 0, "reasoning": gold(n)}} for n in ROWS]
    found = rollouts(write_files(run, {"results.json": rows}))
    assert [gold(n) in said(rollout) for n, rollout in enumerate(found)] == [True] * 12


def test_a_long_row_of_digits_is_a_reply(run):
    rows = [{"model_answer": str(n + 1) * 81, "correct": n % 2 == 0} for n in range(8)]
    assert len(rollouts(write_files(run, {"results.jsonl": rows}))) == 8


def test_a_list_whose_items_count_their_turns_is_one_conversation(run):
    def row(n):
        turns = [{"turn_idx": k, "user_text": ask(n + k), "reply": say(n, k)} for k in range(3)]
        return {"topic": n, "exchanged": turns}

    found = rollouts(write_files(run, {"talks.jsonl": list(map(row, ROWS))}))
    assert [len(rollout.messages) for rollout in found] == [6] * 12


def test_bare_steps_are_one_chain_of_thought(run):
    rows = [
        {"input": ask(n), "steps": [prose(n), prose(n + 9)], "answer": str(n), "target": str(n)}
        for n in ROWS
    ]
    found = rollouts(write_files(run, {"results.jsonl": rows}))
    assert [(asked(r), said(r)) for r in found] == [
        (row["input"], "\n".join(row["steps"])) for row in rows
    ]


def dumped(kind, content, **more):
    identifier = ["langchain", "schema", "messages", f"{kind}Message"]
    return {"lc": 1, "type": "constructor", "id": identifier, "kwargs": {"content": content} | more}


def as_dict(kind, content, **more):
    return {"type": kind.lower(), "data": {"content": content} | more}


@pytest.mark.parametrize("wrapped", [dumped, as_dict])
def test_langchains_serialised_messages_are_a_conversation(run, wrapped):
    call = {"name": "count", "args": {"crate": 1}, "id": "c1"}
    messages = [
        wrapped("Human", ask(1)),
        wrapped("AI", "", tool_calls=[call]),
        wrapped("Tool", "7", tool_call_id="c1"),
        wrapped("AI", say(1)),
    ]
    (found,) = rollouts(write_files(run, {"a.jsonl": [{"messages": json.dumps(messages)}]}))
    expected = [("user", ask(1)), ("assistant", ""), ("tool", "7"), ("assistant", say(1))]
    assert dialogue(found) == expected
    assert found.messages[1]["tool_calls"][0]["arguments"] == {"crate": 1}


def test_lm_evals_samples_inside_its_results_are_a_source_for_each_task(run):
    def sample(n):
        texts = {"arguments": [[ask(n), {}]], "resps": [[say(n)]], "filtered_resps": [say(n)]}
        return {"doc_id": n, "doc": {}, "target": "7", "exact_match": n % 2} | texts

    samples = {"pears": list(map(sample, range(4))), "plums.hard": list(map(sample, range(4, 6)))}
    found = by_source(write_files(run, {"results.json": {"results": {}, "samples": samples}}))
    assert [[(asked(r), said(r)) for r in own] for own in found.values()] == [
        [(ask(n), say(n)) for n in numbers] for numbers in (range(4), range(4, 6))
    ]


def test_lm_evals_later_tasks_are_read_in_a_large_results_file(run):
    def sample(n, name, padding=""):
        texts = {"arguments": [[ask(n), {}]], "resps": [[say(n)]], "filtered_resps": [say(n)]}
        return {"doc_id": n, "doc": {"page": padding}, "filter": name, "exact_match": 1} | texts

    document = {
        "results": {
            "fruit": {"exact_match,none": 1},
            "pears": {"exact_match,none": 1},
            "plums": {"alias": "plums", "exact_match,strict": 1, "exact_match,loose": 1},
        },
        "group_subtasks": {"fruit": ["pears", "plums"], "pears": []},
        "samples": {
            "pears": [sample(n, "none", "ripe " * 20_000) for n in range(40)],
            "plums": [sample(n, name) for name in ("strict", "loose") for n in range(3)],
        },
    }
    found = by_source(write_files(run, {"results.json": document}))
    assert [len(own) for own in found.values()] == [40, 3]


@pytest.mark.parametrize(("ending", "count"), [("backup", 8), ("temp", 16)])
def test_a_file_that_starts_alike_is_a_backup_only_if_it_is_named_so(run, ending, count):
    def rows(sample):
        return [{"prompt": ask(n), "response": say(n, sample * (n > 2))} for n in range(8)]

    write_files(run, {"answers.jsonl": rows(0), f"answers_{ending}.jsonl": rows(1)})
    assert len(rollouts(run)) == count


def test_a_doubtful_text_log_is_no_view_of_the_file_that_shares_its_name(run):
    rows = [{"prompt": ask(n), "response": say(n)} for n in range(8)]
    log = "".join(f"Question: {ask(n)}\nResponse: {say(n)}\n\n" for n in (20, 21))
    write_files(run, {"out.jsonl": rows, "out.txt": log})
    assert {say(20), say(21)} <= {said(rollout) for rollout in rollouts(run)}


def test_files_that_share_their_words_line_by_line_are_systems_answers(run):
    lines = {f"news.{k}-shot.trans": [prose(n) + " Then" * k for n in range(60)] for k in (0, 5)}
    write_files(run, {name: "\n".join(own) + "\n" for name, own in lines.items()})
    assert len(rollouts(run)) == 120


def test_files_that_only_have_as_many_lines_are_not(run):
    lines = {f"{FRUITS[k]}.trans": [prose(n + 3 * k) for n in range(60)] for k in (0, 5)}
    lines["hyp.txt"] = [prose(n + 7) for n in range(60)]
    write_files(run, {name: "\n".join(own) + "\n" for name, own in lines.items()})
    assert list(map(said, rollouts(run))) == lines["hyp.txt"]


def test_headings_in_one_of_many_articles_do_not_make_it_a_log(run):
    articles = {
        f"{fruit}.txt": "\n\n".join(prose(9 * n + k) for k in range(9))
        for n, fruit in enumerate((*FRUITS, "kiwis"))
    }
    articles["figs.txt"] = "".join(
        f"### Scenario {k}: {ask(k)}\n{prose(k)} {prose(k + 30)}\n\n" for k in range(1, 5)
    )
    assert texts(write_files(run, articles)) == sorted(articles.values())


def test_a_folder_of_texts_is_read_beside_a_log_of_a_few_others(run):
    files = {f"samples/{n}.txt": " ".join(prose(n + k) for k in range(5)) for n in ROWS}
    log = "".join(f"{'=' * 20}\nQuestion: {ask(n)}\nResponse: {say(n)}\n" for n in range(4))
    files = {name.replace("samples/", "tuned/chain"): text for name, text in files.items()}
    assert len(rollouts(write_files(run, files | {"checks.log": log}))) == 16


def test_labels_in_a_few_numbered_examples_are_the_models(run):
    made_up = f"\nUser: {ask(1)}\nAssistant: {say(1)}"
    replies = [
        f"{prose(n)} {prose(n + 13)}" + made_up.replace("1", str(n)) * (n % 4 == 0) for n in ROWS
    ]
    text = "".join(f"Example {n}:\n{reply}\n" for n, reply in enumerate(replies))
    assert len(rollouts(write_files(run, {"samples.txt": text}))) == 12


def test_a_label_with_values_on_its_line_heads_the_text_below(run):
    text = "".join(
        f"=== Step {n} ===\nQuestion: {ask(n)}\n"
        + "".join(
            f"Solution {k}: reward={k % 2}.0 | parsed={k or None}\n  {prose(4 * n + k)}\n"
            for k in range(4)
        )
        for n in ROWS
    )
    found = rollouts(write_files(run, {"train.log": text}))
    assert [(r.step, asked(r), said(r).strip(), r.score) for r in found] == [
        (n, ask(n), prose(4 * n + k), k % 2) for n in ROWS for k in range(4)
    ]


def test_an_answer_is_read_though_a_category_of_its_passages_ranks_first(run):
    def row(n):
        chunks = [{"industry": f"Trade in {FRUITS[k]}", "score": k / 4} for k in range(3)]
        return {"answer": say(n), "context_chunks": chunks, "query": ask(n), "gold_answer": str(n)}

    assert texts(write_files(run, {"results.jsonl": list(map(row, ROWS))})) == sorted(
        map(say, ROWS)
    )


def test_single_replies_and_transcripts_in_one_file_are_both_read(run):
    single = [{"user": ask(n), "prediction": say(n)} for n in range(30)]
    talks = [
        {"transcript": [{"user": ask(n + k), "assistant": prose(n + k)} for k in range(3)]}
        for n in range(20, 36)
    ]
    found = rollouts(write_files(run, {"generations.jsonl": talks + single}))
    assert sorted(len(rollout.messages) for rollout in found) == [2] * 30 + [6] * 16


@pytest.mark.parametrize(("first", "count"), [(0, 210), (1, 410)])
def test_a_backup_counts_once_if_it_opens_like_its_original(run, first, count):
    rows = [{"id": f"crate_{n}", "response": FRUITS[n % 2]} for n in range(210)]
    files = {"replies.json": rows, "replies_backup.json": rows[first : first + 200]}
    assert len(rollouts(write_files(run, files))) == count


def test_replies_that_only_the_ungraded_file_has_are_named(run):
    rows = [{"prompt": ask(n), "response": prose(n)} for n in range(25)]
    files = {"replies.json": rows, "graded.json": [row | {"score": 1} for row in rows[:23]]}
    (source,) = detect(write_files(run, files)).manifest["rollout_sources"]
    assert source["doubts"] == ["replies.json has 2 more, and is not read."]


def test_a_second_long_reply_that_is_not_shown_is_named(run):
    def row(n):
        said_first = {"question": ask(n), "source_response": prose(n) * 2, "score": n % 4 + 2}
        return said_first | {"response": f"{n % 4 + 2}. {gold(n)} {ask(n)}"}

    (source,) = detect(write_files(run, {"a.csv": list(map(row, ROWS))})).manifest[
        "rollout_sources"
    ]
    assert "Took 'source_response' as the model's text, and not 'response'." in source["doubts"]


def test_a_trackers_table_wins_over_a_log_that_prints_some_of_its_rows(run):
    rows = [[ask(n), prose(n), n / 8] for n in range(8)]
    table = {"columns": ["query", "model response", "score"], "data": rows}
    log = "".join(f"Query: {q}\nResponse: {r}\nScore: {s}\n" for q, r, s in rows[:5])
    write_files(run, {"media/table/completions_1_7b8400df.table.json": table, "output.log": log})
    assert texts(run) == sorted(map(prose, range(8)))
    assert "some of the rows" in ignored(run)["output.log"]


def test_two_captures_of_one_console_count_once(run):
    log = "".join(f"Question: {ask(n)}\nResponse: {prose(n) * 9}\nReward: 1\n" for n in ROWS)
    assert len(rollouts(write_files(run, {"tee.log": log, "job.log": f"Started.\n{log}"}))) == 12


def test_tagged_labels_and_the_steps_of_a_resumed_verl_run(run):
    def step(n):
        asking = f"<|im_start|>user\n{ask(n)}<|im_end|>\n<|im_start|>assistant"
        sample = f"[text][prompt] {asking}\n[text][response] {prose(n)}\n[text][score] {n % 2}.0\n"
        return sample * (n % 5 == 0) + f"step:{n} - actor/kl:0.{n} - critic/score/mean:0.5\n"

    found = rollouts(write_files(run, {"output.log": "".join(map(step, range(16, 70)))}))
    assert [(r.step, said(r), r.score) for r in found] == [
        (n, prose(n), n % 2) for n in range(20, 70, 5)
    ]


def test_rival_tables_are_counted_though_their_first_rows_are_the_longest(run):
    def rows(k):
        return [
            {"prompt": ask(n), "response": prose(n + k) * (9 if n < 128 else 1)} for n in range(400)
        ]

    manifest = detect(write_files(run, {"a.json": rows(0), "b.csv": rows(1000)})).manifest
    assert [source["n_rollouts"] for source in manifest["rollout_sources"]] == [400, 400]


def test_failed_requests_are_left_out_with_a_warning_and_can_be_counted(run):
    rows = [{"prompt": ask(n), "response": prose(n)} for n in range(20)]
    rows += [{"prompt": ask(n), "error": "rate limit"} for n in (3, 4)]
    [source] = detect(write_files(run, {"responses.jsonl": rows})).manifest["rollout_sources"]
    assert source["doubts"] == ["Records with an error in place of a reply are left out."]
    assert list(map(said, rollouts(run))) == list(map(prose, range(20)))
    other = {"name": "all", "file": source["file"]} | source["alternatives"][0]
    assert len(read(run, {"rollout_sources": [other]})["all"]) == 22


@pytest.mark.parametrize("failure", [{}, {"error": "rate limit", "reward": 0}])
def test_other_records_with_no_reply_are_counted_and_can_be_left_out(run, failure):
    rows = [{"prompt": ask(n), "response": prose(n), "reward": n % 2} for n in range(20)]
    rows += [{"prompt": ask(n), **failure} for n in (3, 4)]
    manifest = detect(write_files(run, {"responses.jsonl": rows})).manifest
    [source] = manifest["rollout_sources"]
    assert source["doubts"] == ["Some records have no reply, and count as empty rollouts."]
    assert len(rollouts(run)) == 22
    [found] = read(run, {"rollout_sources": [source | source["alternatives"][0]]}).values()
    assert list(map(said, found)) == list(map(prose, range(20)))


def test_a_raw_response_that_is_one_number_needs_no_prompt(run):
    rows = [{"persona": f"p{n}", "raw_response": str(n % 4), "seconds": n / 7} for n in ROWS]
    assert texts(write_files(run, {"baseline.csv": rows})) == sorted(str(n % 4) for n in ROWS)


def test_a_part_of_the_reward_is_not_the_models_action(run):
    def episode(n):
        progress = {"first_miss": f"look up order {n}", "matched": n % 3}
        messages = [*chat("", prose(n))[1:], {"role": "user", "content": ask(n)}]
        return {"messages": messages, "reward": {"reward": n % 2, "action_progress": progress}}

    found = texts(write_files(run, {"rollouts.jsonl": list(map(episode, ROWS))}))
    assert found == sorted(map(prose, ROWS))


def test_a_log_that_reprints_unsampled_checkpoints_counts_once(run):
    def row(step, n):
        reply = f"At step {step} we open crate {n} and look inside. {prose(n)}"
        return {"prompt": ask(n), "response": reply, "reward": n % 2}

    rows = range(40)  # so many that only a part of the log is sampled too
    files = {f"step_{step}.json": [row(step, n) for n in rows] for step in range(10, 210, 10)}
    steps = (30, 40, 50, 60, 70, 80, 130, 140)
    printed = (f"{row(step, n) | {'step': step}}\n" for step in steps for n in rows)
    log = "Loading the model\n" + "".join(printed)
    assert len(rollouts(write_files(run, files | {"log.txt": log}))) == 800


def test_a_missing_list_is_blamed_on_the_field_that_names_it(run):
    write_files(run, {"a.jsonl": [{"response": prose(1)}]})
    fields = {"content_prompt": "prompts[]", "content_completion": "response"}
    write_manifest(run, {"file": "a.jsonl", "format": "prompt_completion", "fields": fields})
    done = dash("stats", run, check=False)
    assert "has no 'prompts[]'. If none has, correct fields.content_prompt" in (
        done.stdout + done.stderr
    )
