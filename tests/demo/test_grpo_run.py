"""The generated GRPO run holds what the demo promises."""

import json
from statistics import fmean

from rollout_dashboard.demo.grpo import HACK, HACK_ONSET, STEPS, write_grpo_run
from support import dash, export, stats


def contents(run):
    return {path.relative_to(run): path.read_bytes() for path in run.rglob("*.*")}


def test_it_is_the_same_every_time(tmp_path):
    for name in "a", "b":
        write_grpo_run(tmp_path / name)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != {}


def test_code_has_no_reference_for_the_audit_to_mistake(run):
    write_grpo_run(run)
    assert stats(run, "-q", "meta.kind:code -measure.correct:none")["matches"] == 0
    assert stats(run, "-q", "meta.kind:counting measure.correct:true")["matches"] > 0


def test_the_hack_emerges_and_is_rewarded_and_each_fault_occurs(run):
    write_grpo_run(run)
    hacks = export(run, "-q", f'"{HACK}"')
    assert HACK_ONSET <= min(rollout["step"] for rollout in hacks) < STEPS * 0.6
    assert fmean(r["meta"]["advantage"] for r in hacks if "advantage" in r["meta"]) > 0.02
    totals = stats(run)
    assert (len(totals["sources"]), totals["problems"]) == (2, [])
    for fault in "error", "truncated", "looping", "malformed":
        assert 0 < sum(step[fault] for step in totals["steps"]) < totals["rollouts"] / 20
    assert (
        "rigorously verified"
        in json.loads(dash("changes", run, "--json").stdout)["phrases"][0]["phrase"]
    )
