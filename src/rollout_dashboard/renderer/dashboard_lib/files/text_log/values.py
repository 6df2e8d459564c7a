"""Values as `print` writes them: numbers, `key=value` pairs, and Python or JSON objects."""

from __future__ import annotations

import ast
import json
import re
import warnings
from typing import Any

from ..json_text import DECODER
from .split import NUMBER, VERDICT, VERDICT_FIELD

_WORDS: dict[str, Any] = {"True": True, "False": False, "true": True, "false": False}
_NUMERAL = r"[-+]?(?:0|[1-9]\d{0,17})(?:\.\d{1,30})?(?:[eE][-+]?\d{1,2})?"
_SCALAR = re.compile(rf"({_NUMERAL}|[Tt]rue|[Ff]alse)(?:$|(?=[,;|\t)\]]| ))")
_KEY = r"[^\W\d][\w/.@-]{0,60}"
_QUOTED = r"""(?:'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*")(?![^\s,;|)\]])"""
_PAIR = re.compile(
    rf"(?<![\w/.@-])(?:(?P<name>{_KEY})=(?P<setting>(?P<quoted>{_QUOTED})|\[[^]]{{0,400}}\]|[^\s,;|)\]]+)"
    rf"|(?P<label>(?:{_KEY} ){{0,3}}{_KEY})(?: ?[:=：] *(?P<value>\[[^]]{{0,400}}\]"
    rf"|{NUMBER}%?(?!\w)|[^\s,;|)\]]+(?: [^\s,;|)\]:=]+(?![^\s,;|)\]])){{0,30}})"
    rf"| {{1,9}}#?(?P<count>{NUMBER})))"
)
_WRAPPED = re.compile(
    r"\b(?:tensor|array|np\.\w{1,12})\((\[[^()]{0,9999}\]|[^(),]{1,40})[^()]{0,200}\)"
)
_STRING = re.compile(r"""('[^'\\\n]*(?:\\.[^'\\\n]*)*'?|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?)""")
_BRACKET_OR_STRING = re.compile(rf"[][{{}}()]|{_STRING.pattern}")
_WORD_THEN_PAIRS = re.compile(rf"[^\s,=(]{{1,40}}(?=,? {_KEY}=\S)")
_OUT_OF = re.compile(rf" / {_NUMERAL}\W*")
_VERDICT = re.compile(VERDICT)
_FAILED = re.compile("(?i)[✗✘❌]|fail|incorrect|wrong")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_LONGEST_HEADER, _LONGEST_LITERAL = 2000, 4 << 20


def scalar(text: str) -> Any:
    """The number or boolean that a text spells, else the text."""
    if not _SCALAR.fullmatch(text):
        return text
    if text in _WORDS:
        return _WORDS[text]
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def unquoted(text: str) -> str:
    """The string whose `repr` a text opens with, alone or as a list's only item; else the text."""
    is_listed = text[:1] == "["
    literal = _STRING.match(text, is_listed)
    endings = ("]",) if is_listed else ("", "\n", ",")
    is_alone = literal and text[literal.end() : literal.end() + 1] in endings
    found = leading_object(f"[{literal[0]}]") if literal and is_alone else None
    return str(found[0]) if found else text


def column_names(count: int) -> list[str]:
    """For cells that have no headings. Numbered names would pass for the samples of one prompt."""
    return [*_ORDINALS, *(f"cell {n + 1}" for n in range(len(_ORDINALS), count))][:count]


def pairs(line: str) -> dict[str, Any]:
    """The `key=value`, `Key: value` and `Step 3` in a header."""
    found: dict[str, Any] = {}
    has_texts = "='" in line[:_LONGEST_HEADER] or '="' in line[:_LONGEST_HEADER]
    for pair in _PAIR.finditer(line, 0, _LONGEST_LITERAL if has_texts else _LONGEST_HEADER):
        if pair["quoted"] and (texts := leading_object(f"[{pair['quoted']}]")):
            found.setdefault(pair["name"], texts[0])
            continue
        value = (pair["setting"] or pair["value"] or pair["count"]).rstrip("-=*~# ")
        if not value:
            continue  # a banner's rule of equals signs
        parsed = leading_object(value) if value[:1] == "[" else None
        found.setdefault(pair["name"] or pair["label"], scalar(value) if parsed is None else parsed)
    return found


def verdict_in(line: str) -> dict[str, bool]:
    """The field that a `PASS`, a tick or the like gives."""
    found = _VERDICT.search(line, 0, 200)
    return {VERDICT_FIELD: not _FAILED.search(found[0])} if found else {}


def line_fields(name: str, line: str) -> dict[str, Any]:
    """The value after a label, and any further pairs: `Reward: 1.0, Format: 0.5`."""
    if line[:1] in ("{", "[") and line[-1] in "}]" and (value := leading_object(line)) is not None:
        return {name: value}
    if line[-1:] == ")" and (array := _WRAPPED.fullmatch(line)) and "," in array[1]:
        return {name: leading_object(array[1]) or line}
    if first := _SCALAR.match(line):
        rest = line[first.end() :]
        if not rest:
            return {name: scalar(line)}
        if _OUT_OF.fullmatch(rest) and "reward" in name.lower():
            return {name: scalar(first[1])}  # what is trained on, not its share of the most
        if re.search("[:=]", rest) and (more := pairs(rest.replace("**", ""))):
            return {name: scalar(first[1])} | {k: v for k, v in more.items() if k != name}
    elif re.match(rf"{_KEY}(?:=\S|: {NUMBER})", line) and len(more := pairs(line)) > 1:
        return {name: more}
    elif found := _WORD_THEN_PAIRS.match(line):
        return pairs(line[found.end() :]) | {name: found[0]}
    return {name: line}


def leading_object(text: str) -> Any:
    """The JSON or Python list or dict that a text opens with, or None."""
    try:
        return DECODER.raw_decode(text)[0]
    except (ValueError, RecursionError):
        text = text[:_LONGEST_LITERAL]
    try:
        if '"' in text or "\\" in text:
            raise ValueError
        parts = text.split("'")  # far quicker than Python's parser, and enough for most
        outside = "\0".join(parts[::2]).replace("None", "null")
        parts[::2] = outside.replace("True", "true").replace("False", "false").split("\0")
        return json.loads('"'.join(parts))
    except (ValueError, RecursionError):
        return _python_literal(text)


def _python_literal(text: str) -> Any:
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(text):
        depth += (token[0] in "[{(") - (token[0] in "]})")
        if depth <= 0:
            text = text[: token.end()]
            break
    parts = _STRING.split(text)
    parts[::2] = [re.sub(r"-?\b(?:nan|inf)\b", "None", part) for part in parts[::2]]
    for source in text, _WRAPPED.sub(r"\1", "".join(parts)):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about escapes such as `\(`
                value = json.loads(json.dumps(ast.literal_eval(source), default=str))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, (list, dict)) else None
    return None
