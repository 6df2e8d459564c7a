"""A stretch of a log with what each line does in the split, and changing that for one line."""

from __future__ import annotations

import re
from typing import Any

from ...files.record import Record
from ...files.text_log.cleaning import LOGGER_PREFIX, cleaned, decoded
from ...files.text_log.converting import END_TOKEN, converted
from ...files.text_log.split import (
    ANY_LINE,
    ANYWHERE,
    MESSAGE_START,
    PARAGRAPH,
    STEP_SLOT,
    is_rule,
    marker_pattern,
    split_of,
)
from ...files.text_log.tables import SEPARATORS, split_into, usual_rows
from ...formats.templates import find_template
from ...manifest import ManifestError

_LINES_SHOWN, _LONGEST_LINE = 80, 240
_LABEL = re.compile(r"\s*\[[^\]\d]{1,40}\]:?|.{1,120}?(?:(?<!\d):|:(?!\d)|\uff1a)(?:\*\*)?")
_HEADER = re.compile(r".{1,60}?\d+")
_TITLE = re.compile(r".{1,60}")
_TOKENS = re.compile(r"\s*(?:<[^<>/]{1,40}>:? ?|\[INST\]){1,3}")
_WORDS = re.compile(r"\s*\S{1,40}(?: +[^\w\s]{1,3}(?= ))?")
_BARE_SPLITS: dict[str, dict[str, Any]] = {
    "The whole file": {},
    "Each line": {"start": [ANY_LINE]},
    "Each paragraph": {"start": [PARAGRAPH], "from_top": True},
}
_SEPARATOR_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons"}
_STEP = re.compile(r"(?i)(.{0,120}?(?:step|iter\w*|epoch|round|update)\W{0,3}|\D{0,120})\d+(\W?)")
_LISTS = ("start", "labels", "one_line", "repeated", "end")
# What a line can be made, and the lists that its marker then joins.
_USES = {
    "": (),
    "start": ("start",),
    "start label": ("start", "labels"),
    "label": ("labels",),
    "value": ("labels", "one_line"),
    "sibling": ("labels", "repeated"),
    "sibling value": ("labels", "one_line", "repeated"),
    "end": ("end",),
    "step": (),
    "start user": ("start", "labels"),
    **dict.fromkeys(("user", "assistant", "tool"), ("labels",)),
}
# Those that make a label a turn of one conversation, and its role.
TURN_USES = {"start user": "user", "user": "user", "assistant": "assistant", "tool": "tool"}


def lines_shown(
    entry: dict[str, Any], data: bytes, record: Record | None, request: dict[str, Any]
) -> dict[str, Any]:
    """From the line that is asked for or searched for, or else from the shown record's."""
    lines, first = _lines(entry, data), request.get("line")
    if type(first) is not int:
        first = max(0, (record.line or 1) - 3) if record else 0
    is_missing = False
    if wanted := str(request.get("find") or "").lower():
        order = [*range(first + 3, len(lines)), *range(min(first + 3, len(lines)))]
        found = next((n for n in order if wanted in lines[n].lower()), None)
        first, is_missing = (first, True) if found is None else (found - 2, False)
    first = max(0, min(first, len(lines) - 1))
    shown = [
        {"number": n + 1, "text": lines[n][:_LONGEST_LINE], "use": _use(entry, lines[n])}
        for n in range(first, min(first + _LINES_SHOWN, len(lines)))
        if lines[n].strip()
    ]
    return {
        "first": first,
        "page": _LINES_SHOWN,
        "total": len(lines),
        "lines": shown,
        "is_missing": is_missing,
        "inline": [m[3:] for m in _listed(entry, "labels") if m.startswith(ANYWHERE)],
        "splits": plain_splits(data),
    }


def plain_splits(data: bytes) -> list[dict[str, Any]]:
    """The splits that need no marked line, each a `label` and a `text_log`."""
    splits = dict(_BARE_SPLITS)
    text = cleaned(decoded(data[: 1 << 16]))[1:].rpartition("\n")[0]
    if data.lstrip()[:5].lower() in (b"<!doc", b"<html"):
        splits["The page's text"] = {"convert": "html"}
    if token := END_TOKEN.search(text):
        ended = {"convert": "end tokens", "start": [token[0]], "from_top": True}
        splits[f"Each text that ends in {token[0]}"] = ended
    for separator in filter(text.__contains__, SEPARATORS):
        rows, others = usual_rows(text, separator)
        if len(rows) > max(1, others) and len(rows[0]) > 1:
            name = _SEPARATOR_NAMES.get(separator, separator.strip())
            splits.setdefault(f"Each row, split at {name}", split_into(rows, separator))
    return [{"label": label, "text_log": split} for label, split in splits.items()]


def with_inline_label(entry: dict[str, Any], data: bytes, label: str) -> dict[str, Any]:
    """The split once a text within a line is a label; or no longer, if it was one."""
    marker, labels = ANYWHERE + label.strip(), _listed(entry, "labels")
    if marker in labels:
        return entry | {key: [m for m in _listed(entry, key) if m != marker] for key in _LISTS}
    lines = _lines(entry, data)
    first = next((n for n, line in enumerate(lines) if label.strip() in line), None)
    if first is None or not label.strip():
        raise ManifestError(f"No line holds {label[:80]!r}. Letter case counts.")
    entry = entry | {"start": _listed(entry, "start"), "labels": [*labels, marker]}
    return entry | {"labels": _in_printed_order(entry, lines, first)}


def with_line_as(entry: dict[str, Any], data: bytes, mark: dict[str, Any]) -> dict[str, Any]:
    """The split once lines like line `mark["line"]` have the use `mark["use"]`, and no other."""
    number, use = mark.get("line"), str(mark.get("use") or "")
    lines = _lines(entry, data)
    if type(number) is not int or not 0 < number <= len(lines) or use not in _USES:
        raise ManifestError("That line is no longer in the log. Reload the page.")
    entry = {} if entry.get("separator") or entry in _BARE_SPLITS.values() else dict(entry)
    if use and "timestamps" not in entry and LOGGER_PREFIX.match("\n" + lines[number - 1]):
        entry["timestamps"] = "messages"
        lines = _lines(entry, data)
    line = lines[number - 1]
    for key in _LISTS:
        entry[key] = [marker for marker in _listed(entry, key) if not _opens(marker, line)]
    entry["turns"] = {k: v for k, v in entry.get("turns", {}).items() if k in entry["labels"]}
    if _matches(entry.get("step", ""), line):
        entry["step"] = entry["step_is_below"] = None
    for key in _USES[use]:
        entry[key].append(_marker(line, lines))
    if use in TURN_USES:
        entry["turns"] |= {entry["labels"][-1]: TURN_USES[use]}
    if use == "step":
        if not (found := _STEP.match(line)):
            raise ManifestError("This line has no number to take as the step.")
        entry["step"], entry["progress_bar"] = f"{found[1]}{STEP_SLOT}{found[2]}".rstrip(), None
    if use.startswith("start"):
        entry["each"] = entry["skip_empty"] = None
        template = find_template("\n".join(lines[number - 1 : number + 60]))
        is_chat = use == "start" and template and _TOKENS.match(line)
        entry["holds"] = "object" if line.startswith(("{", "[{")) else "chat" if is_chat else None
    entry["labels"] = _in_printed_order(entry, lines, number - 1)
    entry["text"] = entry.get("text") or (
        bool(entry["labels"]) and set(entry["labels"]) <= set(entry["one_line"])
    )
    return {key: value for key, value in entry.items() if value}


def _lines(entry: dict[str, Any], data: bytes) -> list[str]:
    try:
        split = split_of(entry)
    except ValueError as error:
        raise ManifestError(f"text_log.{error}") from None
    text = decoded(converted(data, split.conversion))
    return cleaned(text, split.timestamps, split.prefix).replace(MESSAGE_START, "").split("\n")[1:]


def _listed(entry: dict[str, Any], key: str) -> list[str]:
    value = entry.get(key) or []
    return [value] if isinstance(value, str) else list(value)


def _matches(marker: str, line: str) -> bool:
    """A marker of several lines is shown on its last."""
    last = marker.rpartition("\n")[2]
    return bool(marker) and bool(re.search(marker_pattern(last), "\n" + line[:2000]))


def _opens(marker: str, line: str) -> bool:
    """A label further along a line is not that line's use."""
    is_inline = marker.startswith(ANYWHERE) and not is_rule(marker)
    return _matches(marker.removeprefix(ANYWHERE) if is_inline else marker, line)


def _use(entry: dict[str, Any], line: str) -> str:
    own = {key for key in _LISTS if any(_opens(marker, line) for marker in _listed(entry, key))}
    if role := next((r for m, r in entry.get("turns", {}).items() if _opens(m, line)), None):
        return "start user" if "start" in own else str(role)
    if "start" in own:
        return "start label" if "labels" in own else "start"
    if "labels" in own:
        return next(use for use, keys in _USES.items() if set(keys) == own - {"end"})
    return "step" if _matches(entry.get("step", ""), line) else "end" if own else ""


def _marker(line: str, lines: list[str]) -> str:
    """As much of a line as recurs: its label, or else its header, its title or its first word."""
    if is_rule(line):
        return line.rstrip()[:400]
    line = line.rstrip().removeprefix(ANYWHERE).replace(STEP_SLOT, "")
    text = "\n" + "\n".join(lines[:20_000])

    def openings(*forms: re.Pattern[str]) -> dict[str, int]:
        found = (own[0].rstrip() for form in forms if (own := form.match(line)))
        return {m: len(re.findall(marker_pattern(m), text)) for m in found if m.strip(". \t")}

    labels, others = openings(_TOKENS, _LABEL), openings(_HEADER, _TITLE, _WORDS)
    if any(count > 1 for marker, count in others.items() if marker.strip("# ")):
        others = {m: count for m, count in others.items() if m.strip("# ")}  # `##` opens `###` too
    most = max([*labels.values(), *others.values()], default=0)
    usual = [marker for marker, count in labels.items() if count >= min(2, most)]
    usual += [marker for marker, count in others.items() if 2 * count > most]
    return next(iter(usual), line[:400])


def _in_printed_order(entry: dict[str, Any], lines: list[str], near: int) -> list[str]:
    """The order within the sample that holds the line `near`."""
    above = range(near, max(near - 500, -1), -1)
    starts = (n for n in above if any(_matches(marker, lines[n]) for marker in entry["start"]))
    sample = lines[next(starts, max(0, near - 60)) :][:1000]

    text = "\n" + "\n".join(sample)

    def place(label: str) -> int:
        found = re.search(marker_pattern(label), text)
        return found.start() if found else len(text)

    # Turns alternate, so the reader needs their labels side by side.
    turns = entry.get("turns") or {}
    first_turn = min(map(place, turns), default=0)
    return sorted(entry["labels"], key=lambda label: first_turn if label in turns else place(label))
