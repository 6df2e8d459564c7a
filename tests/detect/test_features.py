"""Features that seldom decide a real run: for each, records that are misread without it."""

import pytest

from detect.runs import ask, gold, say, write_files
from rollout_dashboard.detect.detector import detect
from rollout_dashboard.detect.ranking.weights import WEIGHTS
from support import chat


def answered(n, **more):
    return {"prompt": ask(n // 4), "response": say(n // 4, n), **more}


def noise(n, factor=7):
    return n * factor % 11 / 11


def rewarded(n):
    return answered(n, a=noise(n, 3), b=noise(n), advantage=noise(n) - 0.5)


def checked(n):
    is_right = int(noise(n) > 0.5)
    text = f"The pears come to {700 + n if is_right else 900 + n}."
    return {"prompt": ask(n), "response": text, "gold": str(700 + n), "v": is_right}


# Feature -> a record from its number, a field, and what the field must be.
CASES = {
    "text_commentary": (
        lambda n: {"prompt": ask(n), "cypher": say(n), "feedback": gold(n)},
        ("content_completion", "cypher"),
    ),
    "text_holds_prediction": (
        lambda n: {"prompt": ask(n), "x": gold(n), "y": f"{say(n)} So: {n}#", "pred": f"{n}#"},
        ("content_completion", "y"),
    ),
    "text_extracted": (
        lambda n: {"prompt": ask(n), "x": f"{say(n)} So: {n}#", "output": f"{n}#"},
        ("content_completion", "x"),
    ),
    "siblings_same": (
        lambda n: {"prompt": ask(n // 4), "output": gold(n // 4), "x": say(n // 4, n)},
        ("content_completion", "x"),
    ),
    "text_many_turns": (
        lambda n: {"prompt": ask(n), "log": chat(ask(n), say(n)) * 3, "response": gold(n)},
        ("content", "log"),
    ),
    "prompt_constant": (
        lambda n: {"instruction": ask(0), "question": ask(n + 1), "response": say(n)},
        ("content_prompt", "question"),
    ),
    "prompt_missing": (
        lambda n: {"prompt": None if n > 1 else ask(n + 50), "problem": ask(n), "response": say(n)},
        ("content_prompt", "problem"),
    ),
    "score_other": (
        lambda n: checked(n) | {"v": None, "finished": checked(n)["v"]},
        ("score", None),
    ),
    "score_varies": (
        lambda n: answered(n, a_score=5, b_score=n // 4 * 3 % 7),
        ("score", "b_score"),
    ),
    "score_not_quality": (lambda n: answered(n, v=n / 50), ("score", None)),
    "score_advantage": (rewarded, ("score", "b")),
    "score_reference": (checked, ("score", "v")),
    "score_is_match": (
        lambda n: answered(n, gold=str(n), guess=str(n + n % 3), tf=n % 3 == 0),
        ("score", "tf"),
    ),
    "score_missing": (
        lambda n: answered(n) if n else {"lr": 0.1, "r": 0.9},
        ("score", None),
    ),
    "text_described": (
        lambda n: {"prompt": ask(n), "generation_model": f"m-{n % 2}", "answer": say(n)},
        ("content_completion", "answer"),
    ),
    "text_holds_reference": (
        lambda n: {"question": ask(n), "answer": gold(n) * 3, "gold": gold(n) * 2, "x": say(n)},
        ("content_completion", "x"),
    ),
    "text_snapshots": (
        lambda n: {
            "states": [{"conversation": chat(ask(n), say(n)) * k} for k in (1, 2, 3)],
            "log": chat(ask(n), say(n)) * 3,
        },
        ("content", "log"),
    ),
    "text_pair_beside_response": (
        lambda n: answered(n, chosen=gold(n), rejected=f"I will not count crate {n}."),
        ("content_completion", "response"),
    ),
    "step_other": (lambda n: answered(n, level=n // 12), ("step", None)),
    "step_disordered": (lambda n: answered(n, round=n * 2 % 3, reward=1), ("step", None)),
    "converts_badly": (
        lambda n: {"prompt": ask(n), "response": chat("", "")[1:] * (n % 2 + 1), "text": say(n)},
        ("content_completion", "text"),
    ),
}


@pytest.mark.parametrize("feature", CASES)
def test_the_feature_decides(run, monkeypatch, feature):
    record, (name, expected) = CASES[feature]
    write_files(run, {"rollouts.jsonl": list(map(record, range(36)))})

    def chosen():
        return [source["fields"].get(name) for source in detect(run).manifest["rollout_sources"]]

    assert chosen() == [expected]
    monkeypatch.setitem(WEIGHTS, feature, 0)
    assert chosen() != [expected]
