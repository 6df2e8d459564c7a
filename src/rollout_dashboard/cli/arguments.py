"""Every command and flag. docs/commands.md is checked against this."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from .. import __version__

_TAKES_ANY_VALUE = ("-q", "--query", "--sort", "--a", "--b", "--at", "--by", "--of", "--columns")
_FORMATS = ("jsonl", "csv", "md", "parquet", "sft", "dpo")
_SERVING = ("serve", "demo")


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = build_parser(with_server=any(word in _SERVING for word in arguments[:1]))
    if not arguments:
        parser.print_help()
        parser.exit(2)
    options = parser.parse_args(list(_values_attached(arguments)))
    is_local = options.command == "publish" and options.cloudflare is None
    if is_local and (options.r2_bucket or options.dry_run):
        parser.error("--r2-bucket and --dry-run go with --cloudflare")
    return options


def build_parser(*, with_server: bool = True) -> argparse.ArgumentParser:
    """The server's flags come with all its imports, which the other commands do not need."""
    parser = argparse.ArgumentParser(
        prog="rollout-dash", description="Read what the model wrote in any training or eval run."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, *shared: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add = sub.add_argument
        if "run" in shared:
            several = None if name in ("detect", "annotate") else "+"
            add("run", metavar="DIR", nargs=several, help="a run, a folder of runs, or one file")
            add("--depth", type=_count, default=3, metavar="N", help="directories to look down (3)")
        if "query" in shared:
            add("-q", "--query", default="", metavar="QUERY", help="only the rollouts that match")
        if "json" in shared:
            add("--json", action="store_true", help="print JSON")
        if name in _SERVING and with_server:
            from ..renderer.dashboard_lib.server.launch import add_server_options

            add_server_options(sub)
        return sub

    summary = "Find the rollouts, write run.json and copy the dashboard beside it."
    add = command("detect", summary, "run", "json").add_argument
    add("--out", metavar="DIR", help="put the dashboard here instead")
    add("--force", action="store_true", help="replace edited files, keeping backups")
    add("--report-only", action="store_true", help="say what was found and why; write nothing")

    command("serve", "Detect and serve in one step, without writing to the run.", "run")

    add = command("demo", "Serve a generated sample run.").add_argument
    add("--tracer", action="store_true", help="a Tracer tree of Harbor jobs instead")

    add = command("export", "Print the matching rollouts.", "run", "query").add_argument
    add("--sort", default="", metavar="KEY", help="such as score, -chars or meta.NAME")
    add("--limit", type=_count, metavar="N", help="at most this many")
    add("--format", choices=_FORMATS, default="", help="default: by the suffix of --out, or jsonl")
    add("--columns", default="", metavar="A,B", help="flat rows of just these columns")
    add("--out", metavar="FILE", help="write here instead of printing")
    add("--best", action="store_true", help="with sft or dpo: one example or pair a task")
    add("--excel", action="store_true", help="CSV that Excel opens correctly")
    add("--tokens", action="store_true", help="with jsonl: add each rollout's per-token tracks")
    add("--tokenizer", metavar="FILE", help="a tokenizer.json with which to decode token ids")

    command("columns", "List the columns that queries, sorts and exports can use.", "run", "json")

    summary = "Save your own values, such as a judge's, as the columns my.NAME."
    add = command("annotate", summary, "run", "json").add_argument
    add("file", nargs="?", metavar="FILE", help="JSON Lines or CSV; - for standard input")
    add("--on", default="key", metavar="COLUMN", help="the column that rows match on (key)")
    add("--remove", metavar="NAME", help="remove these columns instead")

    add = command(
        "stats", "Print totals and per-step figures.", "run", "query", "json"
    ).add_argument
    add("--by", default="", metavar="COLUMN", help="a mean and interval for each of its values")
    add("--of", default="", metavar="COLUMN", help="the column to average (score)")

    summary = "Print what the model started or stopped doing, and when."
    add = command("changes", summary, "run", "query", "json").add_argument
    add("--a", default="", metavar="QUERY", help="the first set")
    add("--b", default="", metavar="QUERY", help="the second set")
    add("--at", default="", metavar="STEP", help="compare before and after this step")
    add("--rewarded", action="store_true", help="compare losers and winners within groups")

    summary = "Print whether the reward is sound: misgraded answers, components and what wins."
    command("audit", summary, "run", "query", "json")

    summary = "Say which of two runs or queries scores higher, and whether that is real."
    add = command("compare", summary, "run", "query", "json").add_argument
    add("--a", default="", metavar="QUERY", help="the baseline (the first run)")
    add("--b", default="", metavar="QUERY", help="what to compare with it (the second run)")
    add("--of", default="", metavar="COLUMN", help="the column to compare (score)")
    add("--by", default="", metavar="COLUMN", help="split the difference by its values")
    add("--on", default="", metavar="SOURCE", help="the source to use, such as eval")
    add("--steps", default="", metavar="STEPS", help="late, all, or a range such as 100..200")
    add("--replicates", default="", metavar="COLUMN", help="the column that tells seeds apart")
    add("--limit", type=_count, metavar="N", help="list this many tasks gained, and lost")

    summary = "Print the tasks that are never solved, always solved, improved or regressed."
    add = command("tasks", summary, "run", "query", "json").add_argument
    add("--kind", default="", metavar="KIND", help="such as never, always or regressed")
    add("--limit", type=_count, default=20, metavar="N", help="at most this many (20)")
    add("--solved", type=float, metavar="SCORE", help="the least score that counts as solved")

    summary = "Write the dashboard as a static site, or deploy it to Cloudflare Pages."
    _add_publishing(command("publish", summary, "run", "query"))

    add = command("skill", "Print the agent skill.").add_argument
    add("--install", metavar="DIR", help="write it to DIR/rollout-dashboard/ instead")
    return parser


def _add_publishing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--out", metavar="SITE", help="a folder that is empty, or an earlier publish")
    add("--cloudflare", metavar="PROJECT", help="the Pages project to deploy to")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--previews-only", action="store_true", help="clip each rollout to a preview")
    add("--no-text", action="store_true", help="publish figures, and no text from the run")
    add = parser.add_argument
    add("--r2-bucket", metavar="BUCKET", help="with --cloudflare: keep full traces in this bucket")
    add("--yes", action="store_true", help="with --cloudflare: do not ask first")
    add("--dry-run", action="store_true", help="with --cloudflare: say what would be uploaded")


def _values_attached(arguments: list[str]) -> Iterator[str]:
    """argparse takes `-score` in `--sort -score` for a flag, but accepts `--sort=-score`."""
    words = iter(arguments)
    for word in words:
        value = next(words, None) if word in _TAKES_ANY_VALUE else None
        if value is None:
            yield word
        else:  # an ASCII locale leaves the bytes of other letters undecoded
            text = value.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
            yield f"{'--query' if word == '-q' else word}={text}"


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)
