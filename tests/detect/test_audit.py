"""The audit of a finished manifest: what it finds in real files, and when that makes a warning."""

import json
import math
import os
from itertools import product

import pytest

from detect.home_made_runs import RUNS
from detect.runs import ask, write_files
from rollout_dashboard.detect.audit import audit
from rollout_dashboard.detect.audit.account import BYTES_READ, account_of
from rollout_dashboard.detect.audit.findings import CHECKS, findings_of
from rollout_dashboard.detect.clauses import clauses_in
from rollout_dashboard.detect.detector import detect, detect_unaudited
from rollout_dashboard.detect.fitted import INTERCEPT, RISK, weights_in
from rollout_dashboard.renderer.dashboard_lib.manifest import DOUBTFUL
from support import dash, jsonl

NUMBERS = range(12)
FRUITS = ("pears", "plums", "limes", "figs", "dates", "melons", "apples", "quinces")
PAIRS = list(product(FRUITS, repeat=2))
LOST, LOST_UNREAD = (
    f"prose in {file} is in no rollout" for file in ("a source's file", "an unread file")
)


def reply(n):
    first, second = PAIRS[n]
    return (
        f"To find the total we weigh all the {first} and {second}.\n\n"
        f"**Step 1:** Then we count what is left of the {second} or {first}. The answer is {n}."
    )


def aside(n):
    first, second = PAIRS[n]
    return f"Nobody ever asked about selling {first} near {second}. " * 2 + (
        f"Some would rather have traded {second} for {first}."
    )


def rows(start=0, **more):
    return [
        {"prompt": ask(n), "response": reply(start + n), "reward": n % 2}
        | {name: make(n) for name, make in more.items()}
        for n in NUMBERS
    ]


def source(file, text="response", **keys):
    fields = {"content_prompt": "prompt", "content_completion": text}
    entry = {"name": file, "file": file, "format": "prompt_completion", "fields": fields}
    return entry | {"confidence": 0.99} | keys


def manifest_of(*sources, unread=()):
    return {"rollout_sources": list(sources), "ignored": [{"path": path} for path in unread]}


def found(run, manifest, budget=BYTES_READ):
    """The sentences of each kind of finding, but for the one that is a matter of degree."""
    findings = findings_of(account_of(run, manifest, budget))
    return {f.kind: f.sentences for f in findings if "typical" not in f.kind}


def warnings(manifest):
    return [doubt for entry in manifest["rollout_sources"] for doubt in entry.get("doubts", [])]


LOG = "".join(f"prompt: {ask(n)}\nresponse: {reply(n)}\n" for n in NUMBERS)
SPLIT = {"start": ["prompt:"], "labels": ["prompt:", "response:"]}
# Kind -> the files, the manifest, and a part of what is said about the last source.
FINDINGS = {
    "a role is guessed": (
        {"a.jsonl": rows()},
        manifest_of(source("a.jsonl", notes="Guessed that 'p' is the prompt. Rows are grouped.")),
        "Guessed that 'p' is the prompt.",
    ),
    "another reading is close": (
        {"a.jsonl": rows()},
        manifest_of(source("a.jsonl", confidence=0.8, alternatives=[{"label": "The step is 'n'"}])),
        "not far behind: the step is 'n'.",
    ),
    "it is a text log": ({"a.log": LOG}, manifest_of(source("a.log", text_log=SPLIT)), "printed"),
    "a record gives several rollouts": (
        {"a.jsonl": [{"prompt": ask(n), "response": [reply(n), reply(n + 20)]} for n in NUMBERS]},
        manifest_of(source("a.jsonl", "response[]")),
        "each item of 'response'",
    ),
    "records cannot be read": (
        {"a.jsonl": [*rows(), {"prompt": ask(1)}]},
        manifest_of(source("a.jsonl")),
        "Some records of a.jsonl",
    ),
    "sources are laid out differently": (
        {"a.jsonl": rows(), "b.jsonl": [{"prompt": ask(1), "reply": reply(30)}]},
        manifest_of(source("a.jsonl"), source("b.jsonl", "reply")),
        "laid out unlike a.jsonl",
    ),
    "replies are in two files": (
        {"a.jsonl": rows() + rows(20), "b.csv": rows()},
        manifest_of(source("a.jsonl"), source("b.csv")),
        "Most replies in b.csv are also in a.jsonl",
    ),
    LOST: (
        {"a.jsonl": rows(note=aside)},
        manifest_of(source("a.jsonl")),
        "such as 'Nobody ever asked about selling pears",
    ),
    LOST_UNREAD: (
        {"a.jsonl": rows(), "more.txt": "\n".join(map(aside, NUMBERS))},
        manifest_of(source("a.jsonl"), unread=["*.txt"]),
        "more.txt is not read",
    ),
}


@pytest.mark.parametrize("kind", FINDINGS)
def test_each_finding_holds_alone_and_names_its_source(run, kind):
    files, manifest, said = FINDINGS[kind]
    findings = found(write_files(run, files), manifest)
    name = manifest["rollout_sources"][-1]["name"]
    assert {each: list(sentences) for each, sentences in findings.items()} == {kind: [name]}
    assert said in findings[kind][name]


def test_every_finding_has_a_weight_that_adds_to_the_risk():
    assert weights_in(RISK).keys() == {*CHECKS, INTERCEPT}
    assert all(weights_in(RISK)[kind] > 0 for kind in CHECKS)


def test_a_prompt_taken_for_the_reply_is_less_typical_than_the_reply(run):
    write_files(run, {"a.jsonl": rows()})

    def amount(text):
        findings = findings_of(account_of(run, manifest_of(source("a.jsonl", text)), BYTES_READ))
        return sum(finding.amount for finding in findings if "typical" in finding.kind)

    assert amount("response") < 0.3
    assert amount("prompt") == 1


def test_a_reading_that_explains_the_run_has_no_warning(run):
    manifest = detect(write_files(run, {"rollouts.jsonl": rows()})).manifest
    assert warnings(manifest) == []
    best = 1 / (1 + math.exp(weights_in(RISK)[INTERCEPT]))
    assert 0.85 < manifest["rollout_sources"][0]["confidence"] <= best


def test_a_reading_with_no_rival_warns_if_it_leaves_the_prose_unexplained(run):
    episodes = [
        {"question": ask(n), "prediction": FRUITS[n % 8], "prompt": f"{ask(n)} {aside(n)}"}
        | {"stage_log": reply(n) * 3, "correct": n % 2 == 0}
        for n in NUMBERS
    ]
    write_files(run, {"a.jsonl": episodes})
    manifest = manifest_of(source("a.jsonl", "prediction"))
    audit(run, manifest)
    assert manifest["rollout_sources"][0]["confidence"] < DOUBTFUL
    assert warnings(manifest)[0].startswith("Much prose in a.jsonl is in no message, such as")


def test_the_hand_off_and_stats_give_the_audits_warning(run):
    write_files(run, {"train.log": LOG, "diary.txt": " ".join(map(aside, range(60)))})
    assert warnings(detect_unaudited(run, 3).manifest) == []
    [first, *_] = warnings(detect(run).manifest)
    assert first in dash("detect", run).stdout.partition("Unsure: ")[2]
    stats = dash("stats", run)
    assert first in stats.stdout + stats.stderr


def test_a_source_that_no_finding_concerns_stays_above_the_bar(run):
    write_files(
        run,
        {
            "a.jsonl": rows(),
            "b.jsonl": [*rows(20, note=aside, more=lambda n: aside(n + 30)), {"prompt": ask(1)}],
        },
    )
    manifest = manifest_of(source("a.jsonl"), source("b.jsonl"))
    audit(run, manifest)
    sure, unsure = manifest["rollout_sources"]
    assert (sure["confidence"], sure.get("doubts")) == (DOUBTFUL, None)
    assert unsure["confidence"] < DOUBTFUL and len(unsure["doubts"]) == 2


def test_a_known_layout_is_not_audited(run):
    entry = {key: value for key, value in source("a.jsonl").items() if key != "confidence"}
    manifest = manifest_of(dict(entry))
    audit(write_files(run, {"a.jsonl": rows(note=aside)}), manifest)
    assert manifest["rollout_sources"] == [entry]


@pytest.mark.parametrize("name", ["copy.json", "copy.csv", "copy.txt"])
def test_an_unread_copy_has_no_lost_prose(run, name):
    write_files(run, {"a.jsonl": rows(), name: LOG if name.endswith("txt") else rows()})
    assert found(run, manifest_of(source("a.jsonl"), unread=[name])) == {}


def test_an_unread_file_is_never_quoted(run):
    files, manifest, _ = FINDINGS[LOST_UNREAD]
    assert "pears" not in str(found(write_files(run, files), manifest))


def test_of_a_large_run_only_the_part_that_was_read_is_judged(run):
    many = [row for start in (0, 12, 24, 36) for row in rows(start)]
    write_files(run, {"a.jsonl": many, "copy.json": many})
    manifest, budget = manifest_of(source("a.jsonl"), unread=["copy.json"]), len(jsonl(many)) - 1
    assert 0 < len(account_of(run, manifest, budget).sources[0].rollouts) < 12
    assert found(run, manifest, budget) == {}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_an_unread_pipe_is_not_opened(run):
    os.mkfifo(write_files(run, {"a.jsonl": rows()}) / "console.log")
    assert found(run, manifest_of(source("a.jsonl"), unread=["console.log"])) == {}


@pytest.mark.parametrize(
    "text",
    [f"First line.\n{reply(3)}", "先把箱子里的梨全部数一遍再称重。\n然后把剩下的梨的数量写在纸上"],
)
def test_a_text_has_the_same_clauses_however_it_is_stored(text):
    assert len(clauses_in(text)) == 2
    for stored in json.dumps({"reply": text}), repr([text]), f"Model reply {text}":
        assert clauses_in(stored).keys() == clauses_in(text).keys()


def test_few_home_made_runs_gain_a_warning(tmp_path):
    roots = [write_files(tmp_path / str(n), files) for n, (files, _) in enumerate(RUNS.values())]
    sure = [root for root in roots if not warnings(detect_unaudited(root, 3).manifest)]
    warned = [root for root in sure if warnings(detect(root).manifest)]
    assert 0 < len(warned) < len(sure) / 4
