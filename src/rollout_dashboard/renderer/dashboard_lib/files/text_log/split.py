"""A source's `text_log` key: how a log is split into samples, and a sample into fields.

Its markers are examples of how a line begins, never regular expressions. A manifest may come from
a stranger, so each piece of a marker compiles to a pattern that can match in only one way.
"""

from __future__ import annotations

import json
import re
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from .converting import CONVERSIONS

if TYPE_CHECKING:
    from .patterns import LinePattern

MESSAGE_START = "\x1f"  # stands where a logger's prefix was removed
ANYWHERE = "..."  # a marker that opens with this may be in the middle of a line
STEP_SLOT = "{step}"
WORD_SLOT = "{word}"
TITLE_SLOT, TEXT_SLOT = "{title}", "{text}"  # in a start: what the rest of its line is
ALONE_SLOT = "{end}"  # closes a marker whose line must hold nothing more
ANY_LINE, PARAGRAPH = "{line}", "{paragraph}"  # starts that need no recurring text
RULE_CHARACTERS = "-=*~_#+<>^.%$@!/\\─━═—–·•╭╮╰╯┌┐└┘╔╗╚╝"
ROLES = ("system", "user", "assistant", "tool")

NUMBER = r"[-+]?\d{1,40}(?:(?:[-.:_]|[eE][-+]?)\d{1,40}){0,8}(?!(?:[-.:_]|[eE][-+]?)?\d)"
_TICK = r"[✓✔✅✗✘❌]\ufe0f?"
_VERDICT_WORD = r"PASS(?:ED)?|FAIL(?:ED)?|(?:IN)?CORRECT|WRONG"
VERDICT = (
    rf"(?:(?:{_TICK} ?)?(?<!\w)(?:(?:{_VERDICT_WORD})(?! ?[\w:=@])"
    rf"|(?:Correct|Incorrect|Wrong)[!.]?(?![^\n]))|{_TICK})"
)
VERDICT_FIELD = "verdict"
SIBLING_FIELD = "sibling"  # holds the text above a label of `ends_sibling`
PIECE = re.compile(
    r"(?P<step>\{step\})|(?P<word>\{word\})"
    rf"|(?P<rule>(?P<mark>[{re.escape(RULE_CHARACTERS)}])(?P=mark){{2,}})"
    rf"|(?P<number>{NUMBER})|(?P<truth>\b(?:True|False|true|false)\b)|(?P<space>[ \t]+)"
    rf"|(?P<verdict>{VERDICT})|(?s:.)"
)
_PATTERNS = {
    "step": r"(\d{1,15})(?!\d)",
    "word": r"\w{1,40}(?!\w)",
    "number": NUMBER,
    "truth": "(?:True|False|true|false|None)",
    "verdict": VERDICT,
    "space": r"[ \t]{0,200}(?![ \t])",
}
_BARE_STARTS = {ANY_LINE: r"\n[ \t]{0,200}(?=\S)", PARAGRAPH: r"\n[ \t]{0,200}(?=\n[^\n])"}
_ONLY_A_VERDICT = re.compile(rf"[ \t]{{0,200}}{VERDICT}")
_NUMERIC_PAIR = re.compile(rf"[^\W\d]\w{{0,30}}(?:=|: ?)(?:{NUMBER}|True|False)")
_CLOSES_A_TAG = re.compile(r"<([A-Za-z][\w-]*)>$")
_NEXT_LINE = rf"[^\n]*\n(?:{MESSAGE_START}?[ \t]{{0,200}}\n){{0,5}}"
_MARKER_LISTS = ("start", "labels", "one_line", "repeated", "end")
_CHOICES = {
    "timestamps": ("lines", "messages"),
    "holds": ("table", "object", "chat"),
    "each": ("line",),
    "convert": tuple(CONVERSIONS),
}
_RIVALS = {
    "ends_sibling": ("turns", "each", "holds", "separator"),
    "patterns": ("labels", "each", "holds", "separator"),
}
_BEFORE_A_TITLE = r"[ \t]{0,200}(?=[^\s#=*>~_-])"
KEYS = (
    *_MARKER_LISTS,
    *_CHOICES,
    "ends_sibling",
    "patterns",
    "from_top",
    "prefix",
    "skip_empty",
    "turns",
    "text",
    "step",
    "step_is_below",
    "progress_bar",
    "quoted",
    "separator",
    "columns",
)
_MOST_MARKERS, _LONGEST_MARKER, MOST_LINES = 40, 400, 3


class Split:
    """A checked and compiled `text_log`. docs/text-logs.md describes each key.

    Patterns are for cleaned text in which every line, the first too, follows a newline.
    """

    def __init__(self, entry: dict[str, Any]) -> None:
        _check(entry)
        _check_rivals(entry)
        start, labels, one_line, repeated, end = (_listed(entry, key) for key in _MARKER_LISTS)
        self.holds: str | None = entry.get("holds")
        self.timestamps: str | None = entry.get("timestamps")
        self.keeps_text = bool(entry.get("text")) or not labels or self.holds == "chat"
        self.conversion: str | None = entry.get("convert")
        self.prefix = prefix_pattern(entry["prefix"]) if entry.get("prefix") else None
        self.from_top = bool(entry.get("from_top"))
        self.is_by_line = entry.get("each") == "line"
        self.skips_empty = bool(entry.get("skip_empty"))
        self.has_inline_text = any(marker.endswith(TEXT_SLOT) for marker in start)
        titled = (line for m in start for line in m.split("\n") if line.endswith(TITLE_SLOT))
        titles = "|".join(map(marker_pattern, titled))
        self.title = re.compile(rf"(?:{titles})([^\n]*)") if titles else None
        self.roles = {labels.index(label): role for label, role in _turns(entry).items()}
        self.sibling_ends = {labels.index(label) for label in _listed(entry, "ends_sibling")}
        self.one_line = {labels.index(label) for label in one_line} | self.sibling_ends
        self.repeated = {labels.index(label) for label in repeated} | set(self.roles)
        self.names = _field_names(labels)
        tags = (_CLOSES_A_TAG.search(label) for label in labels)
        self.closing_tags = {n: f"</{tag[1]}>" for n, tag in enumerate(tags) if tag}
        self.patterns = _line_patterns(_listed(entry, "patterns"))
        self.is_quoted = bool(entry.get("quoted"))
        self.separator: str = entry.get("separator") or ""
        self.columns: list[str] = entry.get("columns") or []
        self.has_verdicts = any(re.search(VERDICT, marker) for marker in start)
        self.has_header = not _BARE_STARTS.keys() & set(start)  # its first line may hold values
        self.kept_starts = {n for n, marker in enumerate(start, 1) if ANY_LINE in marker}
        # `✅ Run 3` has a verdict. In `✅ Expected:` the tick is decoration.
        is_graded = self.has_verdicts or VERDICT_FIELD in self.names
        ticked = (n for n, label in enumerate(labels) if re.search(_TICK, label))
        self.verdict_labels = {n for n in ticked if re.search(r"\d", labels[n]) and not is_graded}
        # A pattern that opens with plain text is found far sooner than one with an optional prefix.
        pattern = partial(marker_pattern, has_messages=self.timestamps == "messages")
        preamble = entry.get("from_top")
        self.preamble = re.compile(pattern(preamble)) if isinstance(preamble, str) else None
        self.labels = [re.compile(pattern(label)) for label in labels]
        starts = "|".join(f"({pattern(m.removeprefix(ANYWHERE))[2:]})" for m in start)
        self.start = re.compile(rf"\n(?={starts})") if start else None
        self.header_lines = max((marker.count("\n") + 1 for marker in start), default=1)
        self.ends = [re.compile(pattern(marker)) for marker in end]
        # A model writes `---` too, so only the last of a sample counts.
        self.markdown_ends = {n for n, marker in enumerate(end) if len(marker.strip()) < 5}
        self.step = re.compile(pattern(entry["step"])) if entry.get("step") else None
        self.step_is_below = bool(self.step and entry.get("step_is_below"))
        total = entry.get("progress_bar")
        self.progress_bar = re.compile(rf"\| *(\d{{1,15}})/{total} \[") if total else None


def _line_patterns(written: list[str]) -> list[LinePattern]:
    from .patterns import LinePattern  # which is built from this module's markers

    return list(map(LinePattern, written))


def is_read_in_place(entry: dict[str, Any]) -> bool:
    """Whether a sample can be found, and read again, from a range of the file's bytes."""
    return bool(entry.get("start")) and not entry.get("convert")


def split_of(entry: dict[str, Any]) -> Split:
    """Compile a `text_log`. Raises ValueError, whose message opens with the key at fault."""
    return _compiled(json.dumps(entry))


@lru_cache(maxsize=64)
def _compiled(entry: str) -> Split:
    return Split(json.loads(entry))


def marker_pattern(marker: str, *, has_messages: bool = True) -> str:
    """The pattern of the lines that begin like this example."""
    if marker in _BARE_STARTS:
        return _BARE_STARTS[marker]
    if marker.startswith(ANYWHERE) and not is_rule(marker):
        pattern = _line_pattern(marker[3:].lstrip(" "))
        if word := re.match("[A-Za-z]+", pattern) if marker[3:4].isalnum() else None:
            return (
                rf"{word[0]}(?<!\w{word[0]}){pattern[word.end() :]}"  # plain text first is quicker
            )
        return r"(?<!\w)" * marker[3:4].isalnum() + pattern
    prefix = f"{MESSAGE_START}?" if has_messages else ""
    lines = [prefix + _line_pattern(line) for line in marker.split("\n")]
    return r"\n" + _NEXT_LINE.join(lines)


def prefix_pattern(example: str) -> re.Pattern[str]:
    """The pattern of a newline, the prefix that is like this example, and one space."""
    return re.compile(rf"\n{_line_pattern(example)}[ \xa0]?")


def is_rule(line: str) -> bool:
    line = line.strip()
    return len(line) >= 3 and not line.strip(RULE_CHARACTERS + " ")


def is_verdict(line: str) -> bool:
    """Whether a line is only `PASS`, `❌ Wrong` or the like."""
    return bool(_ONLY_A_VERDICT.fullmatch(line))


def _line_pattern(line: str) -> str:
    line = line.rstrip()
    if is_rule(line):
        return r"[ \t]{0,200}" + re.escape(line.strip()) + r"[ \t]*(?![^\n])"
    if ANY_LINE in line:
        opening, _, ending = line.partition(ANY_LINE)
        rest = rf"(?=[^\n]{{0,2000}}{re.escape(ending)}[ \t]{{0,200}}(?![^\n]))" if ending else ""
        return pieces_pattern(opening) + rest
    if line.endswith(ALONE_SLOT):
        return pieces_pattern(line.removesuffix(ALONE_SLOT)) + r"[ \t]{0,200}(?![^\n])"
    if line.endswith(TITLE_SLOT):
        return pieces_pattern(line.removesuffix(TITLE_SLOT).rstrip()) + _BEFORE_A_TITLE
    return pieces_pattern(line.removesuffix(TEXT_SLOT).rstrip(" "))


def pieces_pattern(line: str) -> str:
    """The pattern of wording that is like this example, anywhere in a line."""
    parts = []
    for piece in PIECE.finditer(line):
        if piece["rule"]:  # a banner's rules shrink as its title grows
            mark = re.escape(piece["mark"])
            parts.append(f"{mark * 3}{{{max(3, len(piece[0]) // 2) - 2},2000}}(?!{mark})")
        else:
            parts.append(_PATTERNS.get(piece.lastgroup or "") or re.escape(piece[0]))
    if is_verdict(line):
        return "".join(parts) + r"[ \t]{0,200}(?![^\n])"
    return "".join(parts) + r"(?![^\W\d])" * line[-1:].isalpha()


@lru_cache(maxsize=4096)
def field_name(label: str) -> str:
    """`--- Response 1 ---` gives `Response`, and `Step 3, Output:` gives `Output`."""
    line = label.rpartition("\n")[2]
    if is_verdict(line):
        return VERDICT_FIELD
    bare, pairs = re.sub(r"(?<=[\w ])\([^()]*\)", "", line), 0
    if re.search(r"\w", _NUMERIC_PAIR.sub("", bare)):  # `[2] reward=0.5 |` labels a sample
        bare, pairs = _NUMERIC_PAIR.subn("|", bare)
    varying = ("word", "number", "truth", "rule", "verdict")
    bare = PIECE.sub(lambda piece: "|" if piece.lastgroup in varying else piece[0], bare)
    phrases: list[str] = re.findall(r"[^\W\d_][\w ]*", re.sub(r"(?<=\w)[-/'](?=\w)", " ", bare))
    return phrases[-1].strip(" _") if phrases else "sample" if pairs else "field"


def _field_names(labels: list[str]) -> list[str]:
    names: list[str] = []
    for name in map(field_name, labels):
        names.append(f"{name}_{len(names) + 1}" if name in names else name)
    return names


def _listed(entry: dict[str, Any], key: str) -> list[str]:
    value = entry.get(key) or []
    markers = [value] if isinstance(value, str) else value
    if not isinstance(markers, list) or len(markers) > _MOST_MARKERS:
        raise ValueError(f"{key} must be a list of at most {_MOST_MARKERS} example lines.")
    for marker in markers:
        if not isinstance(marker, str) or len(marker) > _LONGEST_MARKER:
            raise ValueError(f"{key} must hold texts of at most {_LONGEST_MARKER} characters.")
        lines = marker.split("\n")
        if len(lines) > MOST_LINES or not all(
            line.strip(". \t") or is_rule(line) for line in lines
        ):
            raise ValueError(f"{key}: a marker is 1 to {MOST_LINES} lines, none of them blank.")
        if marker.startswith(ANYWHERE) and ANY_LINE in marker:
            raise ValueError(f"{key}: a marker with {ANY_LINE} cannot open with {ANYWHERE}")
        if key != "patterns" and marker.count(STEP_SLOT) != (key == "step"):
            raise ValueError(f"{key}: {STEP_SLOT} belongs once in `step`, as in 'Step {{step}}'.")
    return markers


def _turns(entry: dict[str, Any]) -> dict[str, str]:
    turns = entry.get("turns") or {}
    if not isinstance(turns, dict) or not all(role in ROLES for role in turns.values()):
        raise ValueError(f"turns must give each label one of the roles {', '.join(ROLES)}.")
    return turns


def _check_rivals(entry: dict[str, Any]) -> None:
    for key, rivals in _RIVALS.items():
        if entry.get(key) and (rival := next(filter(entry.get, rivals), None)):
            raise ValueError(f"{key} cannot be used with `{rival}`. Remove one of them.")


def _check(entry: dict[str, Any]) -> None:
    for key in entry.keys() - set(KEYS):
        raise ValueError(f"{key} is not a key. Choose from: {', '.join(KEYS)}.")
    for key, choices in _CHOICES.items():
        if entry.get(key) not in (None, *choices):
            raise ValueError(f"{key} must be {' or '.join(map(repr, choices))}.")
    labels = _listed(entry, "labels")
    for key in "one_line", "repeated", "ends_sibling", "turns":
        for label in _turns(entry) if key == "turns" else _listed(entry, key):
            if label not in labels:
                raise ValueError(f"{key} names {label!r}, which is not in `labels`. Add it there.")
    if _listed(entry, "step") and not isinstance(entry["step"], str):
        raise ValueError("step must be one example line, such as 'Step {step}'.")
    for key in "prefix", "from_top":
        value = entry.get(key)
        is_flag = key == "from_top" and value is True
        if value and not is_flag and (not isinstance(value, str) or "\n" in _listed(entry, key)[0]):
            raise ValueError(f"{key} must be one example line.")
    separator, columns = entry.get("separator") or "", entry.get("columns") or []
    if not isinstance(separator, str) or bool(separator) != bool(columns):
        raise ValueError("separator is the text between a line's cells, and needs `columns`.")
    if not isinstance(columns, list) or not all(isinstance(name, str) for name in columns):
        raise ValueError("columns must be a list with a name for each cell of a line.")
    if type(entry.get("progress_bar") or 0) is not int:
        raise ValueError("progress_bar must be the bar's total, such as 250.")
