"""Write a run as a folder that any static host can serve, under any path."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import tempfile
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from ..renderer.dashboard_lib.core import limits, own_files
from ..renderer.dashboard_lib.core.failure import Failure
from ..renderer.dashboard_lib.index.site_tables import short_prompts
from ..renderer.dashboard_lib.runs.question import Question
from ..renderer.dashboard_lib.runs.run import Run
from ..renderer.dashboard_lib.server import assets
from .answers import Answers
from .disclosure import Disclosure, Text
from .listing import Listing, Progress
from .no_text import NoText
from .scrub import Scrubber
from .store import Store
from .writers import Writers

_BACK_END = Path(__file__).resolve().parent / "web"
_OWN_NAMES = (*own_files.PAGE_FILES, own_files.LIBRARY, own_files.SITE_MARKER, "404.html")
_DATA = re.compile(r"data-[0-9a-f]{8}")
_NOT_FOUND = '<!doctype html><html lang="en"><title>Not found</title>Not found.</html>\n'


@dataclass
class Site:
    """What was published, for telling the user."""

    data: str  # the folder of this publish's data
    text: Text
    rollouts: int
    notes: int
    user_columns: int
    has: dict[str, bool]
    credentials: int
    paths: int
    files: int
    bytes: int


def check_destination(out: Path, root: Path) -> None:
    """Raises Failure unless `out` is new, empty or an earlier publish."""
    if root.is_relative_to(out):
        raise Failure(f"{out} holds the run itself. Publish to another folder.")
    is_free = out.is_dir() and (not any(out.iterdir()) or (out / own_files.SITE_MARKER).is_file())
    if os.path.lexists(out) and not is_free:
        raise Failure(f"{out} is not empty, and not an earlier publish. Choose another folder.")


def write_site(
    run: Run, out: Path, query: str, text: Text, progress: Progress, shard_bytes: int = limits.MB
) -> Site:
    """Each publish has a data folder of its own, so a browser's cache cannot mix two."""
    data, marker = f"data-{secrets.token_hex(4)}", out / own_files.SITE_MARKER
    scrubber, store = Scrubber(run.root), Store(out / data)
    run.verify_index()  # a narrowed index cannot be rebuilt half-way
    with run.select(Question(), query) as chosen:
        if query and not chosen.count():
            raise Failure(f"No rollout matches {query}, so there is nothing to publish.")
        prompts = short_prompts(chosen) if text is Text.NONE else ()
        disclosure = Disclosure(text, scrubber, NoText(prompts, chosen.source_names().values()))
        run.index.measure_in_background()  # workers measure while this process goes on
        run.index.narrow(chosen.rowids(), disclosure.label)
    out.mkdir(parents=True, exist_ok=True)
    if not marker.exists():  # from the start, so that a publish that is cut short can be redone
        marker.write_text("{}\n")
    try:
        with Writers(out / data / "parts") as writers, tempfile.TemporaryFile() as held:
            # The order keeps every core busy: the tasks need no measures, and the analyses,
            # which run in this process, need none of the writers' work.
            answers = Answers(run, held, disclosure, progress, is_subset=bool(query))
            answers.ask_unmeasured()
            progress("Measuring rollouts", 0)
            rollouts = Listing(run, store, disclosure, writers)
            rollouts.start(shard_bytes)
            answers.ask_measured()
            listing = rollouts.finish(progress)
            summary = answers.write(store)
    except BaseException:
        shutil.rmtree(out / data, ignore_errors=True)
        raise
    subset = " of some of the run's rollouts" if query else ""
    now = datetime.now(timezone.utc)
    about = {
        "live": False,
        "version": data,
        "published": f"A copy{subset}, published on {now:%Y-%m-%d}. {text.value}",
        "published_at": f"{now:%Y-%m-%dT%H:%M:%SZ}",
    }
    _copy_page(out)
    Store(out).put(
        own_files.SITE_MARKER.removesuffix(".json"),
        {"data": data, "parts": store.parts, "has_text": text is not Text.NONE, **listing}
        | {"run": disclosure.answer("run", summary) | about},
    )
    for earlier in out.iterdir():
        if _DATA.fullmatch(earlier.name) and earlier.name != data:
            shutil.rmtree(earlier)
    own = [out / name for name in (*_OWN_NAMES, data)]
    sizes = [f.stat().st_size for top in own for f in (top, *top.rglob("*")) if f.is_file()]
    hidden = scrubber.credentials + answers.config_secrets, scrubber.paths
    shown = listing["count"], answers.notes, rollouts.user_columns, summary["has"]
    return Site(data, text, *shown, *hidden, len(sizes), sum(sizes))


def _copy_page(out: Path) -> None:
    shutil.rmtree(out / own_files.LIBRARY, ignore_errors=True)
    for name in assets.asset_names():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes((assets.RENDERER / name).read_bytes())
    web = out / own_files.LIBRARY / "web"
    shutil.copytree(_BACK_END, web, dirs_exist_ok=True, copy_function=shutil.copyfile)
    # A static host sends no policy of its own.
    page = (out / "index.html").read_bytes()
    policy = assets.content_security_policy(page)
    tag = f'<head>\n    <meta http-equiv="Content-Security-Policy" content="{policy}" />'
    (out / "index.html").write_bytes(page.replace(b"<head>", tag.encode(), 1))
    (out / "404.html").write_text(_NOT_FOUND)  # without one, Pages answers with index.html
