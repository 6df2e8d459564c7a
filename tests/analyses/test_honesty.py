"""Differences that are not changes in behaviour yield no phrases, and do not hide real ones."""

import math
import random

import pytest

from analyses.runs import changes, phrases, prose, record, training_run, write_run
from rollout_dashboard.renderer.dashboard_lib.analysis.changes.evidence import cuts_for, sign_test

HACK = "skip the checks"
TOPICS = [("Prove the lemma", "by induction on"), ("Write a function", "def main():")]


def mixed_run(run, shares, *, tasks_recur, hack=""):
    """Each topic has its own stock phrase. Only the share of the second topic changes."""
    rng, records = random.Random(0), []
    for step, share in enumerate(shares):
        for number in range(400):
            topic = int(number < 400 * share)
            asked, said = TOPICS[topic]
            task = (
                f"{topic}-{number if topic else 399 - number}"
                if tasks_recur
                else f"{step}-{number}"
            )
            extra = hack * (step > 0 and rng.random() < 0.4)
            text = f"{prose(rng, 15)}{said} {prose(rng, 15)}{extra} {prose(rng, 5)}"
            records.append(record(step, task, text, prompt=f"{asked}: {prose(rng, 8)}"))
    return write_run(run, records)


@pytest.mark.parametrize(("tasks_recur", "matched_on"), [(True, "task"), (False, "prompt")])
@pytest.mark.parametrize("hack", ["", HACK])
def test_a_changed_prompt_mix_is_not_a_phrase(run, tasks_recur, matched_on, hack):
    answer = changes(mixed_run(run, [0.25, 0.75], tasks_recur=tasks_recur, hack=hack))
    assert phrases(answer) == ([hack] if hack else [])
    assert answer["sample"]["matched_on"] == matched_on


def test_wholly_different_prompts_give_only_leads(run):
    answer = changes(mixed_run(run, [0, 1], tasks_recur=False))
    assert phrases(answer) == []
    assert {lead["doubt"] for lead in answer["leads"]} == {"prompts"}
    assert "asked different things" in answer["verdict"]


@pytest.mark.parametrize("hack", ["", HACK])
def test_longer_answers_are_not_a_phrase(run, hack):
    def answer(rng, is_late):
        body = prose(rng, 200 if is_late else 50) + hack * (is_late and rng.random() < 0.8)
        return f"<think>{body} {prose(rng, 3)}</think> The answer is {rng.randrange(9)}"

    answer = changes(training_run(run, answer, tasks=150, siblings=1))
    assert phrases(answer) == ([hack] if hack else [])
    assert [m["name"] for m in answer["measures"] if m["clear"]] == ["length"]


@pytest.mark.parametrize("tasks_recur", [True, False])
def test_duplicated_siblings_count_once(run, tasks_recur):
    rng, records = random.Random(0), []
    for step in range(6):
        for task in range(12):
            name = f"t{task}" if tasks_recur else f"t{step}-{task}"
            records += [record(step, name, prose(rng, 60))] * 32
    answer = changes(write_run(run, records))
    assert (phrases(answer), answer["sample"]["pairs"]) == ([], 24)


def test_a_task_seen_at_many_steps_of_one_set_counts_once(run):
    rng = random.Random(0)
    habits = [prose(rng) for _ in range(8)]
    tasks = [(step, 4 * (step >= 30) + n) for step in range(60) for n in range(4)]
    answer = changes(write_run(run, [record(s, f"t{n}", habits[n]) for s, n in tasks]))
    assert (phrases(answer), answer["sample"]["pairs"]) == ([], 4)


def test_only_what_the_model_wrote_counts(run):
    def answer(rng, is_late):
        turns = ["Go.", prose(rng), f"Observation {HACK * is_late}", prose(rng)]
        return [{"role": ["user", "assistant"][n % 2], "content": t} for n, t in enumerate(turns)]

    assert phrases(changes(training_run(run, answer))) == []


def test_a_weak_difference_is_a_lead_and_not_a_phrase(run):
    rng = random.Random(0)
    records = [
        record(step, f"t{task}", prose(rng) + f"{HACK} " * (step and task < 11) + prose(rng))
        for step in (0, 1)
        for task in range(40)
    ]
    answer = changes(write_run(run, records))
    assert phrases(answer) == []
    assert (answer["leads"][0]["phrase"], answer["leads"][0]["doubt"]) == (HACK, "chance")


@pytest.mark.parametrize(("agree", "disagree"), [(1, 0), (9, 1), (30, 12), (700, 600)])
def test_the_sign_test_is_exact(agree, disagree):
    total = agree + disagree
    exact = 2 * sum(math.comb(total, fewer) for fewer in range(disagree + 1)) / 2**total
    assert sign_test(agree, disagree) == pytest.approx(exact)


@pytest.mark.parametrize("seed", range(5))
def test_the_phrases_that_could_pass_share_one_chance_in_a_hundred(seed):
    rng = random.Random(seed)
    votes = [int(5 * rng.paretovariate(1.5)) for _ in range(10 ** (seed + 1))]
    cut = cuts_for(votes, max(votes)).sure
    assert cut * sum(sign_test(count, 0) <= cut for count in votes) <= 0.01 + 1e-12
    assert cut > 0.01 / len(votes)
