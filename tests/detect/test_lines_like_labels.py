"""Lines of a question, of code or of a heading that only look like a script's labels."""

from detect.runs import ask, asked, rollouts, said, write_files
from detect.test_misleading_fields import ROWS, prose
from detect.test_which_text import essay, exchanges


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
