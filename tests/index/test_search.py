"""The fast search filters raw bytes. It must find just what reading every rollout finds."""

import gzip
import json
import random
import re

import pytest

from rollout_dashboard.renderer.dashboard_lib.index.query import quote
from samples import SOURCE, ids, record, write_records
from support import write, write_manifest

WORDS = [
    *("alpha", "Beta", "GAMMA", "kiss", "a/b", 'say "hi"', "back\\slash", "line\nbreak", "tab\t"),
    *(
        "函数",
        "École",
        "naïve",
        "😀",
        "Straße",
        "ΣΟΦΊΑ",
        "привет",
        "\u2028",
        "<b>&",
        "\u212aey",
        " ",
    ),
]


def escaped_throughout(value):
    return re.sub(
        r'"(?:\\.|[^"\\])*"',
        lambda text: re.sub(
            r"\\u....|\\.|[a-zA-Z /]",
            lambda c: c[0] if len(c[0]) > 1 else f"\\u{ord(c[0]):04X}",
            text[0],
        ),
        json.dumps(value),
    )


WRITERS = {
    "ascii": json.dumps,
    "utf8": lambda value: json.dumps(value, ensure_ascii=False),
    "slashes": lambda value: json.dumps(value).replace("/", "\\/").replace("<", "\\u003c"),
    "escaped": escaped_throughout,
    "twice": lambda value: json.dumps({**value, "messages": json.dumps(value["messages"])}),
}


@pytest.mark.parametrize("seed", range(3))
def test_search_equals_a_naive_one(run, serve, seed):
    rng, texts = random.Random(seed), {}
    write_manifest(run, {**SOURCE, "glob": "rollouts/*"})
    for name, dump in WRITERS.items():
        for container in "lines.jsonl", "array.json", "packed.jsonl.gz":
            said = {f"{name}-{container}-{n}": "".join(rng.choices(WORDS, k=5)) for n in range(12)}
            lines = [dump(record(key, text)) for key, text in said.items()]
            body = f"[{','.join(lines)}]" if container == "array.json" else "\n".join(lines) + "\n"
            data = gzip.compress(body.encode()) if container.endswith(".gz") else body
            write(run / "rollouts" / f"{name}-{container}", data)
            texts |= said
    server = serve(run)
    for _ in range(40):
        text = rng.choice(list(texts.values()))
        start = rng.randrange(len(text))
        needle = rng.choice([str, str.lower, str.swapcase])(text[start : start + rng.randint(1, 9)])
        if rng.random() < 0.3:
            pattern = re.escape(needle).replace("/", "\\/") + ".?"
            query, is_hit = f"/{pattern}/", re.compile(pattern, re.IGNORECASE).search
        else:
            query, is_hit = quote(needle), lambda text, n=needle: n.lower() in text.lower()
        found = server.get("rollouts", q=f"in:model {query}", limit=500)["rollouts"]
        assert set(ids(found)) == {key for key, text in texts.items() if is_hit(text)}, query


def test_a_hit_comes_with_its_snippet_and_turn(run, serve):
    write_records(run, [record("r", "Before it, THE Needle, and after.")])
    server = serve(run)
    (row,) = server.get("rollouts", q='"the needle"')["rollouts"]
    expected = {"before": "Before it, ", "match": "THE Needle", "after": ", and after.", "turn": 1}
    assert row["snippet"] == expected
    opened = server.get(f"rollouts/{row['key']}", q="/need.e/")
    assert opened["matches"] == [{"turn": 1, "text": "Needle"}]


def test_a_runaway_regex_is_refused_and_the_server_goes_on(run, serve):
    write_records(run, [record("r", "a" * 60 + "!")])
    server = serve(run)
    status = 200
    while status == 200:
        status, _, body = server.request("api/rollouts?q=/(a%2B)%2B$/")
        assert status != 200 or not json.loads(body)["complete"]
    assert status == 400
    assert "Simplify" in json.loads(body)["error"]
    assert server.get("rollouts", q="aaa")["total"] == 1
