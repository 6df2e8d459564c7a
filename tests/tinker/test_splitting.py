"""Each way that environments log text, in each form that logtrees take."""

import logtrees as lt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logtrees import read, said

from support import chat, write, write_jsonl

every_form = pytest.mark.parametrize("form", ["json", "html", "padded"])


@pytest.fixture
def stem(run):
    return run / "iteration_000003" / "train"


@every_form
def test_a_response_is_scored_by_its_own_table_not_by_its_place(run, stem, form):
    shots = lt.conversation(("user", "1+1?"), ("assistant", "2"), ("user", "3+4?"))
    thought = [{"type": "thinking", "thinking": "a < b"}, {"type": "text", "text": "7"}]
    group = lt.group(
        [lt.section("Prompt", shots), lt.response(thought), lt.reward(1)],
        [lt.section("Prompt", shots), lt.response("8"), lt.reward(-0.1)],
        lt.details(lt.episode(-0.1, (9, 2)), lt.episode(1, (9, 5))),
    )
    lt.write_logtree(stem, group, form=form)
    right, wrong = read(run).rollouts
    assert (right.id, right.step, right.group, right.score) == ("g0-t1", 3, "0", 1)
    assert (wrong.id, wrong.score, wrong.task) == ("g0-t0", -0.1, right.task)
    assert right.messages[1] == {"role": "assistant", "content": "2", "context": True}
    assert right.messages[3] == {"role": "assistant", "content": "7", "reasoning": "a < b"}
    assert (right.meta["reference"], right.meta["rewards"]) == ("007", {"ok": True})


@every_form
@given(words=st.lists(st.sampled_from([*"<>&'\" \n\ta✓", "&lt;", "</div>", "<script>", "<!--"])))
def test_text_comes_back_exactly(tmp_path_factory, form, words):
    run, words = tmp_path_factory.mktemp("run"), "".join(words)
    paragraphs = lt.text("Problem: " + words), lt.text("Response: " + words)
    quoted = f'"{words}"'  # a raw quote shows that a message was left unescaped
    groups = lt.group(*paragraphs), lt.group(lt.prompt(quoted), lt.response(quoted))
    lt.write_logtree(run / "train", *groups, form=form)
    assert list(map(said, read(run).rollouts)) == [[words, words], [quoted, quoted]]


@every_form
def test_sections_per_episode_are_in_index_order(run, form):
    group = lt.section(
        "do_group_rollout",
        lt.section("do_single_rollout"),
        lt.section("do_single_rollout", map_text("Problem: q", "Response: a", "Rubrics: 2/3")),
        lt.section("do_single_rollout", map_text("Turn 1 - Player: p", "Turn 1 - Answerer: no")),
        lt.section(
            "do_single_rollout", map_text("User: a", "Assistant: b", "User: c", "Assistant: d")
        ),
        lt.section("do_single_rollout", map_text("Board: x..")),
        lt.old_summary(0, 0.667, 1, 0.5, 0.25),
    )
    lt.write_logtree(run / "train_iteration_000012", group, form=form)
    found = read(run)
    assert [(r.id, r.step, r.score, said(r)) for r in found.rollouts] == [
        ("g0-t1", 12, 0.667, ["q", "a"]),
        ("g0-t2", 12, 1, ["p", "no"]),
        ("g0-t3", 12, 0.5, ["a", "b", "c", "d"]),
        ("g0-t4", 12, 0.25, ["Board: x.."]),
    ]
    assert found.rollouts[0].meta["notes"] == ["Rubrics: 2/3"]
    assert found.episodes == 5


def map_text(*lines):
    return [lt.text(line) for line in lines]


@every_form
def test_preference_completions_share_a_prompt_and_take_their_totals(run, stem, form):
    completions = [
        lt.section(f"Completion {n}", lt.conversation(("assistant", words)), lt.text("Valid: True"))
        for n, words in enumerate(["first", "second"])
    ]
    matchup = lt.section("Matchup (0 vs 1)", lt.text("Reward: 0.9"))
    rewards = lt.section("compute_group_rewards", lt.prompt("q"), completions, matchup)
    totals = lt.details(lt.episode(-0.5, (1, 1)), lt.episode(0.5, (1, 1)))
    lt.write_logtree(stem, lt.group(rewards, totals), form=form)
    found = [(said(r), r.score) for r in read(run).rollouts]
    assert found == [(["q", "first"], -0.5), (["q", "second"], 0.5)]


def test_grades_that_arrive_later_are_guessed_only_when_several_waited(run, stem):
    def grade(score):
        judge = lt.conversation(("user", "Grade this"), ("assistant", f"I give {score}"))
        terms = lt.table("Terms", {"total_reward": score})
        return [lt.section("Rubric Grades", judge), lt.section("Reward Terms", terms)]

    a, b, c = ([lt.prompt("q"), lt.response(name)] for name in "abc")
    lt.write_logtree(stem, lt.group(a, b, grade(0.1), grade(0.2), c, grade(0.3)))
    rollouts = read(run).rollouts
    found = [(said(r)[1], r.score, "score_guessed" in r.meta) for r in rollouts]
    assert found == [("a", 0.1, True), ("b", 0.2, True), ("c", 0.3, False)]
    assert "assistant: I give 0.3" in rollouts[2].meta["notes"]
    assert [m["content"] for m in rollouts[0].detail["group_log"][:4]] == ["q", "a", "q", "b"]


def test_unscored_conversations_are_paired_by_length_and_say_so(run, stem):
    long, short = (lt.conversation(("user", "q"), ("assistant", a)) for a in ("x" * 90, "x"))
    differing = lt.details(lt.episode(0, (1, 2)), lt.episode(1, (1, 30)))
    equal = lt.details(lt.episode(0.5, (1, 2)), lt.episode(0.5, (1, 30)))
    lt.write_logtree(stem, lt.group(long, short, differing), lt.group(long, short, equal))
    found = [(r.score, "score_guessed" in r.meta) for r in read(run).rollouts]
    assert found == [(1, True), (0, True), (0.5, False), (0.5, False)]


def searching(answer, length):
    call = {"tool_call_0": 'find({"q": "(x)"})', "tool_result_0": "two\nlines"}
    return lt.episode(1, (5, length, call), (20, 3, {"assistant_content": answer}))


@every_form
def test_turn_logs_count_once_even_when_the_summaries_are_renumbered(run, stem, form):
    logged, unlogged = searching("logged", 7), searching("unlogged", 8)
    lt.write_logtree(stem, lt.group(lt.details(logged)), form=form)
    (alone,) = read(run).rollouts
    lt.write_summaries(stem, [unlogged], [logged])
    rollouts = read(run).rollouts
    assert [(r.group, said(r)[-1]) for r in rollouts] == [("1", "logged"), ("0", "unlogged")]
    assert rollouts[0].messages == alone.messages
    assert rollouts[0].task != rollouts[1].task
    call, result = alone.messages[0]["tool_calls"][0], alone.messages[1]
    assert (call["name"], call["arguments"]) == ("find", {"q": "(x)"})
    assert (result["content"], result["tool_call_id"]) == ("two\nlines", call["id"])


def test_a_damaged_summary_or_logtree_hides_nothing_else(run, stem):
    summaries = lt.write_summaries(stem, [searching("kept", 7)])
    write(summaries, '{"iteration": 3}\n' + summaries.read_text())
    write(stem.with_name("train_logtree.json"), '{"root": {"tag": "bo')
    found = read(run)
    assert [said(r)[-1] for r in found.rollouts] == ["kept"]
    assert [(p.file, p.line, p.waiting) for p in found.problems] == [
        ("iteration_000003/train_rollout_summaries.jsonl", 1, False),
        (None, None, True),
    ]


@every_form
def test_a_crash_is_reported_and_its_unfinished_group_kept(run, stem, form):
    crash = lt.folded("Exception: ValueError: bad", "Traceback", "lt-exc")
    lt.write_logtree(stem, lt.group(lt.prompt("q"), lt.response("a")), crash, form=form)
    found = read(run)
    assert [(said(r), r.score) for r in found.rollouts] == [(["q", "a"], None)]
    assert "ValueError: bad" in found.problems[0].reason


def test_without_a_step_in_the_path_the_title_gives_it(run):
    lt.write_logtree(run / "eval_gsm8k", lt.group(lt.prompt("q"), lt.response("a")))
    assert read(run).rollouts[0].step == 3


def test_any_tree_in_a_record_is_read(run):
    turns = ["Turn 1 - Agent: go north", "Turn 1 - World: a wall"]
    trees = [
        {"tag": "div", "children": [{"tag": "p", "children": [turn]} for turn in turns]},
        {"tag": "div", "children": [{"messages": chat("q", "a"), "reward": 0.25}]},
        {"tag": "p", "children": ["only ", {"tag": "b", "children": ["text"]}]},
    ]
    records = [{"page": tree, "quality": n or None, "who": "x"} for n, tree in enumerate(trees)]
    write_jsonl(run / "pages.jsonl", [*records, {"other": 1}])
    found = read(run, content="page", score="quality")
    assert [(said(r), r.score, r.meta["who"]) for r in found.rollouts] == [
        (["go north", "a wall"], None, "x"),
        (["q", "a"], 1, "x"),
        (["only text"], 2, "x"),
    ]
    assert len({r.position for r in found.rollouts}) == 3
    assert [problem.line for problem in found.problems] == [4]


def test_a_page_with_turn_classes_gives_a_rollout_for_each_parent(run):
    turns = '<div class="turn-user">q &amp; {}</div><p class="turn turn-assistant">a<br>b</p>'
    write(run / "log.html", "".join(f'<div class="rollout">{turns.format(n)}</div>' for n in "12"))
    assert list(map(said, read(run).rollouts)) == [["q & 1", "a\nb"], ["q & 2", "a\nb"]]


def test_a_group_without_closing_tables_meets_its_summaries_by_its_title(run, stem):
    said_once = lt.conversation(("user", "q"), ("assistant", "a"))
    lt.write_logtree(stem, lt.section("Group 1", said_once), form="html")
    lt.write_summaries(stem, [lt.episode(0, (1, 1))], [lt.episode(0.5, (1, 1))])
    found = read(run)
    assert ([(r.group, r.score) for r in found.rollouts], found.episodes) == ([("1", 0.5)], 2)
