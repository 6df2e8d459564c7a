import random

from playwright.sync_api import expect

from support import chat


def sibling(answer, reward, **more):
    parts = {"correct": reward, "format": 1}
    messages = chat("What is 6 * 7?", answer)
    return {"messages": messages, "group": "g", "reward": reward, "parts": parts, **more}


SIBLINGS = [
    sibling("Six sevens make 42 in all.", 1),
    sibling("Six sevens make 48 in total.", 0),
    sibling("Six sevens make 42 in all.", 0.5, advantage=0.125),
    {"messages": chat("Another question", "No"), "group": "g", "reward": 0},
]


def test_siblings_show_the_prompt_once_and_where_each_diverges(read):
    reader = read(*SIBLINGS).open()
    reader.press("c")
    cards = reader(".sibling")
    expect(cards.locator("h3")).to_have_text(["a", "c", "b"])
    expect(reader(".text").get_by_text("What is 6 * 7?")).to_have_count(1)
    expect(cards.locator(".advantage")).to_have_text(
        ["+0.50 vs group mean", "+0.13 logged advantage", "-0.50 vs group mean"]
    )
    expect(cards.locator(".reward.differs")).to_have_text(["correct 1", "correct 0.5", "correct 0"])
    expect(cards.nth(1)).to_contain_text("Identical")
    assert cards.nth(2).locator(".repeated").text_content() == "Six sevens make "
    expect(cards.nth(2).locator(".divergence")).to_have_text("48")
    cards.nth(2).get_by_title("Link to turn 2").click()
    assert reader.state() == {"rollout": reader.keys["b"], "turn": "2"}


def test_the_diff_of_any_two_is_a_link(read, page):
    reader = read(*SIBLINGS).open(pane="diff")
    expect(reader("del")).to_have_text(["42", "all"])
    expect(reader("ins")).to_have_text(["48", "total"])
    page.get_by_label("First rollout").select_option(reader.keys["b"])
    expect(reader("del")).to_have_text(["48", "total"])
    page.get_by_label("Second rollout").select_option(reader.keys["c"])
    page.reload()
    expect(page.get_by_label("Second rollout")).to_have_value(reader.keys["c"])
    expect(reader("ins")).to_have_text(["42", "all"])


def test_a_large_group_is_shown_in_batches(read):
    reader = read(*(sibling(f"It is {n}.", n) for n in range(20))).open(pane="siblings")
    expect(reader(".sibling")).to_have_count(16)
    reader("button").get_by_text("4 more siblings").click()
    expect(reader(".sibling")).to_have_count(20)


def test_a_rollout_without_siblings_falls_back_to_its_transcript(read):
    reader = read(*SIBLINGS).open("d", pane="siblings")
    expect(reader(".reader-panes a")).to_have_text(["Transcript", "Raw"])
    expect(reader.turn(2)).to_contain_text("No")


def common_length(a, b):
    row = [0] * (len(b) + 1)
    for letter in a:
        above, row = row, [0]
        for at, other in enumerate(b):
            row.append(above[at] + 1 if letter == other else max(row[-1], above[at + 1]))
    return row[-1]


def test_a_diff_rebuilds_the_second_text_and_changes_the_least(read, page):
    read(*SIBLINGS).open()
    rng = random.Random(0)

    def words(choices, most):
        return "".join(rng.choices(choices, k=rng.randint(0, most)))

    # Each of these characters is a word by itself, so the least change is known.
    single = [(words("函数値.,", 30), words("函数値.,", 30)) for _ in range(300)]
    prose = ["one", "two", "é", " ", " ", "\n", "\r\n", "!"]
    mixed = [(words(prose, 40), words(prose, 40)) for _ in range(300)]
    unlike = [("same\n" + "a b " * 4000, "same\n" + "c d " * 4000)]
    pairs = single + mixed + unlike
    diffs = page.evaluate(
        """async (pairs) => {
          const { wordDiff } = await import("./dashboard_lib/web/reader/diff.js");
          return pairs.map(([a, b]) => wordDiff(a, b));
        }""",
        pairs,
    )
    for (a, b), diff in zip(pairs, diffs, strict=True):
        rebuilt = a
        for start, end, new_start, new_end in reversed(diff["changes"]):
            rebuilt = rebuilt[:start] + b[new_start:new_end] + rebuilt[end:]
        assert rebuilt == b
    for (a, b), diff in zip(single, diffs, strict=False):
        removed = sum(end - start for start, end, _, _ in diff["changes"])
        assert len(a) - removed == common_length(a, b)
    assert diffs[-1] == {"changes": [[5, 16005, 5, 16005]], "coarse": True}
