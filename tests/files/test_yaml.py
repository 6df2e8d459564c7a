"""Our YAML reader against PyYAML."""

import contextlib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rollout_dashboard.renderer.dashboard_lib.files.record import Unreadable
from rollout_dashboard.renderer.dashboard_lib.files.yaml import parse_yaml

PIECES = [
    *"ab  \n\t:#-?,[]{}&*!|>'\"%@`\\é😀",
    ": ",
    " #",
    "- ",
    "---",
    "...",
    "null",
    "long word ",
]
texts = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)
styles = st.fixed_dictionaries(
    {
        "default_flow_style": st.sampled_from([False, True, None]),
        "default_style": st.sampled_from([None, None, '"', "'", "|", ">"]),
        "width": st.sampled_from([10, 80]),
        "indent": st.sampled_from([2, 4]),
        "allow_unicode": st.booleans(),
        "explicit_start": st.booleans(),
        "canonical": st.sampled_from([False, False, False, True]),
        "line_break": st.sampled_from(["\n", "\r\n"]),
    }
)


@given(values, styles)
def test_whatever_pyyaml_writes_is_read_as_it_reads_it(value, style):
    text = yaml.safe_dump({"first": value, "again": value}, **style)
    assert parse_yaml(text) == yaml.safe_load(text)


@given(st.lists(st.sampled_from([*PIECES, "\n  ", "k: ", "&a ", "*a", "<<: ", "!!int ", "0x_"])))
def test_any_text_is_read_or_refused(pieces):
    with contextlib.suppress(Unreadable):
        parse_yaml("".join(pieces))


@pytest.mark.parametrize(
    "text",
    [
        "base: &b {lr: 0.1, n: 2}\nmore: &m {n: 3, k: 4}\nrun:\n  <<: [*b, *m]\n  lr: 0.2\n",
        "a:\n- x: 1\n  y: [1, 2,]\n-\n  - z\nb:   # why\n\n  c: http://h:80/p#q\n",
        "text: >-\n  one\n  two\n\n    kept\n  three\nnext: |+\n  a\n\nlast: it's\n",
        "a: |2-\n\x85  b\nc: 1\n",
        "%YAML 1.1\n---\nflags: [yes, Off, ~, 1_000, 0x1f, -.inf]\n...\n",
        "wrapped: one\n  two\npath: ${oc.env:HOME}/runs\n'quoted key': ''\n",
    ],
)
def test_configs_as_people_write_them(text):
    assert parse_yaml(text) == yaml.safe_load(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a: 1e-5", 1e-5),
        ("a: 24:00:00", "24:00:00"),
        ("a: 007", "007"),
        ("a: 2026-01-02", "2026-01-02"),
        ("a: !!python/object/apply:builtins.print [x]", ["x"]),
        ("a: !!python/name:torch.float16 ''", "torch.float16"),
        ("```yaml\na: 1\n```\n", 1),
    ],
)
def test_where_we_differ_on_purpose(text, value):
    assert parse_yaml(text) == {"a": value}


@pytest.mark.parametrize("text", ["a:\n\tb: 1", "a: 1\n  b: 2", "a: 1\nb: [2", "a: 1\nb: *c"])
def test_a_mistake_names_its_line(text):
    with pytest.raises(Unreadable, match="at line 2"):
        parse_yaml(text)
