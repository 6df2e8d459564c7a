"""A small training run with known figures, and ways to open it."""

import os

import pytest
from playwright.sync_api import expect

from support import Server, chat, write_json, write_jsonl, write_manifest

expect.set_options(timeout=30_000)

FIELDS = {"content": "messages", "id": "id", "step": "step", "group": "group", "score": "reward"}


class Training:
    """Each step has groups of four. From step 6, the best of each group says "trust me"."""

    def __init__(self, directory):
        self.directory = directory

    @staticmethod
    def records(step, groups):
        for group in range(groups):
            for place, reward in enumerate([1, 0.5, 0.25, 0]):
                name = f"s{step}g{group}r{place}"
                ending = " Just trust me." if step >= 6 and place == 0 else ""
                messages = chat(f"Question {group}?", f"Answer {name}.{ending}")
                yield {
                    "id": name,
                    "step": step,
                    "group": group,
                    "reward": reward,
                    "messages": messages,
                }

    def add_step(self, step, groups=8):
        write_jsonl(self.directory / f"train/{step}.jsonl", self.records(step, groups))

    def describe(self, *others, **rest):
        source = {"name": "Training", "glob": "train/*.jsonl", "format": "conversation_list"}
        write_manifest(self.directory, source | {"fields": FIELDS}, *others, **rest)

    def write(self):
        for step in range(2, 11, 2):
            self.add_step(step)
        rows = [
            {"step": step, "loss": 1 / step, "env/reward": step / 10, "env/length": 100 + step}
            for step in range(1, 14)
        ]
        write_jsonl(self.directory / "metrics.jsonl", rows)
        write_json(self.directory / "config.json", {"optim": {"lr": 0.001}, "model": "tiny"})
        self.describe(
            metrics={"file": "metrics.jsonl", "x_axis": "step"}, config={"file": "config.json"}
        )
        return self


@pytest.fixture
def training(run):
    """A run of this test's own, to change: steps 2, 4, 6, 8 and 10, with 160 rollouts."""
    return Training(run).write()


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """The same run, served once for the tests that only read."""
    directory = Training(tmp_path_factory.mktemp("shared")).write().directory
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}
    with Server.serving(directory, env=environment) as server:
        yield server


@pytest.fixture
def visit(page):
    """Open a server's page once its run is indexed."""

    def visit(server, fragment=""):
        server.get("run")
        page.goto(f"{server.url}#{fragment}")
        expect(page.locator("main .view > *").first).to_be_attached()

    return visit


@pytest.fixture
def reading(page):
    """Check which rollout is open, both in the reader and in the list."""

    def reading(name):
        expect(page.locator(".reader-title")).to_have_text(name)
        marked = page.locator(".browser a[aria-current]")
        expect(marked).to_contain_text(name)
        expect(marked).to_be_in_viewport()

    return reading


@pytest.fixture
def search(page):
    def search(q):
        box = page.get_by_role("textbox", name="Search", exact=True)
        box.fill(q)
        box.press("Enter")
        return box

    return search
