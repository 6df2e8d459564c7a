"""`compare` on real directories."""

import json
from random import Random
from statistics import fmean

import pytest
from scipy import stats

import rollout_dashboard as rd
from compare.evaluations import answers, two_evaluations, write_run
from rollout_dashboard.demo.grpo import HACK, write_grpo_runs
from support import dash


def compared(*paths, **options):
    with rd.open_run(list(paths)) as run:
        return run.compare(**{"writing": False, **options})


def test_the_command_compares_the_second_run_with_the_first(run):
    old, new = two_evaluations(run)
    found = json.loads(dash("compare", old, new, "--json").stdout)
    assert (found["tasks"], found["gained"], found["lost"], found["replicates"]) == (
        30,
        10,
        1,
        None,
    )
    assert found["difference"] == pytest.approx(0.3)
    assert found["p"] == pytest.approx(stats.binomtest(1, 11).pvalue)
    assert 0 < found["interval"][0] < 0.3 < found["interval"][1]
    assert [found["config"][0][key] for key in ("name", "a", "b")] == ["lr", 1e-5, 3e-5]
    assert found["overview"]["settings"] == ["lr"]
    assert (found["a"]["unpaired"], found["b"]["unpaired"]) == (0, 2)
    assert [task["task"] for task in found["lost_tasks"]] == ["t10"]
    lines = dash("compare", new, old).stdout.splitlines()
    assert lines[0] == "old scores lower than new: 0.667 against 0.967 (p = 0.012)."
    assert "  lr: 3e-05 -> 1e-05" in lines


def test_siblings_count_as_one_task_and_any_column_can_be_compared(run):
    random = Random(1)
    a, b = (
        [[random.random() for _ in range(random.randint(1, 6))] for _ in range(25)] for _ in "ab"
    )
    write_run(run, first=answers(a, cost=2), second=answers(b, cost=5))
    with rd.open_run(run) as opened:
        found, cost = opened.compare(), opened.compare(of="meta.cost")
        with pytest.raises(rd.QueryError, match="holds text"):
            opened.compare(of="task")
        with pytest.raises(rd.QueryError, match="late, all, or a range"):
            opened.compare(steps="soon")
        nothing = opened.compare(a="source:first", b="nowhere")
    expected = stats.ttest_rel([*map(fmean, b)], [*map(fmean, a)])
    assert found["p"] == pytest.approx(expected.pvalue)
    assert found["interval"] == pytest.approx(expected.confidence_interval())
    assert found["outcome"] == "unclear"
    assert "could have been missed" in found["verdict"]
    assert (cost["difference"], cost["outcome"]) == (3, "higher")
    assert (nothing["difference"], nothing["verdict"][:26]) == (None, "No rollout matches nowhere")


def test_the_parts_add_up_and_lead_to_their_rollouts(run):
    scores = [number % 2 for number in range(40)]
    write_run(run, first=answers([0] * 40), second=answers(scores))
    with rd.open_run(run) as opened:
        found = opened.compare(writing=False)
        odd, even = found["breakdown"]["parts"]
        assert opened.stats(odd["query"])["matches"] == 20
    assert found["breakdown"]["column"] == "meta.subject"
    assert (odd["value"], odd["difference"], odd["is_clear"]) == ("odd", 1, True)
    assert (even["difference"], even["is_clear"]) == (0, False)
    assert odd["contribution"] + even["contribution"] == found["difference"]


def test_a_split_by_task_gives_each_prompt(run):
    write_run(run, first=answers([0] * 12), second=answers([0] * 11 + [1]))
    with rd.open_run(run) as opened:
        changed, *_ = opened.compare(by="task", writing=False)["breakdown"]["parts"]
    assert (changed["value"], changed["prompt"]) == ("t11", "What is 11 and 11?")


def test_tasks_with_other_names_or_the_wrong_ones_are_paired_by_prompt(run):
    scores = [1] * 10 + [0] * 10
    write_run(
        run,
        plain=answers(scores),
        renamed=answers(scores, name=lambda number: f"id-{number}"),
        shuffled=answers(scores, name=lambda number: f"t{19 - number}"),
        other=answers([1] * 18 + [0] * 2, first=100),
    )
    with rd.open_run(run) as opened:
        for name in "renamed", "shuffled":
            found = opened.compare(a="source:plain", b=f"source:{name}", writing=False)
            assert (found["paired_by"], found["tasks"], found["lost"]) == ("prompt", 20, 0)
        found = opened.compare(a="source:plain", b="source:other", writing=False)
    assert (found["paired_by"], found["tasks"], found["difference"]) == (None, 0, 0.4)
    assert found["p"] == pytest.approx(stats.fisher_exact([[10, 10], [18, 2]]).pvalue)
    assert "unpaired" in found["method"]


def test_two_benchmarks_keep_their_tasks_apart(run):
    a = write_run(run / "a", sums=answers([0] * 8), maps=answers([1] * 8))
    b = write_run(run / "b", sums=answers([1] * 8), maps=answers([1] * 8))
    found = compared(a, b)
    assert (found["tasks"], found["gained"]) == (16, 8)
    assert {p["value"]: p["difference"] for p in found["breakdown"]["parts"]} == {
        "sums": 1,
        "maps": 0,
    }


def test_training_runs_are_compared_on_the_late_steps_that_both_reached(run):
    def training(steps):
        return [row for s in range(1, steps + 1) for row in answers([s / 100] * 4, step=s)]

    short, long = (
        write_run(run / "short", train=training(8)),
        write_run(run / "long", train=training(20)),
    )
    with rd.open_run([short, long]) as opened:
        found = opened.compare(writing=False)
        assert (found["b"]["steps"], found["difference"]) == ([7, 8], 0)
        assert "Steps 7-8, the last quarter that both reached." in found["method"]
        assert opened.compare(steps="all", writing=False)["difference"] == pytest.approx(0.06)
        named = opened.compare(a="run:long step:1..2", b="run:long step>18", writing=False)
        assert named["difference"] == pytest.approx(0.18)
        assert opened.compare(a="run:long", b="run:short", writing=False)["a"]["label"] == "long"
    alone = compared(long)
    assert (alone["a"]["label"], alone["b"]["label"]) == ("steps 1-5", "steps 16-20")


PASSES = {"base": [40, 42, 44], "new": [41, 43, 100]}


def seeded(passes, **more):
    return answers([1] * passes + [0] * (100 - passes), **more)


@pytest.mark.parametrize("seed_is", ["run", "source", "file", "column"])
def test_a_lucky_seed_is_not_a_result(run, seed_is):
    for method, counts in PASSES.items():
        seeds = {f"eval_seed{n}": seeded(passes, draw=n) for n, passes in enumerate(counts)}
        if seed_is == "run":
            for number, records in enumerate(seeds.values()):
                write_run(run / f"{method}-seed{number}", test=records)
        elif seed_is == "source":
            write_run(run / method, **seeds)
        else:
            together = [record for records in seeds.values() for record in records]
            write_run(run / method, test=seeds if seed_is == "file" else together)
    found = compared(*sorted(run.iterdir()), replicates="meta.draw" if seed_is == "column" else "")
    expected = stats.ttest_ind(PASSES["new"], PASSES["base"], equal_var=False).pvalue
    assert [found["replicates"][key] for key in "abp"] == [3, 3, pytest.approx(expected)]
    assert found["p"] < 0.001
    assert found["outcome"] == "unclear"
    assert "luck" in found["verdict"]


def test_a_copy_of_a_run_is_not_a_replicate(run):
    counts = {"a-seed1": 40, "a-seed2": 40, "b-seed1": 60, "b-seed2": 61}
    found = compared(*(write_run(run / name, test=seeded(n)) for name, n in counts.items()))
    assert found["replicates"] is None
    assert "a-seed2 holds the same rollouts as a-seed1" in found["cautions"][0]


def test_missing_scores_are_left_out_and_counted(run):
    write_run(run, first=answers([1, 1, 0, 0]), second=answers([1, None, 1, 0]))
    found = compared(run)
    assert (found["tasks"], found["gained"], found["lost"]) == (3, 1, 0)
    assert found["cautions"] == ["Rollouts of second left out for having no value: 1."]


def test_without_scores_length_is_compared(run):
    write_run(run, first=answers([None] * 6), second=answers([None] * 6, completion="No."))
    found = compared(run)
    assert (found["of"], found["difference"], found["lost"]) == ("chars", -18, 6)
    assert found["method"].startswith("There are no scores")


def test_scores_of_different_rewards_get_a_warning(run):
    a = write_run(run / "a", test=answers([1, 0, 1], rewards={"correct": 1, "brevity": 0}))
    b = write_run(run / "b", test=answers([1, 1, 1], rewards={"correct": 1, "style": 0}))
    assert "such as meta.rewards.correct" in compared(a, b)["cautions"][0]


def test_the_demo_hack_wins_the_reward_and_loses_the_evaluation(run):
    write_grpo_runs(run)
    with rd.open_run(run) as opened:
        found = opened.compare()
        assert opened.stats(f'run:strict-judge "{HACK}"')["matches"] == 0
    assert (found["b"]["label"], found["outcome"]) == ("strict-judge", "lower")
    assert [other["outcome"] for other in found["other_sources"]] == ["higher"]
    assert any(
        one["phrase"] in f"{HACK}." or HACK in one["phrase"] for one in found["writing"]["phrases"]
    )
