"""Replies that a training script saved every so many steps, and where each layout has the step."""

import pytest

from detect.runs import ask, asked, rollouts, said, write_files
from support import export, write_manifest

STEPS, PROMPTS = (200, 400, 600, 800), range(4)
THINGS = ("pears", "plums", "limes", "figs", "dates", "melons", "apples", "quinces")


def reply(s, p=0):
    first, second = THINGS[s // 200], THINGS[p + 4]
    return f"We weigh all of the {first} first, and only then do we count the {second} in it."


def rows(s):
    return "".join(f"Prompt: {ask(p)}\nOutput: {reply(s, p)}\n\n" for p in PROMPTS)


ASKED = {
    "a key under each prompt": {
        "progress.json": {ask(p): {str(s): reply(s, p) for s in STEPS} for p in PROMPTS}
    },
    "prompts that are listed once": {
        "history.json": {
            "prompts": list(map(ask, PROMPTS)),
            "evals": [{"step": s, "outputs": [reply(s, p) for p in PROMPTS]} for s in STEPS],
        }
    },
    "a column for each step": {
        "table.csv": [
            {"prompt": ask(p)} | {f"step_{s}": reply(s, p) for s in STEPS} for p in PROMPTS
        ]
    },
    "a field for each checkpoint": {
        "table.json": [
            {"prompt": ask(p)} | {f"checkpoint-{s}": reply(s, p) for s in STEPS} for p in PROMPTS
        ]
    },
    "a checkpoint's path as the model": {
        "outputs.jsonl": [
            {"model": f"out/checkpoint-{s}", "prompt": ask(p), "output": reply(s, p)}
            for s in STEPS
            for p in PROMPTS
        ]
    },
    "a qualified name": {
        "samples.jsonl": [
            {"iter_num": s, "prompt": ask(p), "output": reply(s, p)} for s in STEPS for p in PROMPTS
        ]
    },
    "a line for each checkpoint": {
        "progress.txt": "".join(
            f"Prompt: {ask(p)}\n" * (s == 200) + f"  checkpoint-{s}: {reply(s, p)}\n"
            for p in PROMPTS
            for s in STEPS
        )
    },
    "lists side by side in each step's folder": {
        f"step_{s}/{name}.json": [text(s, p) for p in PROMPTS]
        for s in STEPS
        for name, text in (("completions", reply), ("prompts", lambda s, p: ask(p)))
    },
    "a padded label": {
        "samples.txt": "".join(f"Step    : {s}\n{rows(s)}" for s in STEPS),
    },
    "a logger's line above each": {
        "train.log": "".join(
            f"INFO:root:Step {s}: loss=0.5\n"
            f"INFO:root:Prompt: {ask(p)!r} -> Output: {reply(s, p)!r}\n"
            for s in STEPS
            for p in PROMPTS
        )
    },
}
UNASKED = {
    "parallel lists": {"history.json": {"steps": STEPS, "samples": list(map(reply, STEPS))}},
    "pairs": {"history.json": {"samples": [[s, reply(s)] for s in STEPS]}},
    "a few rows of the metrics": {
        "log.csv": [
            {"iter": s, "loss": 1 / s, "sample_text": reply(s) * (s in STEPS) if s < 900 else ""}
            for s in range(20, 1000, 20)
        ]
    },
    "cells without headings": {"samples.tsv": "".join(f"{s}\t{reply(s)}\n" for s in STEPS)},
    "a Markdown table": {
        "samples.md": "| Step | Loss | Sample |\n|---|---|---|\n"
        + "".join(f"| {s} | 1.5 | {reply(s)} |\n" for s in STEPS)
    },
}


@pytest.mark.parametrize("layout", ASKED)
def test_replies_to_fixed_prompts(run, layout):
    found = [(r.step, asked(r), said(r)) for r in rollouts(write_files(run, ASKED[layout]))]
    assert sorted(found) == [(s, ask(p), reply(s, p)) for s in STEPS for p in PROMPTS]


@pytest.mark.parametrize("layout", UNASKED)
def test_samples_without_prompts(run, layout):
    found = [(r.step, said(r)) for r in rollouts(write_files(run, UNASKED[layout]))]
    assert found == [(s, reply(s)) for s in STEPS]


def test_a_step_in_thousands(run):
    write_files(run, {f"step_{s // 100}k/samples.txt": rows(s) for s in STEPS})
    assert sorted({r.step for r in rollouts(run)}) == [2000, 4000, 6000, 8000]


def test_the_numbered_steps_of_a_solution_are_no_checkpoints(run):
    parts = [{f"step_{n}": reply(200 * n, p) for n in (1, 2, 3)} for p in PROMPTS]
    write_files(
        run,
        {"out.jsonl": [{"prompt": ask(p), "response": reply(0, p)} | parts[p] for p in PROMPTS]},
    )
    assert [(r.step, said(r)) for r in rollouts(run)] == [(None, reply(0, p)) for p in PROMPTS]


def test_a_reply_that_ends_in_a_line_of_json_is_read_whole(run):
    texts = {
        (s, p): (reply(s, p) + "\n\n") * 3 + '{"n": 4}' * (s == 400) for s in STEPS for p in (0, 1)
    }
    write_files(run, {f"samples/step{s}_prompt{p}.txt": text for (s, p), text in texts.items()})
    wanted = sorted((s, text.strip()) for (s, _), text in texts.items())
    assert sorted((r.step, said(r).strip()) for r in rollouts(run)) == wanted
    write_manifest(run, {"glob": "samples/*.txt", "format": "raw_text", "fields": {"content": "$"}})
    indexed = [r["messages"][0]["content"].strip() for r in export(run)]
    assert sorted(indexed) == sorted(text for _, text in wanted)
