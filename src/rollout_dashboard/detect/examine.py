"""Decide, family by family, which files hold rollouts and how to read them."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from ..renderer.dashboard_lib.core import fieldpath
from ..renderer.dashboard_lib.files.containers import Container
from ..renderer.dashboard_lib.files.tree import Tree
from ..renderer.dashboard_lib.formats.fields import satisfies
from ..renderer.dashboard_lib.formats.table import YAML_SUFFIXES
from .families import ANY, Family, merged_family, peer_templates
from .layouts.base import Framework, Seen
from .layouts.table import FRAMEWORKS
from .names import words
from .pages import log_readings, page_reading, row_readings, text_reading
from .ranking.rank import infer
from .readings import Reading
from .sample import Sample, is_a_pickle, opening_of, sample_files, size_of, spread
from .signals import OUTPUT_FILES, THRESHOLD, Signal, total
from .text_logs.separated import lacks_headings

_MOST_FAMILIES = 600
_FEW_PEERS = 24  # up to this many files named alike are all opened; of more, only a few
_MOST_UNLIKE_PEERS = 200  # or up to this many, if the few differ in their fields
_PROBED, _OPENING = 6, 32 << 10
_REPLY_KEY = re.compile(r"""(?m)^[ -]*(?:\w+_)?(?:response|completion|reply): ["'|>A-Z]""")
_NUMBERED_SETTING = re.compile(r"config\d+\.[^/]+$")  # what was run under it: `game_config2.json`
_FIRST_WORD = re.compile(r"[A-Za-z]+[_.-]")
_ROTATION = re.compile(r"\.\d{1,2}(?:\.gz)?$")
_SETTINGS_FILES = re.compile(
    r"(?:\w+_)?(?:config|args|hparams|tokenizer|vocab|special_tokens_map|added_tokens)"
    r"|trainer_state|chat_template|merges|model\.safetensors\.index",
    re.IGNORECASE,
)
_SUMMARY_FILES = re.compile(
    r"(?:\w+_)?(?:config|args|summary|metrics|metadata|meta|stats|state|index|info|scores)"
    r"|results?|history|run|report|manifest",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Verdict:
    """What a family of files was found to hold."""

    family: Family
    sample: Sample = field(default_factory=Sample)
    readings: list[Reading] = field(default_factory=list)
    reason: str = ""  # why there are none
    framework: Framework | None = None
    is_copy: bool = False  # of rollouts that are read elsewhere
    rejected: list[Reading] = field(default_factory=list)  # readings that fell short
    grades: Verdict | None = None  # the source whose rollouts it holds a judge's scores for
    is_joined: bool = False  # it completes a source's records
    may_hold_rollouts: bool = False  # though it is not read, which is worth a warning
    scale: float = 1  # rollouts in the family for each one in the sample

    @property
    def rollouts(self) -> int:
        return round(self.readings[0].rollouts * self.scale) if self.readings else 0

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.family.files[0])

    @property
    def is_episode(self) -> bool:
        return bool(self.readings) and self.readings[0].is_episode

    @property
    def is_one_rollout_a_file(self) -> bool:
        return self.is_episode and self.readings[0].rollouts == len(set(self.sample.file_of))

    @property
    def shape(self) -> object:
        """Equal for files that can be read as one source."""
        entries = [reading.entry for reading in self.readings]
        texts = ("content", "content_completion", "content_chosen")
        return [[e["format"], *map(e.get("fields", {}).get, texts)] for e in entries]


def _of_each_name(families: list[Family]) -> list[Family]:
    """A few to probe, with one of each recurring name, which an evenly spaced pick may miss."""
    names = {posixpath.basename(family.template): family for family in families}
    recurring = list(names.values()) if len(names) * 2 <= len(families) else []
    return list(dict.fromkeys([*spread(families, _PROBED), *recurring[: 2 * _PROBED]]))


class Examiner:
    """Examines a run's families, opening as few files as it can."""

    def __init__(self, tree: Tree, families: list[Family]) -> None:
        self._tree = tree
        self._families = families
        self._verdicts: dict[Family, Verdict] = {}
        self._absorbed: set[Family] = set()
        self._by_template: dict[str, list[Family]] = defaultdict(list)
        self._probed: set[str] = set()
        for family in families:
            for template in peer_templates(family):
                self._by_template[template].append(family)

    def verdicts(self) -> list[Verdict]:
        """One for each family, after those that hold an episode each have been merged."""
        found = []
        for family in sorted(self._families, key=self._priority):
            if family in self._absorbed:
                continue
            if len(self._verdicts) >= _MOST_FAMILIES and family not in self._verdicts:
                reason = "not opened: the run has too many kinds of file. Point at its directory"
                found.append(Verdict(family, reason=reason))
                continue
            verdict = self._verdict(family)
            if _is_cumulative(self._tree, verdict):
                *earlier, last = family.files
                reason = f"earlier saves of {last}, which holds all their rollouts"
                found.append(Verdict(Family(family.template, earlier), reason=reason, is_copy=True))
                verdict = examine(self._tree, Family(last, [last]))
            elif verdict.is_episode:
                verdict = self._merged_with_episodes(verdict)
            elif not verdict.readings:
                verdict = self._dismissed_with_peers(verdict)
            found.append(verdict)
        kept = [verdict for verdict in found if verdict.family not in self._absorbed]
        return _with_rotated_files(kept)

    def _priority(self, family: Family) -> tuple[bool, bool]:
        """Should there be too many to open, the likeliest go first."""
        if len(self._families) < _MOST_FAMILIES:
            return False, False
        has_many_peers = len(self._by_template[peer_templates(family)[0]]) > _FEW_PEERS
        return has_many_peers, has_many_peers or not OUTPUT_FILES & set(words(family.template))

    def _verdict(self, family: Family) -> Verdict:
        if family not in self._verdicts:
            self._verdicts[family] = examine(self._tree, family)
        return self._verdicts[family]

    def _peers(self, template: str) -> list[Family]:
        return [family for family in self._by_template[template] if family not in self._absorbed]

    def _merged_with_episodes(self, verdict: Verdict) -> Verdict:
        """Files, or directories, that are each named after one episode form one source."""
        templates = peer_templates(verdict.family)
        if verdict.family.has_slots and len(verdict.family.files) > 1:
            templates = [
                template
                for template in templates
                if len(self._by_template[template]) > len(verdict.family.files)
                or self._has_strays(template, verdict)
            ]
        for template in templates:
            # Checkpoints' files would lose their steps if merged with one that has none.
            has_steps = _has_steps(verdict.family)
            peers = [peer for peer in self._peers(template) if _has_steps(peer) == has_steps]
            members = self._alike(peers, verdict)
            shared = template
            if not members and (lead := _lead(verdict.family, template)):
                # Two kinds of file share the folder: `conversation_a.json`, `evaluation_a.json`.
                members = self._alike([p for p in peers if p.template.startswith(lead)], verdict)
                shared = lead + template[template.index(ANY) :]
            if len(members) > 1:
                merged = examine(self._tree, merged_family(shared, [verdict.family, *members]))
                if merged.readings:
                    self._absorbed.update([verdict.family, *members])
                    return merged
        if verdict.family.extension.startswith(".traj") and not verdict.family.has_slots:
            # Only episodes have this extension, so match those that will follow too.
            has_own_folder = verdict.family.template.split("/")[-2:-1] == [verdict.family.stem]
            verdict.family = Family(templates[has_own_folder], verdict.family.files)
        return verdict

    def _alike(self, peers: list[Family], verdict: Verdict) -> list[Family]:
        if len(peers) <= _FEW_PEERS:
            return [peer for peer in peers if self._has_same_shape(peer, verdict)]
        members = [peer for peer in peers if not self._is_summary(peer, verdict.family)]
        probed = [self._has_same_shape(peer, verdict) for peer in spread(members, _PROBED)]
        return members if sum(probed) * 2 > len(probed) else []

    def _has_same_shape(self, family: Family, verdict: Verdict) -> bool:
        other = self._verdict(family)
        return _is_a_stray(other, verdict) or (other.is_episode and other.shape == verdict.shape)

    def _has_strays(self, template: str, verdict: Verdict) -> bool:
        peers = self._peers(template)[:_FEW_PEERS]
        return any(_is_a_stray(self._verdict(peer), verdict) for peer in peers)

    def _is_summary(self, family: Family, member: Family) -> bool:
        return family.stem != member.stem and bool(_SUMMARY_FILES.fullmatch(family.stem))

    def _dismissed_with_peers(self, verdict: Verdict) -> Verdict:
        """Dismiss many files named alike on the evidence of a few, except any named for outputs."""
        for template in peer_templates(verdict.family):
            if template in self._probed or len(self._by_template[template]) <= _FEW_PEERS:
                continue
            self._probed.add(template)
            members = [
                f for f in self._peers(template) if not self._may_hold_rollouts(f, verdict.family)
            ]
            others = [self._verdict(peer) for peer in _of_each_name(members)]
            kinds = {frozenset(other.sample.keys) for other in others}
            are_alike = len(kinds) < 3 or len(members) > _MOST_UNLIKE_PEERS
            if len(members) > _FEW_PEERS and are_alike and not any(o.readings for o in others):
                self._absorbed.update(members)
                if verdict.family in self._absorbed:
                    return Verdict(
                        merged_family(template, members), others[0].sample, [], others[0].reason
                    )
        return verdict

    def _may_hold_rollouts(self, family: Family, member: Family) -> bool:
        if family.has_step and not member.has_step:
            return True
        if not family.stem.replace("_", "").isalpha() or family.stem == member.stem:
            return False
        return bool(OUTPUT_FILES & set(words(family.stem))) or self._is_summary(family, member)


def _is_a_stray(other: Verdict, episodes: Verdict) -> bool:
    """Whether a file has the fields of these episodes, and was only too short to judge alone."""
    is_alike = len(other.sample.keys) > 2 and other.sample.keys == episodes.sample.keys
    return is_alike and other.sample.is_one_document and not other.readings


def _lead(family: Family, template: str) -> str:
    """The family's path up to and with the first word of the name that the template leaves open."""
    word = _FIRST_WORD.match(family.template, template.index(ANY))
    return family.template[: word.end()] if word else ""


def _has_steps(family: Family) -> bool:
    return family.has_step and len(family.files) > 1


def _with_rotated_files(verdicts: list[Verdict]) -> list[Verdict]:
    """`x.jsonl.1` joins `x.jsonl`, unless it is a backup that opens with the same rollouts."""
    current = {v.family.files[0]: v for v in verdicts if v.readings and not v.family.has_slots}
    kept = []
    for verdict in verdicts:
        names = {_ROTATION.sub("", file) for file in verdict.family.files}
        main = current.get(names.pop(), verdict) if len(names) == 1 else verdict
        if main is verdict or main.shape != verdict.shape or _open_alike(main, verdict):
            kept.append(verdict)
        else:
            files = main.family.files + verdict.family.files
            main.family = Family(main.family.template, files, is_rotated=True)
    return kept


def _open_alike(first: Verdict, second: Verdict) -> bool:
    return first.sample.records[:1] == second.sample.records[:1]


def _is_cumulative(tree: Tree, verdict: Verdict) -> bool:
    """Whether each file holds all results so far, as `results_100.json` and `results_200.json`."""
    openings = list(verdict.readings[0].openings.values()) if verdict.readings else []
    if len(openings) < 2 or len(openings[0]) < 3 or len(repr(openings[0])) < 100:
        return False
    if any(later[: len(openings[0])] != openings[0] for later in openings[1:]):
        return False
    sizes = [size_of(tree.root / file) for file in spread(verdict.family.files, 4)]
    return all(later > 1.05 * earlier for earlier, later in pairwise(sizes))


def examine(tree: Tree, family: Family) -> Verdict:
    """Sample a family's files, and read them as a known framework's or else by ranking."""
    if _is_for_settings(tree, family):
        return Verdict(family, reason="settings or model files")
    return read_sample(tree, family, sample_files(tree.root, family.files))


def _is_for_settings(tree: Tree, family: Family) -> bool:
    """YAML is slow to parse, so it needs a name for outputs or keys for replies."""
    is_numbered = bool(_NUMBERED_SETTING.search(family.files[0]))
    if family.extension == ".toml" or (_SETTINGS_FILES.fullmatch(family.stem) and not is_numbered):
        return True
    if family.extension not in YAML_SUFFIXES or OUTPUT_FILES & set(words(family.template)):
        return False
    return len(_REPLY_KEY.findall(opening_of(tree.root / family.files[0], _OPENING))) < 3


def read_sample(tree: Tree, family: Family, sample: Sample) -> Verdict:
    """The same, for files that have been sampled."""
    verdict = Verdict(family, sample)
    try:
        _read(verdict, Seen(tree, family, sample))
    except Exception as error:  # one odd file must not hide the others
        verdict.readings, verdict.reason = [], f"in a shape that could not be examined ({error!r})"
    return verdict


def _read(verdict: Verdict, seen: Seen) -> None:
    family, sample = seen.family, seen.sample
    for framework in FRAMEWORKS:
        if entries := framework.entries(seen):
            verdict.framework = framework
            verdict.readings = [_known(framework, entry, sample) for entry in entries]
            return
    readings = infer(family, sample) if sample.records else []
    if sample.problem or all(total(reading.signals) < THRESHOLD for reading in readings):
        verdict.sample, printed = log_readings(seen.tree, family, sample)
        readings = printed or readings
    is_unsplit = sample.container is Container.OTHER and not readings
    if is_unsplit or (sample.container is Container.TABLE and lacks_headings(sample)):
        verdict.sample, rows = row_readings(seen.tree, family, sample)
        readings = rows or readings
    if sample.container is Container.OTHER and not (sample.problem or sample.records or readings):
        readings = page_reading(seen.tree, family) or text_reading(seen.tree, family)
    verdict.readings = [reading for reading in readings if total(reading.signals) >= THRESHOLD]
    if readings and not verdict.readings and readings[0].signals[0].points > 0:
        verdict.rejected = readings
        evidence = "; ".join(map(str, readings[0].signals))
        verdict.reason = f"too little evidence of a model's text ({evidence}; {THRESHOLD} needed)"
    elif not sample.records:
        is_other = sample.container is Container.OTHER
        verdict.reason = sample.problem or ("holds no records" if is_other else "no records yet")
        if is_other and not sample.problem and is_a_pickle(seen.tree.root / family.files[0]):
            verdict.reason = "a pickle, which is never loaded"
    else:
        names = ", ".join(sorted(sample.keys)[:8])
        verdict.reason = "no field holds a model's text" + (
            f" (fields: {names:.200})" if names else ""
        )


def _known(framework: Framework, entry: dict[str, Any], sample: Sample) -> Reading:
    name, note, fields = entry.pop("name", ""), entry.pop("notes", None), entry.get("fields")
    if isinstance(fields, dict):
        entry["fields"] = {key: spec for key, spec in fields.items() if spec}
    return Reading(
        entry,
        [Signal(4, f"records as {framework.name} writes them")],
        _count_in_sample(entry, sample),
        notes=[str(note)] if note else [],
        name=str(name),
        is_episode=framework.file_is_episode,
    )


def _count_in_sample(entry: dict[str, Any], sample: Sample) -> int:
    if entry["format"] in ("trajectory", "event_stream"):
        return len(set(sample.file_of))
    records = sample.records
    if "records" in entry:
        path = fieldpath.parse(entry["records"])
        return sum(1 for record in records for _ in fieldpath.bindings(record, path))
    for name, wanted in entry.get("where", {}).items():
        records = [r for r in records if satisfies(fieldpath.get(r, fieldpath.parse(name)), wanted)]
    return len(records)
