"""Logs whose samples no telling label marks, and logs that only seem to hold samples."""

import html
from collections import Counter

import pytest

from detect.home_made_runs import EVAL, LOSS, TRAIN, holds, printed
from detect.runs import asked, read, rollouts, said, write_files
from rollout_dashboard.detect.detector import detect
from support import export

SETTINGS = "Loading meta from data/plays/meta.pkl\nnumber of parameters: 10.65M\n"
LABELLED = "Question: {q}\nResponse: {a}\nReward: {r}\n\n"
SCORED, ASKED = holds(EVAL, score=True), holds(EVAL)
BARE, BARE_LINES = holds(EVAL, prompt=False), holds(EVAL, "line", prompt=False)
STEPPED = holds(EVAL, prompt=False, step=True)
STEPPED_LINES = holds(EVAL, "line", prompt=False, step=True)
NAMES = [first + second for first in ("red", "tall", "old", "wet") for second in "abcdef"]
COLLAPSED = [s._replace(a=s.a * (s.n < 6)) for s in EVAL]
EVERY_STEP = [s._replace(step=50 * s.n + 50) for s in EVAL]


def each_line(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def titled(layout):
    return "".join(layout.format(name=NAMES[s.n], **s._asdict()) for s in EVAL)


def panel(title, text):
    lines = "".join(f"│ {line:100} │\n" for line in text.split("\n"))
    return f"╭{'─' * 40} {title} {'─' * 40}╮\n{lines}╰{'─' * 100}╯\n"


def two_rewards(s):
    sample = "------- 01-02-{0} {1} reward: {2} -------\nContent: {3}\n"
    first = sample.format(s.n, "Accuracy", s.r, s.a) + f"Solution: {s.gold}\n"
    return first + sample.format(s.n, "Length", -0.5, s.a) * (s.n % 3 > 0)


def level(s):
    return ("easy", "easy", "easy", "medium", "medium", "hard")[s.n % 6]


PAGE = "<!DOCTYPE html><style>p {{}}</style><h1>Rollouts</h1>" + "".join(
    f"<h2>Step {s.step}</h2>" * (s.n % 8 == 0)
    + f'<div class="card"><h4>Problem</h4><div class="text">{s.q}</div>'
    + f"<h4>Response</h4><pre>{html.escape(s.a + ' <3')}</pre><p>Reward: {s.r}</p></div>"
    for s in TRAIN
)
# The files, and the prompt, the text, the score and the step of each rollout.
RUNS = {
    "a header on the text's line": (
        {"samples.txt": "# three a step\n" + printed("[step {step:4}]  T=0.{n}  | {line}\n")},
        STEPPED_LINES,
    ),
    "a score on the text's line": (
        {"train.log": printed("r={r:+.2f} | {line}\n", between=LOSS)},
        holds(EVAL, "line", prompt=False, score=True, step=True),
    ),
    "numbered": ({"generated.txt": printed("{n}. {line}\n\n")}, BARE_LINES),
    "titles that vary": ({"responses.txt": titled("===== {name} =====\n{a}\n\n")}, BARE),
    "a question as a title": ({"outputs.txt": printed(">>> {q}\n{a}\n\n")}, ASKED),
    "a question above a label": ({"answers.txt": printed("{n}. {q}\nAnswer: {a}\n\n")}, ASKED),
    "a caption": (
        {
            "train.log": printed(
                LOSS + "Now sampling a story at step {step}...\n{a}\n\n", EVERY_STEP
            )
        },
        holds(EVERY_STEP, prompt=False, step=True),
    ),
    "texts between metrics": (
        {"a.log": printed("iter {step}: loss 0.{n}\n" * 3 + "{a}\n", EVERY_STEP)},
        holds(EVERY_STEP, prompt=False, step=True),
    ),
    "a list under each step": (
        {"samples.txt": printed("- {line}\n", between="\nSamples at step {step}:\n")},
        STEPPED_LINES,
    ),
    "a closing word": ({"predictions.txt": printed("{a}\n[SEP]\n")}, BARE),
    "an end token's line": ({"generated.txt": printed("{a}\n<|endoftext|>\n")}, BARE),
    "end tokens within lines": ({"samples.txt": printed("{a}<|endoftext|>")}, BARE),
    "a preamble and a summary": (
        {"out.txt": SETTINGS + printed("{a}\n---------------\n") + "Done!\nTotal time: 3.5s\n"},
        BARE,
    ),
    "a rule under the prompt": (
        {f"samples/{s.n}.txt": printed("Prompt: {q}\n----------\n{a}\n", [s]) for s in EVAL},
        ASKED,
    ),
    "files named for their tasks": ({f"tuned/{NAMES[s.n]}.txt": s.a for s in EVAL}, BARE),
    "a launcher's prefix": ({"slurm-1.out": each_line("0: ", printed(LABELLED))}, SCORED),
    "a container's prefix": ({"a.log": each_line("trainer-1  | ", printed(LABELLED))}, SCORED),
    "absl": (
        {
            "a.log": printed("§Prompt: {q}\n§Output: {a}\n").replace(
                "§", "I0301 10:00:00.1 14 a.py:8] "
            )
        },
        ASKED,
    ),
    "a tag before each label": (
        {"a.log": printed("[GRPO] prompt: {q}\n[GRPO] output: {a}\n")},
        ASKED,
    ),
    "a logger's name first": (
        {"a.log": printed("§Prompt: {q}\n§Output: {a}\n").replace("§", "trainer:98 [INFO] ")},
        ASKED,
    ),
    "an id and a text": ({"hyp.txt": titled("{name}\t{line}\n")}, BARE_LINES),
    "carriage returns": ({"a.log": printed(LABELLED).replace("\n", "\r")}, SCORED),
    "panels": (
        {"a.log": "".join(panel("Prompt", s.q) + panel("Response", s.a) for s in EVAL)},
        ASKED,
    ),
    "fairseq": (
        {
            "gen.txt": printed(
                "S-{n}\t{q}\nT-{n}\t{other}\nH-{n}\t-0.{n}\tx@@ y\nD-{n}\t-0.{n}\t{line}\n"
            )
        },
        holds(EVAL, "line"),
    ),
    "signs": ({"a.txt": printed("> {q}\n= {other}\n< {line}\n\n")}, holds(EVAL, "line")),
    "a qualifier that varies": (
        {"a.txt": "".join(f"{level(s)} pred: {s.line}\n{level(s)} gold: {s.gold}\n" for s in EVAL)},
        BARE_LINES,
    ),
    "printed once for each reward": (
        {"debug.txt": "".join(map(two_rewards, EVAL))},
        holds(EVAL, prompt=False, score=True),
    ),
    "a tick in the header": (
        {
            "a.log": "".join(
                f"[{s.n}/24] {'✓' if s.r else '✗'}\nQ: {s.q}\nOutput: {s.a}\n" for s in EVAL
            )
        },
        SCORED,
    ),
    "a model that stops answering": (
        {"a.log": printed(LABELLED, COLLAPSED)},
        holds(COLLAPSED, score=True),
    ),
    "a padded step": (
        {"a.log": printed(LABELLED, between="Epoch   1, Step: {step:8}, Batch Loss: 0.{n}\n")},
        holds(EVAL, score=True, step=True),
    ),
    "a page": (
        {"rollouts.html": PAGE},
        [(s.q, s.a + " <3", s.r, s.step) for s in TRAIN],
    ),
    "a page's table": (
        {
            "samples.html": "<table><tr><th>prompt</th><th>completion</th><th>reward</th></tr>"
            + printed("<tr><td>{q}</td><td>{a}</td><td>{r}</td></tr>")
        },
        SCORED,
    ),
}
NO_SAMPLES = {
    "status lines": printed(
        "  Step {n}: generating 2 for it...\n  Generated 2 candidates in {gold}.5s, rendering\n"
        "  Rewards: [{r}, 1.0]\n"
    ),
    "a trainer's dicts": "".join(
        f"{{'loss': 0.{n}, 'lr': 0.1, 'rewards/{name} of the batch': 0.{n}, 'epoch': 0.1}}\n"
        f"  reward=0.{n} kl=0.1\n"
        for n, name in enumerate(NAMES)
    ),
    "tables of metrics": printed(
        "   Step {n}\n┏━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━┓\n│ mean reward of the batch │ 0.{n} │\n"
    ),
    "settings": "Arguments(\n" + "".join(f"{name}=1,\n" for name in NAMES) + "tools_prompt=None,\n"
    "log_completions=False,\nwhiten_rewards=False,\n)\n",
}


def sources_in(run, files):
    return detect(write_files(run, files)).manifest["rollout_sources"]


def doubts_about(run, files):
    return " ".join(d for source in sources_in(run, files) for d in source.get("doubts", []))


@pytest.mark.parametrize("name", RUNS)
def test_rollouts_are_read_exactly(run, name):
    files, expected = RUNS[name]
    found = rollouts(write_files(run, files))
    facts = Counter(
        (asked(r) and asked(r).strip(), said(r).strip(), r.score, r.step) for r in found
    )
    assert facts == Counter(expected)


@pytest.mark.parametrize(
    "name",
    ["a page", "end tokens within lines", "a list under each step", "a preamble and a summary"],
)
def test_the_index_gives_the_same_texts(run, name):
    files, expected = RUNS[name]
    found = [rollout["messages"][-1]["content"] for rollout in export(write_files(run, files))]
    assert found == [text for _, text, _, _ in expected]


def test_a_pages_rollout_is_searched_and_shown_in_its_place(run, serve):
    server = serve(write_files(run, {"rollouts.html": PAGE}))
    hits = server.get("rollouts", q=f'"{TRAIN[23].q}"')["rollouts"]
    assert len(hits) == 4
    assert TRAIN[23].q in server.get(f"raw/{hits[0]['key']}")["log"]["after"][:200]


@pytest.mark.parametrize("name", NO_SAMPLES)
def test_a_scripts_own_lines_are_no_samples(run, name):
    assert sources_in(run, {"train.log": NO_SAMPLES[name]}) == []


@pytest.mark.parametrize("file", ["data/train.txt", "notes.txt", "DIARY.md"])
def test_a_document_with_titles_is_not_read(run, file):
    assert sources_in(run, {file: titled("## {n} {name}\n{a}\n\n")}) == []


def test_a_weak_split_is_only_offered_beside_records(run):
    records = [{"prompt": s.q, "completion": s.other} for s in TRAIN]
    files = {"rollouts.jsonl": records, "story.txt": printed("{a}\n[SEP]\n")}
    manifest = detect(write_files(run, files)).manifest
    assert [source["file"] for source in manifest["rollout_sources"]] == ["rollouts.jsonl"]
    (unread,) = manifest["ignored"]
    offer = unread["alternatives"][0]
    (found,) = read(run, {"rollout_sources": [offer]}).values()
    assert list(map(said, found)) == [s.a for s in EVAL]


def test_a_list_can_be_read_as_one_text_instead(run):
    (source,) = sources_in(run, RUNS["a list under each step"][0])
    assert "each line" in source["doubts"][0]
    assert any("each" not in other["text_log"] for other in source["alternatives"])


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (
            "".join(f"Step {s.n % 8}\nPrompt: {s.q}\nResponse: {s.a}\n\n" for s in EVAL),
            "rise and then fall",
        ),
        (printed("Prompt: {q} reward {r}\nResponse: {a}\n\n"), "may hold a score"),
        (printed("{other} (reward {r})\nPrompt: {q}\nResponse: {a}\n"), "may hold a score"),
        (printed("Prompt: {q}\nResponse: {a} (reward {r})\n"), "may hold a score"),
        (
            printed("Prompt: {q}\nResponse: {a}\n" + "/opt/bin/run " * 9 + "\n"),
            "may be the script's",
        ),
        (
            "Notes\n\n\nand more\nof them\nhere\n" + printed("#### Next generation:\n{a}\n"),
            "model may have",
        ),
    ],
)
def test_what_does_not_add_up_is_a_doubt(run, text, doubt):
    assert doubt in doubts_about(run, {"a.log": text})


@pytest.mark.parametrize("name", ["a launcher's prefix", "panels", "a page", "a padded step"])
def test_labels_for_both_roles_need_no_warning(run, name):
    assert doubts_about(run, RUNS[name][0]) == ""


def test_a_table_whose_first_row_is_prose_has_no_headings(run):
    rows = "".join(f'"{s.q}",{NAMES[s.n]},"{s.line}"\n' for s in EVAL)
    (source,) = sources_in(run, {"generations.csv": rows})
    assert source["n_rollouts"] == len(EVAL)
