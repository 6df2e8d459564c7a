"""Small runs of seeded filler text, in which a test plants whatever it wants found."""

import itertools
import json
import random

from support import chat, dash, write_jsonl, write_manifest

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_WORDS = ["".join(pair) for pair in itertools.product(_SYLLABLES, repeat=2)][::5]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_HAN = [chr(code) for code in range(0x5B50, 0x5B50 + len(_WORDS))]
FIELDS = {
    "content": "messages",
    "score": "reward",
    "step": "step",
    "task": "task",
    "group": "group",
}


def prose(rng, words=30):
    return " ".join(rng.choices(_WORDS, cum_weights=_ZIPF, k=words)) + ". "


def unspaced_prose(rng, letters=30):
    return "".join(rng.choices(_HAN, cum_weights=_ZIPF, k=letters))


def record(step, task, answer, reward=None, prompt=None):
    messages = chat(prompt or f"Problem {task}.", answer) if isinstance(answer, str) else answer
    return {"step": step, "task": task, "group": task, "messages": messages, "reward": reward}


def write_run(directory, records=None, *, fields=FIELDS, **sources):
    sources = sources or {"train": records}
    for name, rows in sources.items():
        write_jsonl(directory / f"{name}.jsonl", rows)
    entries = (
        {"name": name, "file": f"{name}.jsonl", "format": "conversation_list", "fields": fields}
        for name in sources
    )
    write_manifest(directory, *entries)
    return directory


def training_run(directory, answer, *, seed=0, steps=6, tasks=60, siblings=2):
    """Every task at every step. `answer(rng, is_late)` gives the text, or that and a score."""
    rng, records = random.Random(seed), []
    for step, task, _ in itertools.product(range(steps), range(tasks), range(siblings)):
        given = answer(rng, step >= steps / 2)
        records.append(record(step, f"t{task}", *(given if type(given) is tuple else [given])))
    return write_run(directory, records)


def sometimes(text, share=0.4):
    """An answer with `text` in its middle, in a share of late rollouts."""
    return lambda rng, is_late: prose(rng) + text * (is_late and rng.random() < share) + prose(rng)


def changes(directory, *flags):
    return json.loads(dash("changes", directory, "--json", *flags).stdout)


def phrases(answer):
    return [finding["phrase"] for finding in answer["phrases"]]
