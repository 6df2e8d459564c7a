"""Correcting how a text log is split, by marking its lines."""

import pytest
from playwright.sync_api import expect

from files.panel_steps import choose, choose_rare, exchanges, press, save, saved, tick
from support import export, write, write_manifest

TEXT = "Model's text"


@pytest.fixture
def panel(run, page, serve):
    """Write a log and its source, and open the lines."""

    def show(log, split=None, text="text", more=None, **roles):
        write(run / "job.log", log)
        entry = {"name": "job", "file": "job.log", "format": "prompt_completion"}
        fields = {"content_completion": text, **roles}
        write_manifest(run, entry | {"text_log": split or {}, "fields": fields} | (more or {}))
        page.goto(serve(run).url + "#view=files&source=job")
        press(page, "Log lines")

    return show


def test_a_marker_is_widened_and_its_role_follows(run, page, panel):
    log = "".join(f"Turn {n} {who}: {who} says {n}\n" for n, who in enumerate(["Ann", "Bo"] * 2))
    panel(log, {"start": ["Turn 0 Ann:"], "labels": ["Turn 0 Ann:"]}, "Ann")
    press(page, "Show Turn 0 Ann:")
    press(page, "Lines like Turn 0 ‹any word›:")
    expect(page.get_by_text("4 records → 4 rollouts")).to_be_visible()
    save(page)
    assert exchanges(run) == [[line.partition(": ")[2]] for line in log.splitlines()]


def test_marks_are_removed_though_no_line_shows_them(run, page, panel):
    panel("== 1\nab\n== 2\ncd\n", {"start": ["== 1"], "end": ["gone:"]})
    press(page, "Remove gone:")
    save(page)
    assert saved(run)[0]["text_log"] == {"start": ["== 1"]}
    press(page, "Clear all")
    expect(page.get_by_text("1 record → 1 rollout")).to_be_visible()


def test_an_unlabelled_text_above_a_label_is_the_prompt(run, page, panel):
    log = "".join(f"=====\nName a {w}.\nOut: a {w}\n" for w in ("fish", "bird"))
    panel(log, {"start": ["====="], "labels": ["Out:"]}, "Out")
    press(page, "Fields")
    choose(page, "Use text as", "Prompt")
    save(page)
    assert exchanges(run) == [[f"Name a {w}.", f"a {w}"] for w in ("fish", "bird")]


def test_questions_start_the_samples_and_are_their_prompts(run, page, panel):
    panel("Is ice cold?\nYes.\nVery.\n1\nWhy?\n2. It froze.\nDo owls fly?\nThey do.\n2\n")
    choose_rare(page, 1, "Is a sample's first line")
    choose(page, "Line 4", "Ends the text above")
    press(page, "Fields")
    choose(page, "Use text as", "Prompt, then model's text")
    save(page)
    assert exchanges(run) == [
        ["Is ice cold?", "Yes.\nVery."],
        ["Why?", "2. It froze."],
        ["Do owls fly?", "They do."],
    ]


def test_each_sibling_has_its_headings_verdict_and_the_text_under_its_values(run, page, panel):
    panel("## Task\nAdd.\n### ✅ Try 1\nTook: 2\na + b\n### ❌ Try 2\nTook: 3\na - b\n")
    choose(page, "Line 1", "Labels a text")
    choose_rare(page, 3, "Labels each sibling's value")
    choose(page, "Line 4", "Labels each sibling's value")
    press(page, "Fields")
    for name, role in {"Task": "Prompt", "text": TEXT, "verdict": "Score"}.items():
        choose(page, f"Use {name} as", role)
    save(page)
    assert exchanges(run) == [["Add.", "a + b"], ["Add.", "a - b"]]
    assert [rollout["score"] for rollout in export(run)] == [1, 0]


def test_a_quoted_text_is_unquoted_and_takes_the_step_below_it(run, page, panel):
    panel("".join(f"text='w{n}\\nmore'\nStep {n}\nStep 9: not one\n" for n in (3, 4)))
    choose(page, "Line 1", "Starts a sample, and a text")
    choose_rare(page, 2, "Gives the step of those above")
    save(page)
    made = [(r["messages"][0]["content"], r["step"]) for r in export(run)]
    assert made == [("w3\nmore", 3), ("w4\nmore", 4)]


def test_a_second_kind_of_sample_gets_a_source_of_its_own(run, page, panel):
    panel("Out: ab\nOut: cd\ndone\nFinal reply:\nef\n", {"start": ["Out: {text}"], "end": ["done"]})
    press(page, "Add a second reading")
    choose(page, "Line 4", "Starts a sample")
    press(page, "Fields")
    choose(page, "Use text as", TEXT)
    save(page)
    assert sorted(exchanges(run)) == [["ab"], ["cd"], ["ef"]]


def test_a_sources_split_is_given_to_unread_logs_once_each(run, page, serve):
    for name in "abc":
        write(run / f"{name}.log", f"{name} wrote\ncost: 1\n")
    entry = {"name": "a", "file": "a.log", "format": "raw_text", "text_log": {}}
    unread = [{"path": path, "reason": "holds no records"} for path in ("b.log", "*.log")]
    write_manifest(run, entry | {"fields": {"content": "text"}}, ignored=unread)
    page.goto(serve(run).url + "#view=files&source=a")
    press(page, "Log lines")
    choose(page, "Line 2", "Ends the text above")
    tick(page, "Also for 1 similar file")
    save(page)
    assert sorted(exchanges(run)) == [[f"{name} wrote"] for name in "abc"]


def scored(run):
    return [(r["messages"][-1]["content"], r["score"], r["step"]) for r in export(run)]


def test_a_longer_label_leaves_each_value_its_role(run, page, panel):
    log = "Turn: 0 warming up\n" + "".join(f"Out: w{n}\nTurn: {n} Gain: 0.{n}\n" for n in (1, 2))
    split = {"start": ["Out:"], "labels": ["Out:", "Turn:"], "one_line": ["Turn:"]}
    panel(log, split, "Out", step="Turn", score="Gain")
    page.locator(".reading-matched").last.click()
    press(page, "Lines like Turn: 2 Gain:")
    save(page)
    assert scored(run) == [("w1", 0.1, 1), ("w2", 0.2, 2)]


def test_a_shorter_label_does_not_give_its_text_the_role_of_a_number(run, page, panel):
    log = "".join(f"==\nTry {n} said: w{n}\nTry {n} over\n" for n in (1, 2))
    panel(log, {"start": ["=="], "labels": ["Try 1 said:"]}, "said", step="Try")
    press(page, "Show Try 1 said:")
    page.get_by_role("button", name="Lines like Try", exact=True).click()
    expect(page.get_by_label("Remove Try", exact=True)).to_be_visible()
    save(page)
    assert saved(run)[0]["fields"] == {"content_completion": "Try"}


def test_labels_with_one_name_keep_their_roles_as_others_come_and_go(run, page, panel):
    log = "".join(f"==\nNote: n{n}\nA| say: q{n}\nB| say: w{n}\nC| say: x{n}\n" for n in (1, 2))
    panel(log, {"start": ["=="], "labels": ["A| say:", "B| say:", "C| say:"]}, "say_2")
    choose(page, "Line 2", "Labels a text")
    expect(page.get_by_role("group", name="Preview")).to_contain_text("w1")
    press(page, "Remove A| say:")
    save(page)
    assert exchanges(run) == [["w1"], ["w2"]]


def test_sums_lists_filters_and_repeats_follow_a_label(run, page, panel):
    rows = [("Ann", "a", 1), ("Bo", "b", 2), ("Bo", "b", 2), ("Bo", "c", 9)]
    log = "".join(f"==\nBy {who}: {{'t': '{t}', 'r': {r}}}\n" for who, t, r in rows)
    split = {"start": ["=="], "labels": ["By Ann:"], "one_line": ["By Ann:"]}
    more = {"where": {"By Ann.r": {"not": 9}}, "unique": "By Ann.t"}
    panel(log, split, "By Ann.t", more, score=["By Ann.r", {"path": "By Ann.r", "weight": 2}])
    press(page, "Show By Ann:")
    press(page, "Lines like By ‹any word›:")
    save(page)
    assert sorted(scored(run)) == [("a", 3, None), ("b", 6, None)]


def test_a_longer_marker_keeps_all_that_its_line_does(run, page, panel):
    log = "Gain: none yet\n" + "".join(f"Gain: {n} of 9\nw{n}\n" for n in (1, 2))
    split = {"start": ["Gain:"], "labels": ["Gain:"], "one_line": ["Gain:"], "text": True}
    panel(log, split)
    page.locator(".reading-matched").last.click()
    press(page, "Lines like Gain: 2")
    save(page)
    longer = {key: ["Gain: 2"] for key in ("start", "labels", "one_line")}
    assert saved(run)[0]["text_log"] == longer | {"text": True}


LABEL, VALUE, START = "Labels a text", "Labels a one-line value", "Starts a sample"
# A sample's lines, of which the first is marked; its use; the marker that is proposed.
PROPOSALS = [
    ("[eval] asked: q{n}\n[eval] said: w{n}", LABEL, "[eval] asked:"),
    ("[eval] asked: q{n}\n[eval] said: w{n}", START, "[eval] asked:"),
    ("Case {n}: asked: q{n}\nCase {n}: said: w{n}", START, "Case 1: asked:"),
    ("=== try[{n}] BEGIN ===\nw{n}\n=== try[{n}] END ===", LABEL, "=== try[1] BEGIN ==="),
    ("[Case {n}]\nw{n}", LABEL, "[Case 1]"),
    ("k={n}, gain=0.5, said: w{n}", LABEL, "k=1, gain=0.5, said:"),
    ("k={n}, gain=0.5, said: w{n}", VALUE, "k="),
    ("try[{n}] gain=0.{n}", VALUE, "try[1] gain="),
    ("tick: {n} loss: 0.5\nw{n}", LABEL, "tick: 1 loss: 0.5"),
    ("<|im_start|>system\nq{n}\n<|im_start|>assistant\nw{n}", START, "<|im_start|>system"),
    ("- best {word}: w{n}\n- a\n- b", LABEL, "- best ab:"),
    # What follows these is the sample's own, however often it recurs.
    ("Asked: Translate: q{n}\nAsked: Shorten: q{n}", LABEL, "Asked:"),
    ("Said: {n}", LABEL, "Said:"),
    ("Case {n}: easy: q\nCase 1{n}: hard: q", START, "Case 1:"),
    ("USER Say {word}: q{n}", LABEL, "USER"),
]


def test_the_proposed_marker_reaches_as_far_as_the_script_wrote(run, page, serve):
    for number, (sample, _, _) in enumerate(PROPOSALS):
        words = enumerate(("ab", "cd", "ef"), 1)
        write(run / f"{number}.log", "".join(sample.format(n=n, word=w) + "\n" for n, w in words))
    write_manifest(run, ignored=[{"path": f"{n}.log"} for n in range(len(PROPOSALS))])
    url, proposed = serve(run).url, []
    for number, (_, use, _) in enumerate(PROPOSALS):
        page.goto(f"{url}#view=files&file={number}.log")
        expect(page.get_by_text(f"{number}.log", exact=True)).to_be_visible()
        choose(page, "Line 1", use)
        proposed.append(page.locator(".reading-matched").first.inner_text())
    assert proposed == [marker for _, _, marker in PROPOSALS]


def test_a_label_is_lengthened_though_it_fits_the_same_lines(run, page, panel):
    panel(
        "".join(f"Out: Reply: w{n}\n" for n in (1, 2)),
        {"start": ["Out:"], "labels": ["Out:"]},
        "Out",
    )
    press(page, "Show Out:")
    press(page, "Lines like Out: Reply:")
    save(page)
    assert exchanges(run) == [["w1"], ["w2"]]


def test_a_lines_menu_is_short_and_the_rare_uses_come_second(page, panel):
    panel("== 1\nAnn: ab\nBo: cd\n", {"start": ["== 1"]})
    menu, more = page.get_by_label("Line 2", exact=True), page.get_by_label("More uses of line 2")
    expect(menu.locator("option")).to_have_count(8)
    menu.select_option(label="More uses…")
    expect(more.get_by_role("button").first).to_be_focused()
    page.keyboard.press("Escape")
    expect(more).to_have_count(0)
    expect(menu).to_be_focused()
    expect(menu).to_have_value("")
    choose_rare(page, 2, "Begins a user's turn")
    expect(menu).to_have_value("user")
    expect(menu).to_be_focused()
    choose(page, "Line 3", "Begins a model's turn")
    expect(page.locator('.reading-message[data-role="assistant"]')).to_contain_text("cd")


def test_suggestions_about_a_split_go_with_it(run, page, panel):
    split = {"start": ["Q:"], "labels": ["Q:", "A:"]}
    answers = {"format": "prompt_completion", "fields": {"content_completion": "A"}}
    others = [
        answers | {"label": "There is no prompt", "text_log": split},
        answers | {"label": "There is no step"},
        answers | {"label": "Split at A", "text_log": {"start": ["A:"], "labels": ["A:"]}},
    ]
    panel("Q: a\nA: b\nQ: c\nA: d\n", split, "A", {"alternatives": others}, content_prompt="Q")
    offers = page.locator(".reading-choice")
    press(page, "Clear all")
    expect(offers).to_have_text(["Split at A"])
    press(page, "Undo")
    expect(offers).to_have_count(3)
    press(page, "Clear all")
    save(page)
    expect(offers).to_have_text(["Split at A"])
