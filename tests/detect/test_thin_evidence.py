"""Shapes that are easily misread: each is read right, or else with a doubt."""

import pytest

from detect.runs import (
    PROBLEMS,
    ask,
    asked,
    by_source,
    dialogue,
    each,
    gold,
    ignored,
    mark,
    rollouts,
    said,
    say,
    write_files,
)
from rollout_dashboard.detect.detector import detect
from support import chat

RULE = "=" * 14
FRUITS = ("pears", "plums", "limes", "figs", "dates", "melons", "apples", "quinces")


def prose(n):
    return f"We weigh the {FRUITS[n % 8]} first, and then we count the {FRUITS[n // 8 % 8]} ({n})."


def doubts(run):
    return [d for s in detect(run).manifest["rollout_sources"] for d in s.get("doubts", [])]


def test_objects_that_each_hold_a_text_and_its_score_are_arms(run):
    models = ("small_plain", "small_tuned", "large_plain")
    rows = each(
        lambda p: (
            {"question": ask(p), "ground_truth": gold(p)}
            | {m: {"is_correct": k == p, "solution": say(p, k)} for k, m in enumerate(models)}
        )
    )
    found = by_source(write_files(run, {"out.jsonl": rows})).values()
    assert [[(said(r), r.score) for r in arm] for arm in found] == [
        [(say(p, k), k == p) for p in PROBLEMS] for k in range(3)
    ]


def test_a_rewritten_field_is_the_models_and_its_original_the_prompt(run):
    rows = each(lambda p: {"comment": gold(p), "edited_comment": say(p), "feedback": prose(p)})
    found = rollouts(write_files(run, {"a.jsonl": rows}))
    assert [(asked(r), said(r)) for r in found] == each(lambda p: (gold(p), say(p)))


def test_a_file_named_for_an_outcome_is_read_with_a_doubt(run):
    write_files(run, {"failures.jsonl": each(lambda p: {"program": say(p)})})
    assert list(map(said, rollouts(run))) == each(say)
    assert doubts(run)


def test_a_total_beside_an_object_of_its_parts_is_the_score_beyond_doubt(run):
    def row(p):
        parts = {"right": mark(p), "tidy": p / 4}
        return {"prompt": ask(p), "response": say(p), "rewards": parts, "reward": mark(p) + p / 8}

    write_files(run, {"out.jsonl": each(row)})
    assert [r.score for r in rollouts(run)] == each(lambda p: mark(p) + p / 8)
    assert doubts(run) == []


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("kind", ["completion", "reward"])
@pytest.mark.parametrize("missing", [0, 1, 3])
def test_a_missing_numbered_column_leaves_the_others_matched(run, first, kind, missing):
    def row(p):
        cells = {f"completion_{k + first}": say(p, k) for k in range(4)}
        cells |= {f"reward_{k + first}": p + k / 4 for k in range(4)}
        del cells[f"{kind}_{missing + first}"]
        return {"prompt": ask(p), **cells}

    assert [(said(r), r.score) for r in rollouts(write_files(run, {"out.csv": each(row)}))] == [
        (say(p, k), None if k == missing else p + k / 4)
        for p in PROBLEMS
        for k in range(4)
        if k != missing or kind == "reward"
    ]


def answers(k):
    return each(lambda p: {"prompt": ask(p), "response": say(p, k)})


def test_rotated_files_are_one_source(run):
    write_files(run, {f"{k}.jsonl": answers(k) for k in range(3)})
    for k, name in enumerate(["x.jsonl", "x.jsonl.1", "x.jsonl.2"]):
        (run / f"{k}.jsonl").rename(run / name)
    [found] = by_source(run).values()
    assert sorted(map(said, found)) == sorted(say(p, k) for p in PROBLEMS for k in range(3))
    assert ignored(run) == {}


def test_a_conversation_beside_a_level_is_not_a_loggers_message(run):
    rows = each(lambda p: {"messages": chat(ask(p), say(p)), "level": p})
    assert list(map(said, rollouts(write_files(run, {"x.jsonl": rows})))) == each(say)


def test_a_numbered_backup_counts_once(run):
    write_files(run, {"x.jsonl": answers(0)})
    (run / "x.jsonl.1").write_bytes((run / "x.jsonl").read_bytes())
    assert list(map(said, rollouts(run))) == each(say)


def test_an_empty_event_file_is_not_the_metrics_file(run):
    write_files(run, {"x.jsonl": answers(0), "tb/events.out.tfevents.1.h": b""})
    assert "metrics" not in detect(run).manifest


@pytest.mark.parametrize(
    "written",
    [
        {3: "Step 1: halve it.\nStep 2: add the rest.", 9: "Step 3: check the sum."},
        {2: "As we saw in step 3: the sum is even.", 11: "So it is with step 42: it is odd."},
        dict.fromkeys((1, 20), "**Step 1:**\nHalve it.\n**Step 2:**\nAdd it."),
    ],
)
def test_a_models_own_steps_are_not_training_steps(run, written):
    texts = [f"{prose(n)}\n{written.get(n, 'Done.')}" for n in range(400)]
    found = rollouts(write_files(run, {"out.txt": "".join(f"\n{RULE}\n{t}\n" for t in texts)}))
    assert [(said(r), r.step) for r in found] == [(text, None) for text in texts]


def test_a_worded_step_line_that_counts_evenly_gives_steps(run):
    log = "".join(
        f"Step {n * 5}: sampling from the policy\n" * (n % 2 == 0)
        + f"Question: {ask(n)}\nResponse: {prose(n)}\nReward: {n % 2}\n"
        for n in range(24)
    )
    found = rollouts(write_files(run, {"train.log": log}))
    assert [r.step for r in found] == [n // 2 * 10 for n in range(24)]


def test_a_log_of_settings_and_progress_holds_no_samples(run):
    lines = ["Output Directory: D:\\my runs\\out", "Episodes / Task : 3"]
    for n in range(8):
        lines += [f"[Run] Training on Task {n}/8: '{FRUITS[n]}'", f"[Run] {prose(n)}"]
    log = "".join(f"[2025-03-01T10:00:{n:02}] {line}\n" for n, line in enumerate(lines))
    write_files(run, {"run.log": log, "x.jsonl": answers(0)})
    assert list(map(said, rollouts(run))) == each(say)


def test_bare_samples_in_a_script_of_wide_characters(run):
    words = ["苹果", "梨子", "李子", "桃子", "柿子", "橘子", "葡萄", "西瓜"]
    texts = [f"先数{a}，再称{b}，最后把两个结果加起来得到总数。" * 4 for a in words for b in words]
    found = rollouts(write_files(run, {"out.txt": "".join(f"\n{RULE}\n{t}\n" for t in texts)}))
    assert list(map(said, found)) == texts


def test_a_long_text_that_cannot_be_split_raises_a_doubt_beside_records(run):
    write_files(run, {"x.jsonl": answers(0), "samples.txt": " ".join(map(prose, range(2000)))})
    assert doubts(run) == ["samples.txt may hold more rollouts, but no way to split it was found."]


GEMMA = "<start_of_turn>user\n{}<end_of_turn>\n<start_of_turn>model\n{}\n\n"
CHATML = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>\n"


@pytest.mark.parametrize(
    ("layout", "system"),
    [
        ("bin/chat -m small.gguf -p " + GEMMA, []),
        ("bin/chat -m small.gguf -p Be brief.\n" + GEMMA, [("system", "Be brief.")]),
        (CHATML, []),
        ("<|im_start|>system\nBe brief.<|im_end|>\n" + CHATML, [("system", "Be brief.")]),
    ],
)
def test_conversations_printed_in_their_chat_template(run, layout, system):
    log = "".join(layout.format(ask(n), prose(n)) for n in range(12))
    found = rollouts(write_files(run, {"a.log": log}))
    assert [[(role, text.strip()) for role, text in dialogue(r)] for r in found] == [
        [*system, ("user", ask(n)), ("assistant", prose(n))] for n in range(12)
    ]


def test_labels_inside_a_templated_prompt_are_the_prompts_own(run):
    question = "Read this.\nQuestion: {}\nOption A: some\nOption B: none"
    prompt = f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
    log = "".join(
        f"{RULE}\nPrompt: {prompt.format(ask(n))}\nCompletion: {prose(n)}\nReward: {n % 2}\n"
        for n in range(12)
    )
    found = rollouts(write_files(run, {"a.log": log}))
    assert list(map(asked, found)) == [question.format(ask(n)) for n in range(12)]


def test_a_reward_under_a_printed_conversation_is_its_score(run):
    layout = "user\n{}\nassistant\n{}\nreward: {}\n"
    log = "".join(layout.format(ask(n), prose(n), n % 2) for n in range(12))
    found = rollouts(write_files(run, {"a.log": log}))
    assert [(said(r), r.score) for r in found] == [(prose(n), n % 2) for n in range(12)]


@pytest.mark.parametrize(
    ("low", "high"), [("0/5", "5/5"), ("❌", "✅ Correct"), ("0.0 (no answer)", "1.0 (exact)")]
)
def test_scores_as_people_print_them(run, low, high):
    rows = [row | {"score": (low, high)[n % 2]} for n, row in enumerate(answers(0))]
    assert [r.score for r in rollouts(write_files(run, {"x.jsonl": rows}))] == each(mark)


def test_a_score_that_cannot_be_read_raises_a_doubt(run):
    write_files(run, {"x.jsonl": [row | {"score": "fairly good"} for row in answers(0)]})
    assert doubts(run) == ["'score' holds values such as 'fairly good', not numbers."]


def test_columns_named_for_models_that_each_have_a_score_are_arms(run):
    texts = each(lambda p: {"question": ask(p), "otter": say(p, 0), "heron": say(p, 1)})
    rows = [row | {"otter_score": n % 2, "heron_score": n / 4} for n, row in enumerate(texts)]
    otter, heron = by_source(write_files(run, {"x.jsonl": rows})).values()
    assert [(said(r), r.score) for r in otter] == each(lambda p: (say(p, 0), p % 2))
    assert [(said(r), r.score) for r in heron] == each(lambda p: (say(p, 1), p / 4))


def test_records_of_a_second_kind_are_not_left_unread(run):
    rows = []
    for p in PROBLEMS:
        rows += [{"prompt": ask(p), "completion": say(p, k), "reward": k} for k in range(3)]
        rows.append({"question": ask(p), "model_output": prose(p), "correct": p > 1})
    first, second = by_source(write_files(run, {"x.jsonl": rows})).values()
    assert [r.score for r in first] == [0, 1, 2] * len(PROBLEMS)
    assert [(said(r), r.score) for r in second] == each(lambda p: (prose(p), p > 1))


def test_siblings_under_banners_that_give_their_rewards(run):
    sibling = "--- Completion {0} (reward: {0}.5) ---\n{1}\n"
    log = "".join(
        f"Prompt: {ask(n)}\n" + "".join(sibling.format(k, prose(2 * n + k)) for k in (0, 1))
        for n in range(12)
    )
    assert [(asked(r), said(r), r.score) for r in rollouts(write_files(run, {"a.log": log}))] == [
        (ask(n // 2), prose(n), n % 2 + 0.5) for n in range(24)
    ]


def test_quoted_texts_among_a_lines_pairs_are_read_whole(run):
    texts = [f"{prose(n)}\nIt's x=3, I'd say." * 40 for n in range(12)]
    log = "".join(f"n={n} prompt={ask(n)!r} reply={t!r} reward={n}\n" for n, t in enumerate(texts))
    found = rollouts(write_files(run, {"a.log": log}))
    assert [(said(r), r.score) for r in found] == [(t, n) for n, t in enumerate(texts)]


def test_a_printed_pair_keeps_its_rejected_side(run):
    pair = "Prompt: {}\nChosen: {}\nRejected: {}\n" + RULE + "\n"
    log = "".join(pair.format(ask(n), prose(n), prose(n + 20)) for n in range(12))
    [source] = detect(write_files(run, {"a.log": log})).manifest["rollout_sources"]
    assert source["fields"]["content_rejected"] == "Rejected"


def test_a_lone_text_that_is_read_whole_raises_a_doubt(run):
    write_files(run, {"generations.txt": " ".join(map(prose, range(12)))})
    assert doubts(run) == ["Took the whole file as one rollout, but it may hold several."]


def test_prompts_that_the_split_leaves_out_raise_a_doubt(run):
    log = "".join(
        f"Prompt: {ask(n)}\n" * (n in (0, 2, 7, 10, 16, 20))
        + f"=== Case {n} | reward=1 ===\n{prose(n)}\n"
        for n in range(24)
    )
    assert "Lines like 'Prompt:' may hold the prompt." in doubts(write_files(run, {"a.log": log}))


def test_an_output_that_the_prompt_quotes_is_part_of_the_task(run):
    rows = [
        {"Output": gold(n), "prompt": f"Return this: {gold(n)} Be brief.", "answer": prose(n)}
        for n in range(8)
    ]
    found = rollouts(write_files(run, {"eval.jsonl": rows}))
    assert [said(r) for r in found] == [prose(n) for n in range(8)]


def test_an_output_that_ends_a_decoded_prompt_is_still_the_models(run):
    rows = [
        {"prompt": f"{ask(n)} {prose(n)}", "output": prose(n), "answer": gold(n)} for n in range(8)
    ]
    found = rollouts(write_files(run, {"eval.jsonl": rows}))
    assert [said(r) for r in found] == [prose(n) for n in range(8)]


@pytest.mark.parametrize("aside", ["", "\n...Or so we thought...\nThen we went home."])
def test_files_of_one_sample_under_a_numbered_banner_are_read_whole(run, aside):
    texts = [f"{prose(n)}\n{prose(n + 9)}{aside}" for n in range(8)]
    files = {f"samples-{n + 1}00": f"{RULE} SAMPLE 1 {RULE}\n{t}\n" for n, t in enumerate(texts)}
    assert [said(r) for r in rollouts(write_files(run, files))] == texts


@pytest.mark.parametrize(("gap", "is_step"), [(100, True), (1, False), (7, False)])
def test_only_round_numbers_on_files_of_one_sample_are_steps(run, gap, is_step):
    files = {f"samples-{n * gap}": f"{RULE} SAMPLE 1 {RULE}\n{prose(n)}\n" for n in range(1, 9)}
    steps = [r.step for r in rollouts(write_files(run, files))]
    assert steps == [n * gap if is_step else None for n in range(1, 9)]


def losses(first):
    return "".join(f"step {n}/900 | loss: 2.{n} | lr: 0.01\n" for n in range(first, first + 20))


@pytest.mark.parametrize("token", ["<|bos|>", "<s>"])
def test_bare_sequences_between_training_steps_are_samples_with_a_doubt(run, token):
    log = "".join(
        losses(5 * first) + "".join(f"{token}{prose(first + k)}\n" for k in range(4))
        for first in range(0, 16, 4)
    )
    write_files(run, {"train.log": log + losses(80)})
    assert [said(r) for r in rollouts(run)] == [prose(n) for n in range(16)]
    assert any("which part of each text the model wrote" in doubt for doubt in doubts(run))


def test_bare_sequences_before_training_are_a_preview_of_the_dataset(run):
    log = "".join(f"<s>{prose(n)}\n" for n in range(5)) + losses(0)
    assert rollouts(write_files(run, {"train.log": log})) == []


def test_a_contest_judges_verdicts_are_scores(run):
    verdicts = ["Accepted", "Wrong Answer", "Time Limit Exceeded", "Accepted"] * 2
    rows = [{"prompt": ask(n), "response": prose(n), "verdict": v} for n, v in enumerate(verdicts)]
    assert [r.score for r in rollouts(write_files(run, {"out.jsonl": rows}))] == [1, 0, 0, 1] * 2
