"""What each line of a log might be: a rule, a banner, a label, a header or an object's start."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from ...renderer.dashboard_lib.files.text_log.samples import INTERRUPTION
from ...renderer.dashboard_lib.files.text_log.split import (
    ANYWHERE,
    MESSAGE_START,
    NUMBER,
    PIECE,
    RULE_CHARACTERS,
    field_name,
    is_rule,
    is_verdict,
)
from .roles import OUTPUT_ROLES, TEXT_ROLES, LabelRole, label_role


class Kind(Enum):
    RULE = auto()  # =======
    BANNER = auto()  # === Sample 3 ===
    LABEL = auto()  # Question:  [response]  ### Prompt
    HEADER = auto()  # Sample 3/10  success=True
    OBJECT = auto()  # {"prompt":


class Mark(NamedTuple):
    shape: str  # equal for lines that the same marker matches
    example: str
    kind: Kind
    name: str
    role: LabelRole
    caption: str = ""  # what stands before it on its line


# Headings that models write themselves, however regularly.
MODEL_HEADINGS = re.compile(r"(?i)final answer|step|reasoning|explanation|thought|note|conclusion")
_RULE = rf"[{re.escape(RULE_CHARACTERS)}]{{3,}}"
_LEAD = r"(?:<{2,3} )?[^\w\"'`\\<({$]{0,130}"
_COLON = re.compile(
    rf"{_LEAD}(?=[\w(])[^\n:：\"`\\{{}}<>?!]{{1,90}}(?:(?<!\d):|:(?!\d)|：)(?!//)(?:\*\*)?"
)
_BRACKET = re.compile(r"[^\w\\\[【]{0,6}[\[【][^][【】\n]{1,50}[]】]:?")
_BANNER = re.compile(rf"\s*{_RULE}[^\w]{{0,8}}\w.{{0,120}}?{_RULE}\s*$")
_ELLIPSIS = re.compile(r"\s*\.{3}(?!\.)")  # `...or so we thought...` is prose, not a banner
_TITLE = re.compile(rf"{_LEAD}[^\W\d][\w ]{{0,30}}[^\w.,;]{{0,6}}$")
_HEADER = re.compile(
    rf"{_LEAD}(?=\w)(?:[^\W\d]\w{{0,30}}=(?=\S)|(?:[^\W\d_]{{1,20}}[ _]){{1,3}}#?{NUMBER})"
)
_IN_A_YEAR = re.compile(r"In \d[\d.,]* ?,? [a-z]")  # a sentence, though `In:` labels a prompt
_DECLARATION = re.compile(r"\s+(?:input|output) (?:wire |reg )?(?!text)\w")  # Verilog's
_TUPLE = re.compile(r"""\(["'](?=.*["'], .*\)$)""")
_OBJECT = re.compile(r"""(?:[^{}"'\n]{0,40}[: ])?\[?\{(?:\s*$|\s*["'][^"'\n]{1,60}["']\s*:)""")
_MORE_PAIRS = re.compile(rf"\s*(?:{NUMBER}|True|False)[\d/]*[ ,|;\])]+[^\W\d][\w ]{{0,30}}:")
_ASSIGNED_TEXT = re.compile(r" ?(\w{1,30})=(?= ?[^\W\d])")  # `Sample 0: completion= First, we`
_INLINE = re.compile(
    r"(?:\||\t|[,;]|###| -|->|=>|→|(?= [A-Z])|(?<=  )(?=\w))"
    r" ?((?:[A-Za-z_]{1,20} )?[A-Za-z_]{1,20}):"
)
_NUMBERS_IN_BRACKETS = re.compile(rf"\((?:[\w ]{{1,30}}[:=] ?(?:{NUMBER}|True|False),? ?){{1,4}}\)")
# `Sample 2 (reward: 0.5):` or `[2] reward=0.5 |`, and then the text or nothing.
_SCORED_SAMPLE = re.compile(
    r"[-=*#\[ ]{0,40}(?:[A-Za-z]{3,12} ?#?)?\d{1,4}(?:/\d{1,4})?"
    r"(?=.{0,80}(?i:reward|score|\br)[=:])"
    rf"(?:[-\]).:|,(\[ ]{{1,5}}[A-Za-z_]{{1,20}}(?:=|: ?)(?:{NUMBER}|True|False)){{1,6}}"
    r"(?:[-=*\]):| ]{0,60}$|[\])]? ?(?:[:|]|->)(?= (?![\w ]{1,30}[:=])))"
)
_ASSIGNED = re.compile(rf" {{0,8}}[A-Z][A-Za-z ]{{1,30}} =(?= (?:{NUMBER}|True|False)$)")
# `gen[2] reward=0.5`
_TAGGED_SCORE = re.compile(rf"[^\n=:]{{1,50}}[])] (?:reward|score)=(?={NUMBER}$)")
# `Generating answers to these prompts: ['...`, where the list shows that a script is speaking.
_CAPTIONED_LIST = re.compile(r"""((?:[A-Za-z]{1,20} ){4,12})([A-Za-z]{2,20}:)(?= \[['"])""")
_PLAIN_PROSE = re.compile(r"[A-Za-z][^\d:：={]{25}[^:：{]{35}|$")
_OPTION = re.compile(r"\s*--[a-z][\w-]*(?: \S+)? \\$")  # a line of a command: `  --do_predict \`
SCORE_PAIR = re.compile(
    r"(?i)(?<![\w/])(?<!mean )(?<!avg )(?<!average )"
    r"(?:total_|final_)?(?:reward|score)\**[:= ]\** ?-?\d"
)
_AFTER_A_TAG = (LabelRole.PROMPT, LabelRole.OUTPUT, LabelRole.SCORE, LabelRole.REFERENCE)
_ZEROS = str.maketrans("123456789", "0" * 9)
_LONGEST_OPENING = 260


def shape_of(example: str) -> str:
    """Numbers, truth values, and the lengths of rules and spaces make no difference."""
    return _shape(example.translate(_ZEROS))


@lru_cache(maxsize=8192)
def _shape(example: str) -> str:
    def general(piece: re.Match[str]) -> str:
        if piece["rule"]:
            return piece["mark"] * 3
        return (
            "0"
            if piece.lastgroup in ("number", "truth", "verdict")
            else " "
            if piece["space"]
            else piece[0]
        )

    return PIECE.sub(general, example)


def marks_of(line: str) -> list[Mark]:
    """How a cleaned line opens, if in a way that a script might repeat, and any later marks."""
    line = line.lstrip(MESSAGE_START).rstrip()
    head = line[:_LONGEST_OPENING]
    if listed := _CAPTIONED_LIST.match(head):
        caption = mark_of(listed[1].rstrip(), Kind.HEADER)._replace(role=LabelRole.NONE)
        return [caption, mark_of(ANYWHERE + listed[2], Kind.LABEL)]
    if _PLAIN_PROSE.match(head) or _OPTION.match(head) or INTERRUPTION.match("\n" + head):
        return []
    if line[0] == "(" and (found := _TUPLE.match(line)):
        return [mark_of(found[0], Kind.OBJECT)]
    marks = [mark] if (mark := _opening(head)) else []
    if "{" in head[:42] and (found := _OBJECT.match(head)):
        return [*marks, mark_of(found[0], Kind.OBJECT)]
    if (
        mark
        and mark.kind is Kind.LABEL
        and mark.role not in TEXT_ROLES
        and line[len(mark.example) :].startswith(" ")
    ):
        # A caption that was printed without a newline, and the first label straight after it.
        label = _opening(line[len(mark.example) :].lstrip()[:_LONGEST_OPENING])
        if label and label.role is LabelRole.PROMPT:
            return [label._replace(caption=mark.example)]
    if mark and line.count(":") > mark.example.count(":"):
        marks += _inline_marks(line, len(mark.example))
    return marks


def without_varying_values(lines: list[list[Mark]]) -> list[list[Mark]]:
    """`Answer 2: score=1 got=7` is the label `Answer 2:`, if others end in `got=None`."""
    firsts = {
        marks[0].shape: marks[0] for marks in lines if marks and marks[0].role in OUTPUT_ROLES
    }
    heads = {shape: shape.partition(": ")[0] + ":" for shape in firsts if "=" in shape}
    long = {shape for shape, head in heads.items() if head in firsts}
    return [
        [mark_of(marks[0].example.partition(": ")[0] + ":", Kind.LABEL)]
        if marks and marks[0].shape in long
        else marks
        for marks in lines
    ]


def _opening(line: str) -> Mark | None:
    if is_rule(line) and "\\" not in line:
        return Mark(line.strip(), line.strip(), Kind.RULE, "", LabelRole.NONE)
    if is_verdict(line):
        return mark_of(line, Kind.LABEL)
    if (scored := _SCORED_SAMPLE.match(line)) and label_role(field_name(scored[0])) in OUTPUT_ROLES:
        is_banner = _BANNER.match(line) and scored.end() == len(line)
        return mark_of(scored[0].rstrip(), Kind.BANNER if is_banner else Kind.LABEL)
    if tagged := _TAGGED_SCORE.match(line):
        return mark_of(tagged[0], Kind.LABEL)
    label = _label(line)
    if line[-1:] in RULE_CHARACTERS and _BANNER.match(line) and not _ELLIPSIS.match(line):
        has_value = label and re.search(r"\w", line[len(label) :])
        if has_value and _is_scored_title(line):
            has_value = None
        return mark_of(label if has_value else line, Kind.BANNER)
    if label:
        return mark_of(label, Kind.LABEL)
    if (assigned := _ASSIGNED.match(line)) and label_role(
        field_name(assigned[0])
    ) is LabelRole.SCORE:
        return mark_of(assigned[0], Kind.LABEL)
    is_title = len(line) < 50 and _TITLE.match(line) and (line.isupper() or not line[0].isalpha())
    if (
        is_title
        and not _DECLARATION.match(line)
        and (mark := mark_of(line, Kind.LABEL)).role is not LabelRole.NONE
    ):
        return mark
    found = _HEADER.match(line)
    if found and found[0].endswith("=") and SCORE_PAIR.search(line, found.end()):
        return mark_of(found[0], Kind.HEADER)._replace(role=LabelRole.SCORE)
    if found and _IN_A_YEAR.match(line):
        return None
    return mark_of(found[0], Kind.HEADER) if found else None


def _is_scored_title(banner: str) -> bool:
    """`--- Completion 2 (reward: 0.5) ---` labels the text below it."""
    is_scored = _NUMBERS_IN_BRACKETS.search(banner)
    return bool(is_scored) and label_role(field_name(banner)) is LabelRole.OUTPUT


def _inline_marks(line: str, after: int) -> list[Mark]:
    """Labels further along a line, as in `Q: ... | A: ...`. Only their names can vouch for them."""
    return [
        mark_of(ANYWHERE + found[0].lstrip(" "), Kind.LABEL)
        for found in _INLINE.finditer(line, after, 20_000)
        if label_role(found[1]) not in (LabelRole.NONE, LabelRole.OBSERVATION)
    ]


def _label(line: str) -> str:
    bracket = _BRACKET.match(line)
    inner = _BRACKET.match(line, bracket.end()) if bracket else None
    if inner and inner[0][0] == "[" and label_role(field_name(inner[0])) in _AFTER_A_TAG:
        return line[: inner.end()]  # as in `[text][response]`
    colon = _COLON.match(line) if ":" in line or "：" in line else None
    role = (
        label_role(field_name(bracket[0]))
        if bracket and ":" not in bracket[0][:-1]
        else LabelRole.NONE
    )
    if bracket and colon and role is LabelRole.MAYBE_OUTPUT:
        is_tag = (
            colon.end() > bracket.end() and label_role(field_name(colon[0])) is not LabelRole.NONE
        )
        role = LabelRole.NONE if is_tag else role  # a tag, as in `[GRPO] prompt:`
    if bracket and (
        role is LabelRole.OUTPUT
        or (role is not LabelRole.NONE and not re.search(r"\d", bracket[0]))
    ):
        return bracket[0]
    if not colon or not _is_name(colon[0]):
        return bracket[0] if bracket else ""
    named = _ASSIGNED_TEXT.match(line, colon.end())
    if named and label_role(named[1]) is LabelRole.OUTPUT:
        return line[: named.end()]
    # In `Step: 3, Reward: 1.0, Output: text` the label reaches as far as the text.
    end = colon.end()
    while more := _MORE_PAIRS.match(line, end):
        end = more.end()
    return line[:end] if label_role(field_name(line[:end])) in TEXT_ROLES else colon[0]


def _is_name(label: str) -> bool:
    """Short, and not a sentence that happens to end in a colon."""
    words = re.findall(r"[^\W\d]+", label)
    most = 9 if re.search(r"\d|[|\]]", label) else 5
    is_long_cjk = any(len(word) > 10 and not word.isascii() for word in words)
    return 0 < len(words) <= most and not is_long_cjk and not re.search(r"[a-z]\. |，|。", label)


@lru_cache(maxsize=8192)
def mark_of(example: str, kind: Kind) -> Mark:
    """The mark of lines that begin like this example."""
    name = field_name(example)
    return Mark(shape_of(example), example, kind, name, label_role(name))
