import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollout_dashboard.renderer.dashboard_lib.index.query import QueryError, parse_query, quote
from samples import AGENT, SOURCE, ids, record, write_records
from support import Server, write_jsonl, write_manifest

RECORDS = [
    record("plain", "The Quick fox.", 0.0, 1, "g", lang="en", info={"cost": 3}),
    record("code", 'Error: x if a<b see https://e.org/p?q=1 f(x) "hi" \\boxed', 1.0, 1, "g"),
    record("foreign", "函数 ÉCOLE", 0.5, 2, "Big Group", lang="zh", finish_reason="length"),
    record("agent", reward=None, step=3, messages=AGENT, error="timeout"),
    record("loop", "go on and on " * 40, -1.0, 10, "h"),
    record("unclosed", "<think>never closed", -1.0, 10, "h"),
]
EVERYTHING = "plain code foreign agent loop unclosed held-out"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    run = tmp_path_factory.mktemp("queries")
    write_manifest(run, SOURCE, {**SOURCE, "name": "Eval set", "glob": "eval.jsonl"})
    write_records(run, RECORDS)
    write_jsonl(run / "eval.jsonl", [record("held-out", "", 1.0, None, None)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        with Server.serving(run) as serving:
            yield serving


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", EVERYTHING),
        ("QUICK", "plain"),
        ("fox quick", "plain"),
        ('"fox quick"', ""),
        ("/qu.ck\\s+f/", "plain"),
        ("函数", "foreign"),
        ("école", "foreign"),
        ("Error: x", "code"),
        ("a<b", "code"),
        ("https://e.org/p?q=1", "code"),
        ("f(x)", "code"),
        ('"\\"hi\\""', "code"),
        ("\\boxed", "code"),
        ("messages", ""),
        ("fox OR 函数", "plain foreign"),
        ("step:1 (fox OR 函数)", "plain"),
        ("step:1 -fox", "code"),
        ("-(step:1 OR step:10)", "foreign agent held-out"),
        ("in:model build", "agent"),
        ("in:model removed", ""),
        ("in:tool removed", "agent"),
        ("in:system careful", "agent"),
        ("in:user careful", ""),
        ("in:reasoning ponder muse", "agent"),
        ("in:reasoning done", ""),
        ("step:2..3", "foreign agent"),
        ("step:none", "held-out"),
        ("score<0.5", "plain loop unclosed"),
        ("advantage>0", "code"),
        ("turns>=2", "agent"),
        ("chars>400", "loop"),
        ('source:"Eval set"', "held-out"),
        ("source:eval*", "held-out"),
        ('group:"Big Group"', "foreign"),
        ("id:PLAIN", "plain"),
        ("id:pl_in", ""),
        ("tool:bash", "agent"),
        ("meta.lang:zh", "foreign"),
        ("meta.info.cost>2", "plain"),
        ("meta.reward:0.5", "foreign"),
        ("is:error", "agent"),
        ("is:unscored", "agent"),
        ("is:truncated", "foreign"),
        ("is:looping", "loop"),
        ("is:malformed", "unclosed"),
        ("is:empty", "held-out"),
        ("is:uniform", "loop unclosed"),
        ('group:"\'; DROP TABLE rollouts; --"', ""),
    ],
)
def test_a_query_selects(server, query, expected):
    assert ids(server.get("rollouts", q=query)["rollouts"]) == expected.split()


@pytest.mark.parametrize(
    ("sort", "expected"),
    [
        ("-score", "code held-out foreign plain loop unclosed agent"),
        ("score", "loop unclosed plain foreign code held-out agent"),
        ("-step", "loop unclosed agent foreign plain code held-out"),
        ("-meta.lang", "foreign plain code agent loop unclosed held-out"),
    ],
)
def test_sorting_puts_nulls_last(server, sort, expected):
    assert ids(server.get("rollouts", sort=sort)["rollouts"]) == expected.split()


@pytest.mark.parametrize(
    ("query", "position", "says"),
    [
        ('fox "open', 4, "never closed"),
        ("(fox", 0, "never closed"),
        ("step:soon", 5, "needs a number"),
        ("is:eror", 3, "Did you mean 'error'"),
        ("a /b(/", 4, "regular expression"),
        ("fox OR", 4, "each side"),
    ],
)
def test_a_mistake_is_pointed_at(query, position, says):
    with pytest.raises(QueryError, match=says) as refusal:
        parse_query(query)
    assert refusal.value.position == position


PIECES = [*'"()-/\\:<>=*. ', "OR", "step", "meta.", "in:", "is:", "tag:", "1", "..", "a", "\0", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_query_is_answered_or_refused(server, query):
    from urllib.parse import quote as in_url

    status, _, body = server.request(f"api/rollouts?q={in_url(query)}")
    assert status in (200, 400), body


@given(st.text(min_size=1))
def test_quoting_round_trips(text):
    (term,) = parse_query(quote(text)).parts
    assert term.text == text
