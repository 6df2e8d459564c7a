"""Facts about a run's rollouts that make a misreading likelier, each as a sentence for the user."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from ...renderer.dashboard_lib.core import fieldpath
from ...renderer.dashboard_lib.formats.fields import spelled_paths
from ..ranking.columns import Columns, names_in
from ..ranking.text_model import TextModel
from ..readings import GUESS
from .account import Account, FileRead, SourceRead
from .lost_prose import lost_in_read_files, lost_in_unread_files

_TEXT_FIELDS = ("content_completion", "content", "content_chosen")
_PLAINLY_A_REPLY = 4.5  # log-odds
_CLEAR_LEAD = 0.9
_LONG_REPLY, _OPENING = 100, 300

# By a source's name: how far the fact holds for it, from 0 to about 1, and what to say.
Facts = dict[str, tuple[float, str]]


class Finding(NamedTuple):
    """One kind of fact, and the sources that it holds for."""

    kind: str
    amount: float
    sentences: dict[str, str]  # by source


def findings_of(account: Account) -> list[Finding]:
    """Those that hold for any inferred source."""
    found = []
    for kind, check in CHECKS.items():
        if facts := check(account):
            most = max(amount for amount, _ in facts.values())
            said = {name: text for name, (amount, text) in facts.items() if amount > 0.75 * most}
            found.append(Finding(kind, most, said))
    return found


def _text_path(read: SourceRead) -> str:
    specs = (read.source.fields.get(name) for name in _TEXT_FIELDS)
    return next((path for spec in specs for path in spelled_paths(spec)), "")


def _unlike_a_reply(account: Account) -> Facts:
    facts: Facts = {}
    for read in {_text_path(read): read for read in account.inferred}.values():
        records = [record for file in read.files for record in file.records[:64]][:64]
        columns, wanted = Columns(records, ""), names_in(fieldpath.parse(_text_path(read)))
        model = TextModel(columns, read.files[0].path)
        own = (model.log_odds(column) for column in columns.all if names_in(column.path) == wanted)
        odds = max((value for value in own if value is not None), default=1)
        if odds < _PLAINLY_A_REPLY:
            taken = repr(".".join(wanted)) if wanted else "each text"
            sentence = f"Took {taken} as the model's text, but it is not a typical reply."
            amount = min(1, (_PLAINLY_A_REPLY - odds) / _PLAINLY_A_REPLY)
            alike = (other for other in account.inferred if _text_path(other) == _text_path(read))
            facts |= {other.name: (amount, sentence) for other in alike}
    return facts


def _guessed(account: Account) -> Facts:
    guesses = {r.name: GUESS.search(r.source.entry.get("notes", "")) for r in account.inferred}
    return {name: (1, found[0]) for name, found in guesses.items() if found}


def _close_rival(account: Account) -> Facts:
    facts: Facts = {}
    for entry in (read.source.entry for read in account.inferred):
        if entry["confidence"] < _CLEAR_LEAD:
            labels = (other["label"] for other in entry.get("alternatives", [])[:1])
            other = "".join(f": {label[0].lower()}{label[1:]}" for label in labels)
            facts[entry["name"]] = 1, f"Another reading is not far behind{other}."
    return facts


def _printed(account: Account) -> Facts:
    """A table's borders leave no doubt about where its rows end."""
    splits = {read.name: read.source.entry.get("text_log") for read in account.inferred}
    sentence = "It is cut out of printed text, so check where its samples end, and their steps."
    return {n: (1, sentence) for n, own in splits.items() if own and own.get("holds") != "table"}


def _several_a_record(account: Account) -> Facts:
    facts: Facts = {}
    for read in account.inferred:
        path = fieldpath.parse(_text_path(read))
        if fieldpath.fans_out(path) and any(len(f.rollouts) > len(f.records) for f in read.files):
            holder = repr(".".join(names_in(path))) if names_in(path) else "a record"
            sentence = f"Took each item of {holder} as a rollout, but they may be parts of one."
            facts[read.name] = 1, sentence
    return facts


def _unreadable(account: Account) -> Facts:
    return {
        read.name: (1, f"Some records of {file.path} cannot be read in this way.")
        for read in account.inferred
        for file in read.files
        if file.problems
    }


def _unlike_the_largest(account: Account) -> Facts:
    """One script writes one layout, so another is often an input, a report or a later stage."""

    def layout(read: SourceRead) -> object:
        labels = read.source.entry.get("text_log", {}).get("labels")
        return _text_path(read), read.source.fields.get("content_prompt"), labels

    main = max(account.sources, key=lambda read: len(read.rollouts), default=None)
    sentence = "It is laid out unlike {}, so one may be an input, a report or a copy."
    return {
        read.name: (1, sentence.format(main.name))
        for read in account.inferred
        if main and layout(read) != layout(main) and read.source.patterns != main.source.patterns
    }


def _repeated_replies(account: Account) -> Facts:
    holders: dict[str, list[FileRead]] = defaultdict(list)
    openings = {file: _long_openings(file) for read in account.sources for file in read.files}
    for file, own in openings.items():
        for start in own:
            holders[start].append(file)
    facts: Facts = {}
    for read in account.inferred:
        for file in read.files:
            shared = [holders[start] for start in openings[file] if len(holders[start]) > 1]
            if len(shared) > 0.7 * len(file.rollouts) > 0:
                other = next(holder.path for holder in shared[0] if holder is not file)
                other = "another of its fields" if other == file.path else other
                sentence = f"Most replies in {file.path} are also in {other}, and both count."
                facts.setdefault(read.name, (1, sentence))
    return facts


def _long_openings(file: FileRead) -> dict[str, None]:
    long = (reply for reply in file.replies if len(reply) > _LONG_REPLY)
    return {"".join(reply[: 2 * _OPENING].split())[:_OPENING]: None for reply in long}


CHECKS: dict[str, Callable[[Account], Facts]] = {
    "the text is not a typical reply": _unlike_a_reply,
    "a role is guessed": _guessed,
    "another reading is close": _close_rival,
    "it is a text log": _printed,
    "a record gives several rollouts": _several_a_record,
    "records cannot be read": _unreadable,
    "sources are laid out differently": _unlike_the_largest,
    "replies are in two files": _repeated_replies,
    "prose in a source's file is in no rollout": lost_in_read_files,
    "prose in an unread file is in no rollout": lost_in_unread_files,
}
