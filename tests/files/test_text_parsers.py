"""HTML, trainers' logs and chat templates."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollout_dashboard.renderer.dashboard_lib.files.html_tree import parse_html
from rollout_dashboard.renderer.dashboard_lib.files.logs import LogParser
from rollout_dashboard.renderer.dashboard_lib.formats import templates
from rollout_dashboard.renderer.dashboard_lib.formats.tinker.groups import groups_of, split
from rollout_dashboard.renderer.dashboard_lib.formats.tinker.outline import outline_of_html


def joined(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=30).map("".join)


texts = joined(*"<>&\"' \nxé", "</div>", "<!--")
elements = st.recursive(
    texts.filter(bool).map(lambda text: [html.escape(text)]),
    lambda inner: st.lists(
        st.fixed_dictionaries(
            {
                "tag": st.sampled_from(["div", "section", "pre"]),
                "attrs": st.dictionaries(st.sampled_from(["class", "id"]), texts),
                "children": inner,
            }
        ),
        max_size=3,
    ),
    max_leaves=10,
)


def rendered(node):
    if isinstance(node, str):
        return node
    attrs = "".join(f' {name}="{html.escape(value)}"' for name, value in node["attrs"].items())
    return f"<{node['tag']}{attrs}>{''.join(map(rendered, node['children']))}</{node['tag']}>"


@given(elements)
def test_html_gives_back_the_tree_it_was_written_from(nodes):
    assert parse_html("".join(map(rendered, nodes)))["children"] == nodes


def test_careless_html():
    page = "<SCRIPT>if (a<b) '<p>'</script><!-- <p> --><P class=x>1 < 2<br><p>b</i></p>"
    first, second = parse_html(page)["children"]
    assert (first["attrs"], first["children"][0]) == ({"class": "x"}, "1 < 2")
    assert second["children"] == ["b"]


@given(
    joined(
        *(f"<{slash}{tag}>" for tag in ("div", "p", "table", "tr", "td") for slash in ("", "/")),
        *("<details>", "<summary>", "</summary>", "</section>", "<", "&#", "x", "1", "\n"),
        *(
            f"<section><h2>{title}</h2>"
            for title in (
                *("Group Rollout", "do_single_rollout", "Prompt", "Response", "Completion 1"),
                *("Reward", "Trajectory Details", "Trajectory 0 Episode", "Turn 1"),
            )
        ),
        *(f"<p>{line}</p>" for line in ("Turn 1 - Player: a", "Turn 2 - A: b", "Response: r")),
        "<p>Game Over - Secret: s, Won: ✓, Turns: 1</p>",
        "<p>Reward: 1</p>",
        '<div class="lt-table-caption">Trajectory 0</div>',
        '<div class="lt-message lt-message-assistant">',
        '<div class="lt-message-content">',
        "</div>\n  </div>\n</div>",
    )
)
def test_any_jumble_of_a_logtree_is_split_into_messages(page):
    for group in groups_of(outline_of_html(page), {}):
        assert all(draft.messages for draft in split(group))


TEMPLATES = [
    "<|im_start|>{role}\n{text}<|im_end|>\n",
    "<|start_header_id|>{role}<|end_header_id|>\n\n{text}<|eot_id|>",
    "<start_of_turn>{role}\n{text}<end_of_turn>\n",
    "<|{role}|>\n{text}<|end|>\n",
    "<|start|>{role}<|message|>{text}<|end|>",
]
turn_texts = joined(*"x <|>\né", "<think>", "User: ", "assistant").map(lambda text: f"({text})")


@given(st.sampled_from(TEMPLATES), st.lists(turn_texts, min_size=2, max_size=5))
def test_a_flattened_conversation_comes_back(template, turns):
    pairs = [(("user", "assistant")[n % 2], text) for n, text in enumerate(turns)]
    flat = "".join(template.format(role=role, text=text) for role, text in pairs)
    if "<|assistant|>" not in "".join(turns):
        messages = templates.find_template(flat)(flat, "system")
        assert [(message["role"], message["content"]) for message in messages] == pairs


def rows(text):
    parser = LogParser()
    return [row for line in text.split("\n") for row in parser.rows(line)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "\x1b[32m10:02:03 SUCCESS\x1b[0m Step 2 | 1m 15s | Reward 0.62 | Error 8.3%",
            [{"step": 2, "time": 75, "reward": 0.62, "error_percent": 8.3}],
        ),
        (
            "Step 2 | Seq. Length: 1,204.5 tokens/sample\n  ╰─ math | Reward 0.5",
            [{"step": 2, "seq_length": 1204.5}, {"step": 2, "env/math/reward": 0.5}],
        ),
        ("{'loss': '0.5', 'epoch': 0.1}", [{"loss": 0.5, "epoch": 0.1}]),
        ("[iter 10/500] loss=2.3, lr 1e-4", [{"step": 10, "loss": 2.3, "lr": 1e-4}]),
        ("step 1 loss 2\rstep 2 loss 1", [{"step": 1, "loss": 2}, {"step": 2, "loss": 1}]),
        ("step 1 | loss=ınf", []),
        ("WARNING step 3: retries=2\nSaved to /runs/step_4", []),
    ],
)
def test_log_lines(text, expected):
    assert rows(text) == expected


@given(
    st.sampled_from([("{}:{!r}", " - "), ("{}={!r}", ", "), ("{}: {!r}", " | "), ("{}={!r}", " ")]),
    st.integers(0, 10**9),
    st.dictionaries(
        st.sampled_from(["loss", "actor/lr", "pass@1", "grad_norm", "kl2"]),
        st.floats(allow_nan=False),
        min_size=1,
    ),
)
def test_logged_numbers_come_back_exactly(style, step, values):
    pair, separator = style
    line = separator.join(pair.format(*item) for item in {"step": step, **values}.items())
    assert rows(line) == [{"step": step, **values}]


@given(joined(*"1.,e-:=|{}'% (", "step ", "loss", "╰─", "Evaluated x ", "nan", "ms", "\n", "٣"))
def test_any_log_gives_numbers_or_nothing(text):
    assert all(isinstance(value, (int, float)) for row in rows(text) for value in row.values())
