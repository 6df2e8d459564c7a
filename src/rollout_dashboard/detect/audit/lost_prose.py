"""Prose that is in a run's files and in none of its rollouts, where the model's text may hide."""

from __future__ import annotations

from collections.abc import Iterator

from ...renderer.dashboard_lib.files.tree import Tree
from ..clauses import clauses_in
from ..sample import opening_of
from ..text_logs import may_be_log
from ..walk import STRUCTURED
from .account import Account

_NOTICEABLE, _FEW_CLAUSES = 0.15, 5
_MOST_UNREAD, _BYTES_OF_EACH, _BYTES_OF_ALL = 60, 1 << 20, 3 << 20


def lost_in_read_files(account: Account) -> dict[str, tuple[float, str]]:
    """By source. Such prose is only in a rollout's `meta`, or between a log's samples."""
    lost: dict[str, dict[str, str]] = {}
    for file in (file for read in account.inferred for file in read.files):
        if file.path not in lost:
            lost[file.path] = _lost(account, opening_of(account.root / file.path, file.bytes_read))
    if not (share := _share(account, lost)):
        return {}
    path = max(lost, key=lambda path: len(lost[path]))
    sentence = f"Much prose in {path} is in no message, such as {_example(lost[path])!r}."
    holders = (read for read in account.inferred if any(f.path == path for f in read.files))
    return {read.name: (share, sentence) for read in holders}


def lost_in_unread_files(account: Account) -> dict[str, tuple[float, str]]:
    """The same for the run's first source. Only a run that was read whole can tell a copy."""
    if not account.is_whole or not account.inferred:
        return {}
    lost = {path: _lost(account, text) for path, text in _unread_texts(account)}
    if not (share := _share(account, lost)):
        return {}
    path = max(lost, key=lambda path: len(lost[path]))
    # None of it is quoted, since the doubts are published with a run and its unread files are not.
    sentence = f"{path} is not read, but has much prose that is in no rollout."
    return {account.inferred[0].name: (share, sentence)}


def _unread_texts(account: Account) -> Iterator[tuple[str, str]]:
    listed = [entry["path"] for entry in account.manifest.get("ignored", [])]
    paths = Tree(account.root).glob([path for path in listed if _may_hold_text(path)])
    budget = _BYTES_OF_ALL
    for path, _ in zip(paths, range(_MOST_UNREAD), strict=False):
        if not (account.root / path).is_file():
            continue  # opening a pipe would wait for its writer
        text = opening_of(account.root / path, min(budget, _BYTES_OF_EACH))
        budget = max(0, budget - len(text))
        if "\0" not in text[:2000]:
            yield path, text


def _may_hold_text(path: str) -> bool:
    is_data = path.rpartition(".")[2] in STRUCTURED | {"yaml", "yml"} or may_be_log(path)
    return is_data and not path.endswith("/") and "/." not in f"/{path}"


def _lost(account: Account, text: str) -> dict[str, str]:
    return {key: clause for key, clause in clauses_in(text).items() if key not in account.shown}


def _share(account: Account, lost: dict[str, dict[str, str]]) -> float:
    """Of the lost prose and the model's together. 0 if it is too little to mention."""
    count = len({key for own in lost.values() for key in own})
    share = count / (count + len(account.said) + _FEW_CLAUSES)
    return share if share > _NOTICEABLE else 0


def _example(clauses: dict[str, str]) -> str:
    """An early one, so that it stays the same as a live run grows."""
    longest = max(list(clauses.values())[:12], key=len)
    return longest if len(longest) <= 60 else longest[:60].rpartition(" ")[0] or longest[:30]
