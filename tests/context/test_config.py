"""Settings are flattened, and their secrets never shown."""

import json

import pytest

from rollout_dashboard.renderer.dashboard_lib.context.config import flatten_settings, read_config
from rollout_dashboard.renderer.dashboard_lib.context.secrets import REDACTED, redact_text
from rollout_dashboard.renderer.dashboard_lib.files.record import Unreadable
from support import write

NESTED = {"model": {"name": "é", "rank": 8}, "tools": ["a"]}
MADE_UP = "a1B2" * 9


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.json", json.dumps(NESTED)),
        ("c.json", '// mine\n{"model": {"name": "é", # why\n "rank": 8,}, "tools": ["a",],}'),
        ("c.json", f"```json\n{json.dumps(NESTED)}\n```"),
        ("c.yaml", "model:\r\n  name: é\r\n  rank: 8\r\ntools:\r\n- a\r\n"),
        ("c.toml", 'tools = ["a"]\n[model]\nname = "é"\nrank = 8\n'),
    ],
)
def test_each_notation(run, name, text, encoding):
    flat = read_config(write(run / name, text.encode(encoding)))
    assert flat == {"model.name": "é", "model.rank": 8, "tools": '["a"]'}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.json", '{\n"a": 1 "b": 2}', "line 2"),
        ("c.json", "{'a': 1}", "json.dumps"),
        ("c.json", "[" * 100_000, "nested too deeply"),
        ("c.toml", "a = 1\nb = \n", "line 2"),
        ("c.yaml", "just words", "named settings"),
    ],
    ids=range(5),
)
def test_a_mistake_is_explained(run, name, text, cause):
    with pytest.raises(Unreadable, match=cause):
        read_config(write(run / name, text))


@pytest.mark.parametrize(
    "settings",
    [
        {"api_key": "hush"},
        {"wandb": {"apiKey": "hush"}},
        {"hub_token": "hush"},
        {"db": {"password": ["hush"]}},
        {"env": {"SOME_SERVICE_KEY": "hush"}},
        {"env": [{"name": "HF_TOKEN", "value": "hush"}]},
        {"argv": ["--api-key", "hush"]},
        {"command": "HF_TOKEN=hush python train.py"},
        {"url": "postgres://me:hush@db/runs"},
        {"headers": {"Authorization": "hush"}},
        {"note": f"use sk-hush{MADE_UP}"},
    ],
)
def test_secrets_are_hidden(settings):
    shown = json.dumps(flatten_settings(settings))
    assert "hush" not in shown and REDACTED in shown


def test_settings_that_only_sound_secret_stay():
    settings = {"max_tokens": 512, "eos_token": "<|end|>", "pad_token": "pad", "prompt_key": "q"}
    settings |= {"tokenizer": "bpe", "api_key": "${KEY}", "use_auth_token": True, "hf_token": None}
    assert flatten_settings(settings) == settings


def test_credentials_in_prose_are_counted():
    text = f"Try hf_{MADE_UP}, or Bearer {MADE_UP}. The task-oriented key is a token."
    kept = f"Try {REDACTED}, or Bearer {REDACTED}. The task-oriented key is a token."
    assert redact_text(text) == (kept, 2)
