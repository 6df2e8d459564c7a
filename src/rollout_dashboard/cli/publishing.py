"""`publish`."""

from __future__ import annotations

import os
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from ..location import every_existing
from ..publish import cloudflare
from ..publish.disclosure import Text
from ..publish.site import Site, check_destination, write_site
from ..renderer.dashboard_lib.core import limits
from ..renderer.dashboard_lib.core.failure import Failure
from .asking import indexed_run
from .terminal import counted, say, show_progress


def publish(options: Namespace) -> None:
    text = Text.NONE if options.no_text else Text.PREVIEWS if options.previews_only else Text.FULL
    if options.cloudflare is not None:
        _to_cloudflare(options, text)
        return
    out = Path(os.path.abspath(os.path.expanduser(options.out)))
    for location in every_existing(options.run):
        check_destination(out, location)
    _write(options, out, text, limits.MB)
    say("", f"Published to {out}. To look at it: python -m http.server -b localhost -d {out}")


def _to_cloudflare(options: Namespace, text: Text) -> None:
    target = cloudflare.Target(options.cloudflare, options.r2_bucket)
    command = [] if options.dry_run else cloudflare.find_wrangler()
    if text is Text.FULL and not target.bucket:
        say("Without --r2-bucket, metrics and bounded previews are published, not full traces.")
        text = Text.PREVIEWS
    with tempfile.TemporaryDirectory(prefix="rollout-dashboard-") as scratch:
        work = Path(scratch)
        size = cloudflare.SHARD_BYTES if target.bucket else limits.MB
        objects = cloudflare.stage(work, _write(options, work / "site", text, size).data, target)
        say("", f"It goes to the Pages project {target.project}, replacing what is there.")
        if target.bucket:
            say(f"{len(objects):,} files of traces go to the R2 bucket {target.bucket}.")
        say("The site will be PUBLIC, unless Cloudflare Access guards it.")
        if options.dry_run:
            say("This was a dry run: nothing was uploaded.")
            return
        if not options.yes and not _is_confirmed():
            raise Failure("Nothing was uploaded. To publish without being asked, add --yes.")
        try:
            url = cloudflare.deploy(command, work, objects, target, show_progress)
        finally:
            show_progress("", None)
    say(url)


def _is_confirmed() -> bool:
    sys.stdout.flush()
    print("Publish? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _write(options: Namespace, out: Path, text: Text, shard_bytes: int) -> Site:
    with indexed_run(options) as run:
        try:
            site = write_site(run, out, options.query, text, show_progress, shard_bytes)
        finally:
            show_progress("", None)
    parts = {
        "metrics": site.has["metrics"],
        "config": site.has["config"],
        "the job board": site.has["tracer"],
        counted(site.notes, "note"): site.notes,
        f"{counted(site.user_columns, 'column')} of your own": site.user_columns,
        "the run's file names": True,
    }
    matching = f" matching {options.query}" if options.query else ""
    say(
        f"The site has {counted(site.rollouts, 'rollout')}{matching}. {text.value}",
        f"It also has: {', '.join(name for name, is_there in parts.items() if is_there)}.",
        f"Redacted {counted(site.credentials, 'credential')} and shortened "
        f"{counted(site.paths, 'absolute path')}. "
        "Only secrets with a known name or shape are found.",
        f"{site.files:,} files, {site.bytes / 1e6:,.1f} MB.",
    )
    return site
