"""The streaming readers agree with `json`, wherever their windows and ranges fall."""

import io
import json
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from rollout_dashboard.renderer.dashboard_lib.files import document
from rollout_dashboard.renderer.dashboard_lib.files.lines import LineReader, decode_value
from rollout_dashboard.renderer.dashboard_lib.files.record import Problem

texts = st.text(st.sampled_from('ab "\\/#,:{}[]\n\té函😀\u2028'), max_size=12)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)
styles = st.fixed_dictionaries(
    {"indent": st.sampled_from([None, 1]), "ensure_ascii": st.booleans()}
)
objects = st.dictionaries(texts, values, max_size=2)
windows = st.integers(1, 40)


def stream(data, window, path=None):
    with mock.patch.object(document, "_WINDOW", window):
        return list(document.DocumentReader(io.BytesIO(data), path))


@given(st.lists(values, max_size=5), styles, windows)
def test_an_array_gives_its_items_with_their_spans_and_lines(items, style, window):
    data = json.dumps(items, **style).encode()
    records = stream(data, window)
    assert [record.value for record in records] == items
    for record in records:
        assert decode_value(data[record.start : record.start + record.length]) == record.value
        assert record.line == data.count(b"\n", 0, record.start) + 1


@given(st.lists(values, max_size=5), windows)
def test_comments_and_trailing_commas_change_nothing(items, window):
    lines = json.dumps(items, indent=1, ensure_ascii=False).split("\n")
    text = "".join(line + ("" if line[-1] in ",[{" else ",") + ' // "é\n' for line in lines)
    assert [record.value for record in stream(text.encode(), window)] == items


@given(st.lists(st.lists(values, max_size=3), max_size=3), values, styles, windows)
def test_a_path_reaches_nested_records(groups, other, style, window):
    data = {"before": other, "groups": [{"samples": group, "n": other} for group in groups]}
    records = stream(json.dumps(data, **style).encode(), window, "groups[].samples[]")
    assert [record.value for record in records] == [value for group in groups for value in group]


@given(st.lists(objects, max_size=4), styles, windows, st.data())
def test_a_document_cut_anywhere_gives_a_prefix_and_waits(items, style, window, data):
    whole = json.dumps(items, **style).encode()
    *records, problem = stream(whole[: data.draw(st.integers(1, len(whole) - 1))], window)
    assert [record.value for record in records] == items[: len(records)]
    assert problem.waiting


@given(st.lists(st.sampled_from([*'{}[]",:\\\n 1-e#/`é', '"a"', '{"a":', "true", "//"])), windows)
def test_any_text_gives_records_or_problems(pieces, window):
    data = "".join(pieces).encode()
    for item in [*stream(data, window), *LineReader(io.BytesIO(data))]:
        if not isinstance(item, Problem):
            assert decode_value(data[item.start : item.start + item.length]) == item.value


@given(st.lists(objects, min_size=1, max_size=5), st.data())
def test_lines_resume_where_a_reading_stopped(items, data):
    whole = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items).encode()
    first = LineReader(io.BytesIO(whole[: data.draw(st.integers(0, len(whole)))]))
    found = {item.position: item.value for item in first if not isinstance(item, Problem)}
    rest = LineReader(io.BytesIO(whole[first.offset :]), first.offset)
    assert list((found | {record.position: record.value for record in rest}).values()) == items
