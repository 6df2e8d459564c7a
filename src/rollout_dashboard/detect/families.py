"""Group files whose paths differ only by a step, a shard or an episode's number."""

from __future__ import annotations

import glob
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from ..renderer.dashboard_lib.core.values import LOGGED_TABLE, step_from_path
from ..renderer.dashboard_lib.files.streams import without_compression
from ..renderer.dashboard_lib.files.tree import natural_key

# What a number in a path stands for. File names cannot hold these characters in practice.
STEP, PART, BARE, ANY = "\x01", "\x02", "\x03", "\x04"
_SLOT = re.compile("[\x01-\x04]")

_STEPS = "(?:global_?)?step|iteration|iter|checkpoint|ckpt"
_LOOSE_STEPS = "epoch|update|round|cycle"  # also settings, in the name of a run
_PARTS = (
    "shard|rank|part|chunk|worker|proc|process|gpu|node|of|batch|attempt|episode|ep|rollout|sample"
    "|traj|trajectory|trial|task|problem|question|game|example|item|group|instance"
    "|pid|thread|actor|replica|device|dp"
)
_LEAD = r"(?<![a-z])((?:{})[_=. -]?)\d+(?![\d.]*[a-z]|\.\d)"
_LOOSE_STEP, _PART = (re.compile(_LEAD.format(n), re.IGNORECASE) for n in (_LOOSE_STEPS, _PARTS))
_STEP = re.compile(_LEAD.replace(r"\d+", r"\d+k?").format(_STEPS), re.IGNORECASE)  # `step_10k`
_SHARD_OF = re.compile(r"\d+(?=[-_]of[-_]\x02)")
_LAST_NUMBER = re.compile(
    r"(?:^|(?<=[a-z][_.-])|(?<=[a-z]__)|(?<=[a-z]{4}))\d{1,7}$|^\d{1,7}(?=_[a-z_]+$)", re.I
)
_NAMES_A_VARIANT = re.compile(
    r"(?<![a-z])(?:seed|run|exp|experiment|v|version|fold|model|temp|temperature|t|k|n|p|top|shots?"
    r"|lr|bs|size|len|level|gpt|llama|qwen|claude|gemma|gemini|phi|mistral|opus|sonnet|haiku|grok)"
    r"[_.-]{0,2}\x03",
    re.IGNORECASE,
)
_NAMES_OUTPUTS = re.compile(
    r"(?:^|(?:completion|sample|generation|rollout|output|response|prediction|trace)s[_.-]?)\x03",
    re.IGNORECASE,
)
_STAMP = re.compile(
    r"(?<=[_-])(?:20\d\d-?\d\d-?\d\d[T_-]?\d\d[\d:_-]*\d|(?=[a-f]*\d)[\da-f]{8,})(?=[_.-])"
)
# As in `gpt-3.5-turbo-0125`.
_RELEASE_DATE = re.compile(r"[a-z]-(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])$", re.IGNORECASE)
# As in `samples_2.jsonl_results.jsonl`, which HumanEval writes.
_AFTER_AN_EXTENSION = re.compile(r"(?<=\.jsonl)_[a-z_]+\.jsonl?$")
_DIGIT = re.compile(r"\d")
_EXTENSION = re.compile(r"(?:\.traj|\.table)?\.[A-Za-z]\w{0,9}$")


@dataclass(eq=False)
class Family:
    """Files that are read as one source."""

    template: str  # a path with slots for what varies
    files: list[str]
    is_rotated: bool = False  # `x.jsonl` with the earlier `x.jsonl.1`, `x.jsonl.2` and so on

    @cached_property
    def pattern(self) -> str:
        return pattern_of(self.template)

    @property
    def has_slots(self) -> bool:
        return bool(_SLOT.search(self.template))

    @property
    def shown(self) -> str:
        """The one file's path, or the pattern of several."""
        return self.files[0] if len(self.files) == 1 else self.pattern

    @property
    def stem(self) -> str:
        return _SLOT.sub("", split_extension(self.template.rpartition("/")[2])[0])

    @property
    def extension(self) -> str:
        return split_extension(self.template)[1].lower()

    @property
    def has_step(self) -> bool:
        return STEP in self.template

    @property
    def has_bare_number(self) -> bool:
        """Whether the path's last number is one that no word explains."""
        after = split_extension(self.template)[0].rpartition(BARE)
        return bool(after[1]) and not _SLOT.search(after[2]) and not _DIGIT.search(after[2])

    @property
    def numbers_are_spaced(self) -> bool:
        """Shards are numbered one by one. Steps are often saved every so many."""
        numbers = [step_from_path(file) or 0 for file in self.files[:3]]
        if len(numbers) == 1:  # `samples-101`, as saved before step 101. A count would be round
            return not self.extension and 100 < numbers[0] < 10**6 and numbers[0] % 100 == 1
        reach = max(numbers) - min(numbers)
        are_job_ids = reach < min(numbers) / 100 and any(number % 10 > 1 for number in numbers)
        is_spaced = reach >= 2 * (len(numbers) - 1)
        return is_spaced and not are_job_ids and not _are_scattered(self.files[:12])


def _are_scattered(files: list[str]) -> bool:
    """As the ids of a few drawn examples are. Checkpoints keep a stride, or a growing one."""
    numbers = sorted({int(step_from_path(file) or 0) for file in files})
    gaps = [later - earlier for earlier, later in pairwise(numbers)]
    return len(set(gaps)) == len(gaps) > 5 and math.gcd(*gaps) == 1 and gaps != sorted(gaps)


def split_extension(name: str) -> tuple[str, str]:
    """The stem and the extension, which may be a double one such as `.traj.json`."""
    found = _EXTENSION.search(name)
    return (name[: found.start()], found[0]) if found else (name, "")


def pattern_of(template: str) -> str:
    """The glob that matches a template's files."""
    text = re.sub(f"(?:^|(?<=/)){BARE}", "[0-9]*", glob.escape(template))
    return re.sub(r"\*+", "*", _SLOT.sub("*", text)) if _SLOT.search(template) else text


def without_slots(text: str) -> str:
    """`eval_step_*` is `eval`: the words that only introduce a number go with it."""
    lead = f"(?<![a-z])(?:{_STEPS}|{_LOOSE_STEPS}|shard|rank|part|chunk|worker|of)[_=. -]?"
    return re.sub(f"[_. -]*(?:{lead})?{_SLOT.pattern}", "", text, flags=re.I).strip("_. -")


@lru_cache(maxsize=1024)
def directory_template(directory: str) -> str:
    """A directory's path with slots for its steps and shards."""
    if not _DIGIT.search(directory):
        return directory
    above, slash, name = directory.rpartition("/")
    strict = _STEP.sub(rf"\1{STEP}", name)
    loose = BARE if name.isdecimal() and len(name) < 8 else _named_slots(strict)
    # `lr3e-5_epoch2` names a run, and `epoch_2` a stage of one.
    is_stage = not _DIGIT.search(loose) and len(re.findall("[A-Za-z]+", without_slots(loose))) <= 1
    return directory_template(above) + slash + (loose if is_stage else strict)


def names_a_step(path: str) -> bool:
    """Whether a path has a number after a word such as `step` or `epoch`."""
    return bool(_STEP.search(path) or _LOOSE_STEP.search(path))


def _named_slots(name: str) -> str:
    name = _PART.sub(rf"\1{PART}", _LOOSE_STEP.sub(rf"\1{STEP}", name))
    return _SHARD_OF.sub(PART, name)


def group_files(paths: Iterable[str], runs: set[str]) -> list[Family]:
    """Sorted, since file systems list in any order and the order decides which files are probed.

    Each directory in `runs` is a run, whatever its name.
    """
    grouped: dict[tuple[str, str], list[str]] = {}
    for path in paths:
        directory, slash, name = without_compression(path).rpartition("/")
        sure = guessed = name
        if _DIGIT.search(name):
            sure, guessed = _name_templates(name)
        above = _outside_runs(directory, runs) + slash
        grouped.setdefault((above + sure, above + guessed), []).append(path)
    grouped = _without_own_stamps(grouped)
    alike = Counter(guessed for _, guessed in grouped)
    families: dict[str, list[str]] = {}
    for (sure, guessed), files in grouped.items():
        families.setdefault(guessed if alike[guessed] > 1 else sure, []).extend(files)
    return [Family(template, _in_order(families[template])) for template in sorted(families)]


def _without_own_stamps(
    grouped: dict[tuple[str, str], list[str]],
) -> dict[tuple[str, str], list[str]]:
    """Merge files whose time or hash differs at each step. One that recurs marks a run."""
    merged: dict[tuple[str, str], list[str]] = {}
    for (sure, guessed), files in grouped.items():
        above, slash, name = sure.rpartition("/")
        if len(files) == 1 and STEP in name and _STAMP.search(name):
            merged.setdefault((sure, above + slash + _STAMP.sub(PART, name)), []).extend(files)
        else:
            merged.setdefault((sure, guessed), []).extend(files)
    return merged


def _outside_runs(directory: str, runs: set[str]) -> str:
    template = directory_template(directory)
    if BARE not in template:
        return template
    parts, slotted = directory.split("/"), template.split("/")
    return "/".join(
        part if slot == BARE and "/".join(parts[: n + 1]) in runs else slot
        for n, (part, slot) in enumerate(zip(parts, slotted, strict=True))
    )


def _name_templates(name: str) -> tuple[str, str]:
    """Two templates: with slots for the numbers that surely vary, and for a doubtful one too."""
    if graded := _AFTER_AN_EXTENSION.search(name):
        sure, guessed = _name_templates(name[: graded.start()])
        return sure + graded[0], guessed + graded[0]
    stem, extension = split_extension(name)
    if stem.isdecimal() and len(stem) < 8:
        return BARE + extension, BARE + extension
    if table := LOGGED_TABLE.search(name):
        return (f"{name[: table.start()]}_{STEP}_{PART}.table.json",) * 2
    strict = _STEP.sub(rf"\1{STEP}", stem)
    sure = _named_slots(strict)
    guessed = re.sub(r"(?<=[\x01\x02][_-])\d{1,3}$", PART, _LAST_NUMBER.sub(BARE, sure))
    is_release = _RELEASE_DATE.search(stem) and not _NAMES_OUTPUTS.search(guessed)
    if _NAMES_A_VARIANT.search(guessed) or is_release:
        guessed = sure
    if _DIGIT.search(guessed):  # among other settings, `sample_100` is likelier a count
        return strict + extension, guessed + extension
    return (guessed if _NAMES_OUTPUTS.search(guessed) else sure) + extension, guessed + extension


def _in_order(files: list[str]) -> list[str]:
    """Natural order; where a file is there both plain and compressed, the plain one counts."""
    if len(files) == 1:
        return files
    present = set(files)
    kept = [f for f in files if (plain := without_compression(f)) == f or plain not in present]
    return sorted(kept, key=natural_key)


def merged_family(template: str, members: list[Family]) -> Family:
    """All their files, once each and in natural order."""
    files = dict.fromkeys(file for member in members for file in member.files)
    return Family(template, sorted(files, key=natural_key))


def peer_templates(family: Family) -> list[str]:
    """Where its peers would be if the file, or one of its directories, were named by an id."""
    *directories, name = family.template.split("/")
    extension = split_extension(name)[1]
    templates = ["/".join([*directories, ANY + extension])]
    for n in reversed(range(len(directories))):
        if not _SLOT.search(own := directories[n]):
            below = "/".join([*directories[n + 1 :], name])
            below = below.replace(own, ANY) if len(own) > 3 else below
            templates.append("/".join([*directories[:n], ANY, below]))
    return templates
