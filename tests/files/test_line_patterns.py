"""Logs whose lines are read by patterns with slots: inferred, written out, and edited."""

import io
import itertools
import random

import pytest
from playwright.sync_api import expect

from detect.runs import asked, rollouts, said
from files.panel_steps import choose, save, saved
from rollout_dashboard.detect.detector import detect
from rollout_dashboard.renderer.dashboard_lib.files.text_log.reader import LogReader
from rollout_dashboard.renderer.dashboard_lib.files.text_log.split import split_of
from support import eventually, export, write, write_manifest

WORDS = ("we", "weigh", "count", "the", "ripe", "small", "pears", "plums", "figs", "then", "each")


def sentence(seed, end="."):
    return " ".join(random.Random(seed).choices(WORDS, k=14)).capitalize() + end


SAMPLES = [
    (step, sentence(step, "?"), sentence(f"{step} {k}"), [0.0, 0.25, 1.0][(step // 10 + k) % 3])
    for step in range(10, 70, 10)
    for k in range(4)
]
# What is printed once for each prompt, and then for each of its replies.
STYLES = {
    "bars": ("", "step={s} | prompt={q} | response={c} | reward={r}\n"),
    "semicolons": ("", "step={s}; reward={r}; prompt={q}; answer={c}\n"),
    "one letter each": ("", "[Step {s}] Q: {q} | A: {c} | R: {r:.2f}\n"),
    "reprs": ("[step {s}] loss=0.{s}\n  prompt: {q!r}\n", "  [{k}] r={r:+.2f} adv=-0.5 {c!r}\n"),
    "a bare reward first": ("Step {s}\nPrompt: {q}\n", "  {k}. ({r:.2f}) {c}\n"),
    "a bare reward last": ("Step {s} loss 0.{s}\nPrompt: {q}\n", "  - {c} => {r:.2f}\n"),
    "a tag on each line": ("[GRPO] step {s}\n[GRPO] prompt: {q}\n", "[GRPO]   {r:.2f} | {c}\n"),
    "a tree": ("Step {s}\n├── Q: {q}\n", "├── A{k}: {c} [reward: {r}]\n"),
    "lettered": ("Step {s}/60\nTask: {q}\n", "Candidate {letter} (score {r}):\n{c}\n"),
    "headings": ("## Step {s}\n**Prompt:** {q}\n", "### Rollout {k} — reward {r}\n\n{c}\n\n"),
    "indexed": ("step={s}\nprompt[0]={q!r}\n", "completion[{k}]={c!r}\nreward[{k}]={r}\n"),
    "a reward below": ("--- step {s} ---\nprompt: {q}\n", "sample {k}: {c}\n  -> reward {r}\n"),
    "a step on each line": ("[step {s}] question: {q}\n", "[step {s}]  r={r} completion={c}\n"),
}


def printed(head, each):
    lines = ["Loading the model\n"]
    for n, (s, q, c, r) in enumerate(SAMPLES):
        values = {"s": s, "q": q, "c": c, "r": r, "k": n % 4 + 1, "letter": "ABCD"[n % 4]}
        lines += head.format(**values) * (n % 4 == 0), each.format(**values)
    return "".join(lines)


@pytest.mark.parametrize("style", STYLES)
def test_a_reward_in_each_replys_line_is_found_in_any_style(run, style):
    write(run / "train.log", printed(*STYLES[style]))
    assert [(r.step, asked(r), said(r), r.score) for r in rollouts(run)] == SAMPLES


def test_the_reading_that_loses_is_an_alternative(run):
    def labels(text):
        write(run / "train.log", text)
        [source] = detect(run).manifest["rollout_sources"]
        return "patterns" in source["text_log"], [a["label"] for a in source["alternatives"]]

    has_patterns, others = labels(printed(*STYLES["lettered"]))
    assert has_patterns and others[0] == "Split the log by its labels"
    has_patterns, others = labels(printed("", "Question: {q}\nResponse: {c}\nReward: {r}\n"))
    assert not has_patterns and others[-1] == "Read the log by its lines' patterns"


def test_replies_at_each_checkpoint_under_their_prompt(run):
    pairs = [(sentence(p, "?"), s) for p in range(4) for s in (200, 400, 600, 800)]
    parts = (
        f"## Prompt: {q}\n\n" * (s == 200) + f"### Step {s}\n\n{sentence(q + str(s))}\n\n"
        for q, s in pairs
    )
    write(run / "progress.md", "".join(parts))
    found = [(asked(r), r.step, said(r)) for r in rollouts(run)]
    assert found == [(q, s, sentence(q + str(s))) for q, s in pairs]


@pytest.mark.parametrize(
    "line",
    [
        "eval: case={k} score={r} reasons={c}\n",
        "step {s} | loss {r} | note: saving the model to disk now\n",
        '  File "a.py", line {s}\n    response = client.create({k}, timeout={r})\n',
    ],
)
def test_a_jobs_own_lines_give_no_patterns(run, line):
    write(run / "job.log", printed("", line))
    assert "patterns" not in str(detect(run).manifest["rollout_sources"])


def records(text, *span, **entry):
    stream = io.BytesIO(text.encode())
    stream.seek(span[0] if span else 0)
    return list(LogReader(stream, split_of(entry), *span))


def values(text, *patterns, start="Q:"):
    return [record.value for record in records(text, start=[start], patterns=list(patterns))]


def test_a_pattern_that_comes_again_keeps_only_what_is_above_it():
    text = "Q: why\nA 1: so\nR ✓\nA 2: no\nA 3: and\nmore\nR -0.5\n"
    assert values(text, "Q: {q}", "A 1: {a...}", "R {r:number}") == [
        {"q": "why", "a": "so", "r": True},
        {"q": "why", "a": "no"},
        {"q": "why", "a": "and\nmore", "r": -0.5},
    ]


def test_a_text_may_hold_the_wording_that_follows_it_and_span_lines():
    text = "Q: 'it\\'s -> 2' -> x => 1 apple\nand so => 0.5\n"
    assert values(text, "Q: {q:quoted} -> {a} => {r:number}") == [
        {"q": "it's -> 2", "a": "x => 1 apple\nand so", "r": 0.5}
    ]


def test_a_line_that_is_cut_short_is_kept_unless_it_may_be_part_of_a_text():
    text = "Q: why\n- one => 1\n- two was cu\n"
    assert values(text, "Q: {q}", "- {a} => {r:number}")[1] == {"q": "why", "a": "two was cu"}
    text = "Q: why\n- a list\n- one => 1\n"
    assert values(text, "Q: {q...}", "- {a} => {r:number}") == [
        {"q": "why\n- a list", "a": "one", "r": 1}
    ]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"patterns": ["no slot"]}, "must be one line with slots"),
        ({"patterns": ["{a} {b}"]}, "wording before each text"),
        ({"patterns": ["A: {a...} R: {r}"]}, "nothing after"),
        ({"patterns": ["A: {a}"], "labels": ["A:"]}, "cannot be used with `labels`"),
    ],
)
def test_a_wrong_pattern_is_explained(entry, message):
    with pytest.raises(ValueError, match=message):
        split_of(entry)


SPLIT = {
    "start": ["Step 10"],
    "patterns": ["Step {step:number}", "Prompt: {prompt}", "1. ({reward:number}) {reply}"],
}
FIELDS = {"content_prompt": "prompt", "content_completion": "reply", "score": "reward"}
SOURCE = {"name": "log", "file": "job.log", "format": "prompt_completion", "text_log": SPLIT}
SOURCE |= {"fields": FIELDS, "where": {"reply": {"not": None}}}
LOG = printed(*STYLES["a bare reward first"])


def test_any_division_into_ranges_reads_the_same():
    whole = [(r.position, r.value) for r in records(LOG, **SPLIT)]
    assert len(whole) == len(SAMPLES)
    for cut in itertools.accumulate(map(len, LOG.splitlines(keepends=True))):
        parts = records(LOG, 0, cut, **SPLIT) + records(LOG, cut, **SPLIT)
        assert [(r.position, r.value) for r in parts] == whole


def test_a_live_log_is_searched_and_keeps_its_keys(run, serve):
    cut = LOG.index(SAMPLES[9][2]) + 20
    path = write(run / "job.log", LOG[:cut])
    write_manifest(run, SOURCE)
    server = serve(run)
    before = {row["key"] for row in server.get("rollouts", limit=99)["rollouts"]}
    assert len(before) == 10
    with open(path, "a", newline="") as out:
        out.write(LOG[cut:])
    eventually(lambda: server.get("stats")["scored"] == len(SAMPLES))
    assert before < {row["key"] for row in server.get("rollouts", limit=99)["rollouts"]}
    (hit,) = server.get("rollouts", q=f'"{SAMPLES[9][2]}"')["rollouts"]
    assert hit["score"] == SAMPLES[9][3]


@pytest.fixture
def panel(run, page, serve):
    write(run / "job.log", LOG)
    patterns = [*SPLIT["patterns"][:2], "{reward:number}. {reply}"]
    write_manifest(run, SOURCE | {"text_log": SPLIT | {"patterns": patterns}})
    page.goto(f"{serve(run).url}#view=files&source=log")
    page.get_by_role("button", name="Log lines").click()


def test_a_pattern_is_edited_in_the_panel(run, page, panel):
    box = page.get_by_label("Pattern 3").element_handle()
    box.fill(SPLIT["patterns"][2])
    box.press("Enter")
    page.wait_for_function("box => !box.isConnected", arg=box)
    save(page)
    assert [r["score"] for r in export(run)] == [sample[3] for sample in SAMPLES]


def test_marking_a_label_replaces_the_patterns(run, page, panel):
    choose(page, "Line 3", "Labels a text")
    expect(page.get_by_label("Pattern 1")).to_have_count(0)
    expect(page.get_by_role("button", name="Show Prompt:")).to_be_visible()
    assert "patterns" in saved(run)[0]["text_log"]  # until it is saved
