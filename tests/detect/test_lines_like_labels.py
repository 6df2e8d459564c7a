"""Lines of a question, of code or of a heading that only look like a script's labels."""

import pytest

from detect.runs import ask, asked, rollouts, said, write_files
from detect.test_misleading_fields import ROWS, prose
from detect.test_which_text import essay, exchanges
from rollout_dashboard.detect.text_logs.marks import marks_of
from rollout_dashboard.detect.text_logs.roles import LabelRole


def test_a_heading_that_names_the_prompts_kind_is_not_the_question(run):
    def sample(n):
        heading = f"### Model: tiny | Prompt: baseline | Exam: fruit | Problem {n} of 99 ###"
        question = f"Question: {prose(n, 'count')} The total is"
        return f"{heading}\n{question}\nResponse 0:\n{essay(n)}\nScore: {n % 2}\n\n"

    found = rollouts(write_files(run, {"exam.txt": "".join(map(sample, ROWS))}))
    assert asked(found[0]) == f"{prose(0, 'count')} The total is"


def test_the_zero_shot_chain_of_thought_scripts_log(run):
    rule = "*" * 25

    def sample(n):
        parsed = f"pred_before : {n}.\npred_after : {n}\npred : {n}\nGT : 3"
        return (
            f"{rule}\n{n + 1}st data\nIn 1 day, {ask(n)}\n{prose(n)}\nSo {n}.\n{parsed}\n{rule}\n"
        )

    found = rollouts(write_files(run, {"cot.log": "".join(map(sample, ROWS)) + "accuracy : 5\n"}))
    assert [(asked(r), said(r), r.meta["reference"]) for r in found] == [
        (f"In 1 day, {ask(n)}", f"{prose(n)}\nSo {n}.", 3) for n in ROWS
    ]


def test_the_lines_of_quoted_code_are_no_labels(run):
    def reply(n):
        code = f"def f{n}(node):\n    if node == source:\n        return {n}\n    output: int = {n}"
        return f"{essay(n)}\n```python\n{code}\n```\n{prose(n, 'test')}"

    found = exchanges(run, {f"responses/{n}.txt": reply(n) for n in ROWS})
    assert [text for _, text in found] == list(map(reply, ROWS))


def test_a_sample_a_line_though_most_are_repeats(run):
    lines = [prose(n, "throw") for n in range(120)] * 4
    assert len(exchanges(run, {"jokes.txt": "\n".join(sorted(lines)) + "\n"})) == len(lines)


def test_the_total_among_rewards_in_bold(run):
    def sample(n):
        rewards = f"**Format Reward:** 1.0 | **Answer Reward:** {n % 2} | **Total Reward:** {n % 2}"
        return f"### Example {n + 1}\n\n{rewards}\n\n**Generated Response:**\n{essay(n)}\n\n---\n\n"

    found = rollouts(write_files(run, {"examples.md": "".join(map(sample, ROWS))}))
    assert [rollout.score for rollout in found] == [n % 2 for n in ROWS]


def test_a_dialogue_that_a_base_model_makes_up_stays_in_its_reply(run):
    def reply(n):
        made_up = "".join(
            f"\nUser: {ask(k)}\nAssistant: {prose(k, 'eat')}" for k in range(n, n + 3)
        )
        return essay(n) + made_up * (n % 4 == 0)

    def sample(n):
        return f"Question: {ask(n)}\nGeneration: {reply(n)}\nReward: {n % 2}\n{'-' * 32}\n"

    found = exchanges(run, {"baseline.txt": "".join(map(sample, ROWS))})
    assert [prompt for prompt, _ in found] == list(map(ask, ROWS))
    assert prose(2, "eat") in str(rollouts(run)[0].messages)


@pytest.mark.parametrize("line", ["  ╰─> [47 lines of output]", "[end of output]", "    output f"])
def test_a_line_of_pips_or_of_verilog_labels_no_reply(line):
    assert [mark for mark in marks_of(line) if mark.role is LabelRole.OUTPUT] == []


def test_plain_replies_in_files_named_as_json(run):
    def reply(n):
        return f"{essay(n)}\n\n{prose(n, 'test')}"

    found = exchanges(run, {f"response_{n}.json": reply(n) for n in ROWS})
    assert [text for _, text in found] == list(map(reply, ROWS))
