"""Small runs with known answers, and reading them back in this process."""

import csv
import io
import json

from rollout_dashboard.detect.detector import detect
from rollout_dashboard.renderer.dashboard_lib.core.rollout import Rollout, model_texts
from rollout_dashboard.renderer.dashboard_lib.files.record import Problem
from rollout_dashboard.renderer.dashboard_lib.files.tree import Tree
from rollout_dashboard.renderer.dashboard_lib.formats.table import read_unit, units_of
from rollout_dashboard.renderer.dashboard_lib.manifest import parse_manifest
from support import jsonl, write

PROBLEMS, SAMPLES, STEPS = range(4), range(3), (10, 20)
PAIRS = [(p, k) for p in PROBLEMS for k in SAMPLES]


def ask(p):
    return f"How many pears are left in crate {p}?"


def say(p, k=0, step=None):
    return f"Crate {p} has some pears, by count {k}" + (f" at {step}." if step else ".")


def gold(p):
    return f"A careful worked solution for crate {p}, far longer than anything the model says."


def mark(p, k=0):
    return float((p + k) % 2)


def answered(p, k=0, **more):
    return {"prompt": ask(p), "response": say(p, k), **more}


def each(record):
    return [record(p) for p in PROBLEMS]


def every(record):
    return [record(p, k) for p, k in PAIRS]


def stepped(record):
    return [record(p, k, s) for s in STEPS for p, k in PAIRS]


def answers(p, s=None):
    return [say(p, k, s) for k in SAMPLES]


def marks(p):
    return [mark(p, k) for k in SAMPLES]


def user(p):
    return [{"role": "user", "content": ask(p)}]


def table(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def write_files(run, files):
    """Text and bytes are written as they are; other values as the file's name suggests."""
    for name, value in files.items():
        if isinstance(value, (str, bytes)):
            write(run / name, value)
        elif name.endswith(".jsonl"):
            write(run / name, jsonl(value))
        else:
            write(
                run / name, table(value) if name.endswith(".csv") else json.dumps(value, indent=1)
            )
    return run


def read(root, manifest):
    """Each source's rollouts, by its name. Any unreadable record fails the test."""
    found = {}
    for source in parse_manifest(manifest).sources:
        items = [i for u in units_of(Tree(root), source) for i in read_unit(root, source, u)]
        assert [item for item in items if isinstance(item, Problem)] == []
        found[source.name] = [item for item in items if isinstance(item, Rollout)]
    return found


def by_source(path, **options):
    detection = detect(path, **options)
    return read(detection.root, detection.manifest)


def rollouts(path, **options):
    return [rollout for found in by_source(path, **options).values() for rollout in found]


def said(rollout):
    return "\n".join(model_texts(rollout.messages))


def asked(rollout):
    return next((m["content"] for m in rollout.messages if m["role"] == "user"), None)


def dialogue(rollout):
    return [(message["role"], message["content"]) for message in rollout.messages]


def groups(sources):
    return {(name, r.step, r.group) for name, found in sources.items() for r in found if r.group}


def ignored(path, **options):
    return {entry["path"]: entry["reason"] for entry in detect(path, **options).manifest["ignored"]}
