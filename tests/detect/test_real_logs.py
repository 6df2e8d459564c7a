"""Layouts of text logs met in public runs, with made-up text."""

import pytest

from detect.runs import ask, asked, rollouts, said, write_files
from detect.test_thin_evidence import doubts, prose


def logged(run, lines, name="train.log"):
    return rollouts(write_files(run, {name: "\n".join(lines) + "\n"}))


def test_lists_of_prompts_replies_and_rewards_under_a_caption(run):
    lines = []
    for batch in range(6):
        numbers = range(4 * batch, 4 * batch + 4)
        lines += [
            f"Sampling replies for the following inputs: {[ask(n) for n in numbers]}",
            f"Generated answers: {[prose(n) for n in numbers]}",
            f"time: 7.{batch}s     rewards: tensor([{', '.join(f'{n % 3}.' for n in numbers)}])",
        ]
    unfinished = [lines[0], "Generated answers: "]
    found = [(asked(r), said(r), r.score) for r in logged(run, lines + unfinished)]
    assert found == [(ask(n), prose(n), n % 3) for n in range(24)]


def test_a_reward_after_each_siblings_tag(run):
    lines = []
    for step in range(6):
        lines += [f"step={step * 50}, sample[0]", "======== sample[0] CONTEXT ========", ask(step)]
        for k in range(3):
            lines += [f"======== gen[{k}] RESPONSE ========", prose(3 * step + k)]
            lines += [f"gen[{k}] reward=-{k}.25"]
    found = [(r.step, said(r), r.score) for r in logged(run, lines)]
    assert found == [(n // 3 * 50, prose(n), -(n % 3) - 0.25) for n in range(18)]


def test_of_two_lines_that_count_steps_the_one_just_above_the_samples_wins(run):
    lines = []
    for step in range(1, 41):
        if step % 10 == 0:
            lines += [f"Step {step:05} | Validation bpb: 0.8"]
            lines += [f"<|bos|>{prose(step + k)}" for k in range(3)]
        lines += [f"step {step:05}/00040 | loss: 2.{step} | lrm: 1.00"]
    assert [r.step for r in logged(run, lines)] == [s for s in (10, 20, 30, 40) for _ in range(3)]


def test_one_more_reply_after_the_training_is_not_lost_in_silence(run):
    rule, lines = "=" * 40, []
    for n in range(12):
        lines += [rule, f"Step {n}", f"Question: {ask(n)}", f"Response: {prose(n)}", rule]
    assert (len(logged(run, lines)), doubts(run)) == (12, [])
    logged(run, [*lines, "Test scenario:", ask(50), "Model Response:", prose(50)])
    assert doubts(run) == ["Lines like 'Model Response:' may hold more of the model's texts."]


def story(n):
    return "\n".join(prose(5 * n + k) for k in range(3 + n // 100 % 3))


def test_files_numbered_every_so_many_steps(run):
    steps = [*range(801, 1302, 100), 1350]
    files = {f"samples-{s}": f"======== SAMPLE 1 ========\n{story(s)}\n" for s in steps[:-1]}
    found = rollouts(write_files(run, files | {"samples-1350": story(1350)}))
    assert [(r.step, said(r)) for r in found] == [(step, story(step)) for step in steps]


@pytest.mark.parametrize(("gap", "are_steps"), [(1000, True), (1, False)])
def test_samples_numbered_far_apart_are_numbered_by_step(run, gap, are_steps):
    found = logged(run, [f"Sample {n * gap}:\n{prose(n)}" for n in range(20)], "samples.txt")
    assert [r.step for r in found] == [n * gap if are_steps else None for n in range(20)]


def test_replies_printed_once_for_each_of_two_named_rewards(run):
    lines = [
        f"------- 14-14-22-0396 Accuracy reward of {kind}: {n % 4 / 4} -------\n"
        f"content: <think>{prose(n)}</think>\nsol: <answer>a box around {batch} plums</answer>"
        for batch in range(5)
        for kind in ("IoU", "Confidence")
        for n in range(4 * batch, 4 * batch + 4)
    ]
    found = [(asked(r), r.score) for r in logged(run, lines, "debug_log.txt")]
    assert found == [(None, n % 4 / 4) for n in range(20)]


def test_small_files_that_each_hold_many_prompts_and_replies(run):
    def turn(n):
        return f"Month: {n}\nPROMPT:\n{ask(n)}\n\nBLOG {n % 6} :\n{story(n)}</s>\n"

    top = "Login successful\nusing one device\nmodel ready\nstarting\n"
    files = {
        f"persona_{k}.txt": top + "".join(map(turn, range(6 * k, 6 * k + 6))) for k in range(4)
    }
    assert [asked(r) for r in rollouts(write_files(run, files))] == list(map(ask, range(24)))


def test_a_text_a_file_is_kept_whole_though_it_has_labels_and_rules(run):
    def proof(step):
        goals = (
            f"Goal:\n  {prose(step + k)}\n{'=' * 28}\n{prose(step - k)}"
            for k in range(step // 50 + 3)
        )
        return f"{prose(step)}\n" + "\n".join(goals) + "\n" + story(step)

    steps = 101, 201, 301
    files = {f"samples-{s}": f"======== SAMPLE 1 ========\n{proof(s)}\n" for s in steps}
    found = rollouts(write_files(run, files))
    assert [(r.step, said(r)) for r in found] == [(step, proof(step)) for step in steps]


def test_a_reward_printed_with_its_maximum_is_not_divided_by_it(run):
    lines = [
        f"{'=' * 40}\nSAMPLE #{n}\nCorrectness: {n % 3}.00 / 2.00  ✓\n"
        f"TOTAL REWARD: {n % 3}.20 / 2.20\nMODEL OUTPUT:\n{prose(n)}"
        for n in range(12)
    ]
    found = [(asked(r), r.score) for r in logged(run, lines)]
    assert found == [(None, n % 3 + 0.2) for n in range(12)]


def test_a_corpus_with_a_stray_label_does_not_displace_the_one_sample(run):
    parts = (f"{story(100 * n)}\nTo bring false generations:\n{prose(n)}\n" for n in range(2))
    files = {"input.txt": "".join(parts), "completions.txt": story(900)}
    assert list(map(said, rollouts(write_files(run, files)))) == [story(900)]


def test_labels_that_a_model_wrote_in_a_few_chats_do_not_split_the_log(run):
    def chat(n):
        reply = f"{prose(n)}\nQuestion: {ask(90 + n)}\nResponse: {prose(60 + n)}" * (n % 10 == 3)
        return f"<|im_start|>user\n{ask(n)}<|im_end|>\n<|im_start|>assistant\n{reply or prose(n)}"

    assert [asked(r) for r in logged(run, list(map(chat, range(40))))] == list(map(ask, range(40)))


def test_a_log_that_begins_within_a_sample_keeps_each_prompt_with_its_reply(run):
    lines = [
        line
        for n in range(12)
        for line in (f"{'-' * 20} Question:\n{ask(n)}", f"Answer:\n{n}", f"Response:\n{prose(n)}")
    ]
    found = [(asked(r), said(r)) for r in logged(run, lines[2:])]
    assert found == [(ask(n), prose(n)) for n in range(1, 12)]
    assert doubts(run) == ["Some labels stand above the first sample, so it may be cut off."]


def test_a_last_sample_that_follows_no_epoch_is_kept(run):
    lines = []
    for n in range(9):
        lines += [f"epoch: {n}, loss: 1.{n}"] * (n < 8)
        lines += ["generating 512 characters", "generated text:", prose(n), "-" * 30]
    assert list(map(said, logged(run, lines))) == list(map(prose, range(9)))


def test_a_completion_assigned_after_its_samples_number(run):
    lines = [f"Sample {n % 2}: completion= {prose(n)}\n{prose(n + 30)}" for n in range(12)]
    found = list(map(said, logged(run, lines)))
    assert found == [f"{prose(n)}\n{prose(n + 30)}" for n in range(12)]


def test_an_agents_lines_under_one_question_are_one_rollout(run):
    lines = []
    for n in range(12):
        lines += [f"user: {ask(n)}", *(f"assistant: {prose(n + k)}" for k in range(2 + n % 3))]
    found = logged(run, lines, "react.txt")
    assert [(asked(r), len(r.messages)) for r in found] == [(ask(n), 3 + n % 3) for n in range(12)]


def test_openenv_episodes_with_their_final_scores(run):
    lines = []
    for n in range(5):
        lines += [f"[START] task=crate_{n} env=orchard model=m"]
        lines += [f"[STEP] step={k} action=OPEN {n} reward=0.0{k} done=false" for k in (1, 2, 3)]
        lines += [f"[END] success=true steps=3 score=0.{n} rewards=0.01,0.02,0.03"]
    found = [
        (said(r).count(f"OPEN {n}"), r.score, r.step) for n, r in enumerate(logged(run, lines))
    ]
    assert found == [(3, n / 10, None) for n in range(5)]


def test_the_step_in_the_samples_own_banner_beats_the_last_metrics_line(run):
    lines = []
    for step in 500, 1000, 1500:
        lines += [f"Step {at} | Loss: 2.{at}" for at in range(step - 450, step, 50)]
        lines += [f"=== Samples at step {step} ==="]
        lines += [f"Prompt: {ask(n)}\nGenerated: {prose(n + step)}" for n in range(3)]
    assert sorted({rollout.step for rollout in logged(run, lines)}) == [500, 1000, 1500]


@pytest.mark.parametrize(("remark", "steps"), [("", {None}), ("loss: 0.5", set(range(1, 9)))])
def test_rounds_are_steps_only_in_a_log_of_training(run, remark, steps):
    lines = [f"[Round {n}] {remark}\nPrompt: {ask(n)}\nResponse: {prose(n)}\n" for n in range(1, 9)]
    assert {rollout.step for rollout in logged(run, lines, "debate.txt")} == steps
    assert any("were not taken as steps" in doubt for doubt in doubts(run)) == (steps == {None})


def test_job_ids_in_the_names_of_logs_are_no_steps(run):
    log = "".join(f"Prompt: {ask(n)}\nResponse: {prose(n)}\n" for n in range(9))
    files = {f"games_{job}.log": log.replace("crate", f"crate {job}") for job in (3078, 3083)}
    assert {rollout.step for rollout in rollouts(write_files(run, files))} == {None}


def test_short_logs_that_each_count_from_one_may_hold_turns(run):
    def log(n):
        turn = "--- Iteration {0} ---\nPrompt: {1}\nResponse: {2}\n"
        return "".join(turn.format(k, ask(n + k), prose(n + k)) for k in range(1, 5))

    write_files(run, {f"scene_{n}/log_{name}.txt": log(9 * n) for n, name in enumerate("abcdef")})
    assert "Each short log may be one episode, and its samples the turns." in doubts(run)


def test_texts_under_numbers_that_stand_alone(run):
    poems = [
        "\n".join([prose(n), f"2 {prose(n + 20)}", *map(prose, range(n, n + n % 3))])
        for n in range(9)
    ]
    lines = [f"{n}\n{poem}\n" for n, poem in enumerate(poems)]
    assert list(map(said, logged(run, lines, "generated_poems.txt"))) == poems


def test_samples_at_one_step_in_the_midst_of_training_have_it(run):
    def losses(steps):
        return [f"step {n:05}/9000 | loss: 3.{n}" for n in steps]

    samples = [f"<|bos|>{prose(n)}" for n in range(7)]
    lines = [*losses(range(1980, 2000)), "Step 02000 | CORE metric: 0.1", *samples]
    assert [r.step for r in logged(run, lines + losses(range(2000, 2020)))] == [2000] * 7


def test_hypotheses_for_each_checkpoint_beside_a_log_that_prints_a_few(run):
    log = "".join(f"Source: {ask(n)}\nHypothesis: {prose(n)}\n" for n in range(9))
    files = {
        f"{step}.hyps": "".join(f"{prose(n + step)}\n" for n in range(20))
        for step in (500, 1000, 1500)
    }
    found = rollouts(write_files(run, files | {"train.log": log}))
    assert sum(rollout.step == 1000 for rollout in found) == 20


def test_the_models_answer_beside_the_datasets_under_one_letter(run):
    lines = [f"Q: {ask(n)}\nA_model:\n{prose(n)}\nA:\n{prose(n + 30)}\n" for n in range(12)]
    assert list(map(said, logged(run, lines, "test_es.txt"))) == list(map(prose, range(12)))
