"""Rows of metrics from a trainer's text log.

Step 2 | 1m 15s | Reward 0.62 | Error 8.3%       prime-rl, with its `╰─` and `Evaluated` lines
step:1 - critic/score/mean:0.5 - actor/lr:1e-06  verl
{'loss': 0.5, 'epoch': 0.1}                      Hugging Face Trainer
[iter 10/500] loss=2.3, lr 1e-4                  other scripts
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .lines import DECODER

Row = dict[str, float]

_LONGEST_LINE = 200_000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NUMBER = (
    r"[-+]?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|[-+]?(?a:nan|inf)"
)
_WRAPPER = r"(?:np\.\w{1,10}\(|tensor\()?"
_STEP = re.compile(
    r"(?<![\w/.-])(?:global[_ ]?step|step|iteration|iter|update)[ :=#\[]{1,12}(\d{1,15})"
    r"(?![\w.])(?: ?/ ?\d+)?",
    re.IGNORECASE,
)
_EPOCH = re.compile(
    r"(?<![\w/.-])epoch[ :=#\[]{1,6}(\d{1,9}(?:\.\d+)?)(?: ?/ ?\d+)?", re.IGNORECASE
)
_EVALUATED = re.compile(r"\bEvaluated (\S+) (?:\(Step (\d{1,15})\)|in \S+ \((?=\w+@))")
_CONTINUATION = re.compile(r"\s*[╰├└]─([^|]*)\|")
_NAME = r"(?<![\w/@.-])([^\W\d][\w/@.-]{0,200})"
_ASSIGNED = re.compile(rf"{_NAME} ?[:=] *{_WRAPPER}({_NUMBER})(%|[a-z]{{0,3}}\b)(?![:/-]\d)", re.I)
_LABELLED = re.compile(
    rf"([^\W\d][\w/@.() -]{{0,60}}?)(?: ?[:=] *| +){_WRAPPER}({_NUMBER})"
    r"(%|/\d+|[a-z]{1,3}|)\)?(?: +([a-z/]{1,20}))?(?: \([^()]*\))?\.?",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r"\||, | - |;|\t")
_PRINTED_ITEM = re.compile(
    rf"""['"]([^'"]{{1,200}})['"]: ['"]?{_WRAPPER}({_NUMBER})['")]*[,}}]""", re.I
)
_DURATION = re.compile(r"(?:[Tt]ime:? )?((?:\d+(?:\.\d+)?(?:ms|[smhd]) ?)+)")
_DURATION_PART = re.compile(r"([\d.]+)([a-z]+)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NOT_PROGRESS = re.compile(r"\b(?:WARNING|WARN|ERROR|CRITICAL)\b")
_AXES = frozenset(("step", "global_step", "epoch"))


class LogParser:
    """Give it a log's lines in order: a continuation line belongs to the step above it."""

    def __init__(self) -> None:
        self._step: int | None = None
        self._prefix = ""

    def rows(self, line: str) -> Iterator[Row]:
        """The rows in one line. Progress bars, which end in a carriage return, may put several."""
        for part in line.split("\r"):
            if len(part) < _LONGEST_LINE:
                for message in _message(part).split("\n"):
                    if row := self._row(_COLOUR.sub("", message)):
                        yield row

    def _row(self, text: str) -> Row:
        if "{" in text and not _AXES.isdisjoint(printed := _printed_dict(text)):
            return printed
        if continued := _CONTINUATION.match(text):
            prefix = f"{self._prefix or 'env/'}{continued[1].strip()}/"
            return self._at_step(_values(text[continued.end() :]), prefix)
        if evaluated := _EVALUATED.search(text):
            self._step = int(evaluated[2]) if evaluated[2] else self._step
            self._prefix = f"eval/{evaluated[1]}/"
            return self._at_step(_values(text[evaluated.end() :]), self._prefix)
        marker = _STEP.search(text) or _EPOCH.search(text)
        if not marker or _NOT_PROGRESS.search(text, 0, marker.start()):
            return {}
        rest = text[marker.end() :]
        if not (values := _printed_dict(rest) if "{" in rest else _values(rest)):
            return {}
        if marker.re is _EPOCH:
            return {**values, "epoch": float(marker[1])}
        self._step, self._prefix = int(marker[1]), ""
        return self._at_step(values, "")

    def _at_step(self, values: Row, prefix: str) -> Row:
        if self._step is None or not values:
            return {}
        return {prefix + name: value for name, value in values.items()} | {"step": self._step}


def _message(line: str) -> str:
    """The text of a line, out of the envelope that JSON logging puts around it."""
    if line.startswith("{") and '"message"' in line:
        try:
            entry = DECODER.decode(line)
            return f"{entry.get('level', '')} {entry['message']}"
        except (ValueError, KeyError, RecursionError):
            pass
    return line


def _printed_dict(text: str) -> Row:
    return {name: _number(value) for name, value in _PRINTED_ITEM.findall(text)}


def _values(text: str) -> Row:
    values: Row = {}
    for field in _SEPARATOR.split(text):
        field = field.strip(" :]\n")
        if duration := _DURATION.fullmatch(field):
            parts = _DURATION_PART.findall(duration[1])
            values["time"] = sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
        elif (labelled := _LABELLED.fullmatch(field)) and not _holds_number(labelled[1]):
            values[_series_name(labelled[1], labelled[3])] = _number(labelled[2])
        else:
            for name, value, unit in _ASSIGNED.findall(field) or _spaced_pairs(field):
                values[_series_name(name, unit)] = _number(value)
    return values


def _spaced_pairs(field: str) -> list[tuple[str, str, str]]:
    """`loss 2.3 lr 1e-4`, only when names and numbers alternate throughout."""
    words = field.split()
    names, numbers = words[::2], words[1::2]
    if len(names) != len(numbers) or not all(map(_holds_number, numbers)):
        return []
    pairs = zip(names, numbers, strict=True)
    return [(name, number, "") for name, number in pairs if name[0].isalpha()]


def _holds_number(label: str) -> bool:
    return any(re.fullmatch(_NUMBER, word, re.IGNORECASE) for word in label.split())


def _series_name(label: str, unit: str) -> str:
    """`Seq. Length` is `seq_length`. A name that is already an identifier or path stays."""
    if " " in label or (label[0].isupper() and "/" not in label):
        label = "_".join(re.findall(r"[\w@/]+", label.lower()))
    return f"{label}_percent" if unit == "%" else label


def _number(text: str) -> float:
    return float(text.replace(",", ""))
