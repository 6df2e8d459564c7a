"""Sources compete: a copy, an excerpt or an input set loses to the file that explains it."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from ..renderer.dashboard_lib.files.text_log.cleaning import cleaned, decoded
from ..renderer.dashboard_lib.files.text_log.split import split_of
from .clauses import clauses_in
from .copies import (
    Entry,
    drop,
    drop_copies,
    drop_printed_copies,
    drop_subsets,
    fullness,
    is_far_longer,
    mostly_in,
    overlap,
    rollouts_in,
    telling,
)
from .derived_files import drop_cleaned, drop_derived, drop_judge_calls, drop_statistics
from .equal_files import drop_equal_files, drop_exports, drop_regraded, drop_ungraded
from .examine import Verdict
from .families import Family, split_extension
from .names import BY_MODEL, Role, phrase, role_of, vocabulary, words
from .read_back import ReadBack
from .readings import LITTLE_EVIDENCE, MAYBE_A_DATASET, UNPROVEN
from .sample import opening_of, passages_in, size_of
from .signals import THRESHOLD, is_named_like_a_dataset, path_signals, total

_MOST_COMPARED, _MOST_COPIES, _MANY_TEXTS, _LITTLE = 200, 4, 5, 0.25
_STORED = (".json", ".jsonl", ".csv")
_REPORTS = vocabulary("report summary analysis metric stat insight recommendation")
# About a model, with a reply to show that it runs.
_FACTS = re.compile(r"(?<!with_)(?<![a-z])(?:meta|metadata|manifest)$")
_REFERENCE_ANSWERS = re.compile(r"(?<![a-z])(?:reference|gold|ground_truth)_(?:answer|solution)")
_BACKUP = re.compile(r"[_. -](?:backup|bak|partial|copy|tmp)(?=\.\w+$)")
_TIME = re.compile(r"20\d{6}[_T-]?\d{6}[^/]*$")
_LONGEST_WRITE_UP = _OPENING = 64 << 10
_LARGEST_SEARCHED = 4 << 20


def settle(root: Path, read_back: ReadBack, verdicts: list[Verdict]) -> None:
    """Take the readings away from files that only repeat others, or that are their input."""
    _accept_twins(verdicts)
    _drop_companions(verdicts)
    _drop_rendered_views(root, verdicts)
    _drop_backups(verdicts)
    drop_equal_files(root, verdicts)
    drop_ungraded(verdicts)
    drop_exports(read_back, verdicts)
    entries = [(verdict, reading) for verdict in verdicts for reading in verdict.readings]
    entries = sorted((entry for entry in entries if entry[1].outputs), key=fullness)
    drop_copies(root, read_back, entries[:_MOST_COMPARED])
    drop_printed_copies(root, entries[:_MOST_COMPARED])
    drop_subsets(root, verdicts)
    _drop_parts_of_episodes(root, verdicts)
    _drop_side_files(verdicts)
    drop_derived(read_back, verdicts)
    drop_cleaned(verdicts)
    drop_judge_calls(verdicts)
    drop_statistics(root, verdicts)
    drop_regraded(read_back, verdicts)
    _drop_write_ups(verdicts)
    _drop_unanswered(verdicts)
    _drop_reports(verdicts)
    _drop_stray_labels(verdicts)
    _drop_lone_texts(root, verdicts)
    _doubt_unread_twins(root, verdicts)
    _doubt_unlike_copies(root, verdicts)
    readings = [reading for verdict in verdicts for reading in verdict.readings]
    unnamed = [r for r in readings if r.outputs and r.signals[0].points < THRESHOLD - 1]
    for reading in unnamed if len(unnamed) < len(readings) else ():  # the run has surer sources
        is_structured = reading.name or "content_observations" in reading.entry["fields"]
        is_scored = "score" in reading.entry["fields"] and not reading.has_guessed_score
        is_nameless = reading.role is Role.UNKNOWN and not (is_structured or is_scored)
        if total(reading.signals) <= THRESHOLD + (2 if is_nameless else 1):
            reading.add_doubt(0.6, LITTLE_EVIDENCE)


def _accept_twins(verdicts: list[Verdict]) -> None:
    """A file laid out like a source beside it is not lost for a point such as length."""
    sources = [v for v in verdicts if v.readings and not v.framework][:_MOST_COMPARED]
    for verdict in (v for v in verdicts if len(v.sample.keys) > 1):
        for reading in [r for r in verdict.rejected if r.is_unopposed or r.is_in_a_log][:1]:
            if any(
                (reading.is_near_miss and source.sample.keys == verdict.sample.keys)
                or source.readings[0].entry == reading.entry
                for source in sources
                if source.folder == verdict.folder
            ):
                reading.add_doubt(0.6, LITTLE_EVIDENCE)
                verdict.readings, verdict.rejected = [reading], []


def _drop_companions(verdicts: list[Verdict]) -> None:
    for framework in {v.framework.name: v.framework for v in verdicts if v.framework}.values():
        for pattern, reason in framework.companions.items():
            companions = [v for v in verdicts if re.search(pattern, v.family.files[0])]
            if any(v.framework is framework and v not in companions for v in verdicts):
                for verdict in companions:
                    verdict.readings, verdict.reason, verdict.is_copy = [], reason, True


def _drop_parts_of_episodes(root: Path, verdicts: list[Verdict]) -> None:
    """Where each folder has its whole conversation, its calls and its summary only repeat that."""
    for whole in verdicts:
        files = {posixpath.dirname(file): file for file in whole.family.files}
        if not _is_conversations(whole) or not whole.is_episode:
            continue
        for verdict in verdicts if len(files) == len(whole.family.files) > 2 else ():
            file = verdict.family.files[0]
            is_inside = all(posixpath.dirname(own) in files for own in verdict.family.files)
            if is_inside and len(verdict.readings) == 1 and not _is_conversations(verdict):
                ours = passages_in(opening_of(root / files[posixpath.dirname(file)], _OPENING))
                theirs = opening_of(root / file, _OPENING)
                if not verdict.framework and any(passage in theirs for passage in ours[:200]):
                    reason = f"a part of the episode in {whole.family.shown}"
                    drop(verdict, verdict.readings[0], reason, is_copy=False)
                    verdict.rejected = []


def _is_conversations(verdict: Verdict) -> bool:
    return [reading.entry["format"] for reading in verdict.readings] == ["conversation_list"]


def _doubt_unread_twins(root: Path, verdicts: list[Verdict]) -> None:
    """An unread file with a source's fields, or with its labels, may hold more of its rollouts."""
    unread = [v for v in verdicts if not v.readings and not v.is_copy][:_MOST_COMPARED]
    for verdict in (v for v in verdicts[:_MOST_COMPARED] if v.readings and not v.framework):
        folder, split = verdict.folder, verdict.readings[0].entry.get("text_log", {})
        for other in (v for v in unread if v.folder == folder):
            if split.get("labels") and other.family.extension == verdict.family.extension:
                own = split_of(split)
                text = decoded(opening_of(root / other.family.files[0], _OPENING).encode())
                text = cleaned(text, own.timestamps, own.prefix)
                is_twin = all(label.search(text) for label in own.labels)
            else:
                is_comparable = len(other.sample.keys) > 1 and not other.sample.is_one_document
                is_twin = is_comparable and other.sample.keys == verdict.sample.keys
            if is_twin:
                doubt = f"{other.family.shown} is laid out alike, but is not read."
                verdict.readings[0].add_doubt(0.6, doubt)
                break


def _doubt_unlike_copies(root: Path, verdicts: list[Verdict]) -> None:
    """If the wrong text was taken from a file, such as a shared baseline's, it seems a copy."""
    single = (v for v in verdicts if v.readings and len(v.family.files) == 1)
    originals = {f"repeats the rollouts of {v.family.shown}": v for v in single}
    copies = [v for v in verdicts if v.reason in originals and v.family.extension in _STORED]
    for copy in copies[:_MOST_COPIES]:
        original, file = originals[copy.reason], copy.family.files[0]
        if copy.sample.keys - original.sample.keys:
            shared = _share_of_passages(root, file, original.family.files[0])
            if shared is not None and shared < _LITTLE:
                doubt = f"{file} was taken for a copy, but most of its prose is in no rollout."
                original.readings[0].add_doubt(0.6, doubt)


def _drop_side_files(verdicts: list[Verdict]) -> None:
    sources = [(v, v.readings[0]) for v in verdicts if v.readings][:_MOST_COMPARED]
    for verdict, reading in sources:
        fields = reading.entry.get("fields", {})
        is_labelled = fields.keys() & {"score", "step", "step_from_path", "content_chosen"}
        if verdict.framework or len(verdict.readings) > 1:
            continue
        if _is_reference(verdict) and any(v.readings and not _is_reference(v) for v, _ in sources):
            drop(verdict, reading, "reference answers, beside the run's outputs", is_copy=False)
            continue
        relation, what = (_grades, "grades") if is_labelled else (_is_input_of, "input set")
        others = (other for other in sources if other[0] is not verdict and other[0].readings)
        if other := next((o for o in others if relation((verdict, reading), o)), None):
            drop(verdict, reading, f"the {what} of {other[0].family.shown}", is_copy=False)
            verdict.grades = other[0] if is_labelled else None
            is_as_sure = reading.signals[0].points >= other[1].signals[0].points
            if is_as_sure and not is_named_like_a_dataset(verdict.family.files[0]):
                doubt = (
                    f"Took {verdict.family.shown} as its input, but a model may have written it."
                )
                other[1].add_doubt(0.6, doubt)
        elif not is_labelled and _is_dataset_beside_outputs(verdict, verdicts):
            if "dataset" in words(verdict.family.stem):
                drop(verdict, reading, "a dataset, beside the run's outputs", is_copy=False)
            else:
                reading.add_doubt(0.5, MAYBE_A_DATASET)


def _is_reference(verdict: Verdict) -> bool:
    return bool(_REFERENCE_ANSWERS.search(phrase(verdict.family.template)))


def _is_dataset_beside_outputs(verdict: Verdict, verdicts: list[Verdict]) -> bool:
    others = (v for v in verdicts if v.readings and v.sample.fields != verdict.sample.fields)
    has_outputs = any(not is_named_like_a_dataset(v.family.files[0]) for v in others)
    columns = (column for reading in verdict.readings for column in reading.columns)
    compares_models = any(c.phrase in ("model", "model_name") and c.varies for c in columns)
    return has_outputs and not compares_models and is_named_like_a_dataset(verdict.family.files[0])


def _drop_reports(verdicts: list[Verdict]) -> None:
    """A few unscored passages in a report are about the run's rollouts, and not among them."""

    def is_report(verdict: Verdict) -> bool:
        is_plain = all(
            reading.entry["format"] != "conversation_list"
            and "score" not in reading.entry.get("fields", {})
            and (reading.doubts or reading.signals[0].points < THRESHOLD)
            for reading in verdict.readings
        )
        is_named = bool(_REPORTS.intersection(words(verdict.family.template)))
        is_bare_log = all(r.is_in_a_log and r.lacks_prompts for r in verdict.readings)
        is_bare_log = is_bare_log and bool(_REPORTS.intersection(words(verdict.family.stem)))
        is_one_example = verdict.rollouts == 1 and bool(_FACTS.search(phrase(verdict.family.stem)))
        is_document = ((is_named and is_plain) or is_one_example) and verdict.sample.is_one_document
        return (is_document or (is_bare_log and not is_scored(verdict))) and verdict.rollouts < 20

    def is_scored(verdict: Verdict) -> bool:
        return any("score" in reading.entry["fields"] for reading in verdict.readings)

    sources = [verdict for verdict in verdicts if verdict.readings]
    reports = [verdict for verdict in sources if not verdict.framework and is_report(verdict)]
    for verdict in reports if len(reports) < len(sources) else ():
        for reading in verdict.readings:
            drop(verdict, reading, "a report, beside the run's outputs", is_copy=False)


def _drop_write_ups(verdicts: list[Verdict]) -> None:
    """Beside many records, a Markdown file whose few sections repeat a layout is a person's."""
    stored = sum(v.rollouts for v in verdicts if v.readings and not v.readings[0].is_in_a_log)
    for verdict in verdicts:
        is_document = verdict.family.extension == ".md" and len(verdict.family.files) == 1
        is_named_for_outputs = bool(path_signals(posixpath.basename(verdict.family.template)))
        if is_document and not is_named_for_outputs and verdict.rollouts < min(10, stored / 3):
            for reading in verdict.readings:
                drop(verdict, reading, "a write-up, beside the run's outputs", is_copy=False)
                verdict.may_hold_rollouts = True


def _drop_unanswered(verdicts: list[Verdict]) -> None:
    """Prompts with an empty `output` are what the run was given, unless something scored them."""
    answered = [v for v in verdicts if any(reading.outputs for reading in v.readings)]
    for verdict in verdicts if answered else ():
        for reading in (r for r in verdict.readings if r.paths and not r.outputs):
            is_alike = any(other.sample.fields == verdict.sample.fields for other in answered)
            if not is_alike and not reading.entry["fields"].keys() & {"score", "step"}:
                drop(verdict, reading, "prompts with no replies, beside the outputs", is_copy=False)


def _drop_lone_texts(root: Path, verdicts: list[Verdict]) -> None:
    """Beside records, one text file, or several with no sign of a model, are write-ups."""
    records = next((v for v in verdicts if v.readings and v.sample.records), None)
    if not records:
        return
    for verdict in verdicts:
        is_the_larger = verdict.rollouts >= max(_MANY_TEXTS, records.rollouts)
        if records.readings[0].is_in_a_log and is_the_larger:
            continue  # a log's few samples do not outweigh a folder of them
        is_whole = [r.entry.get("fields", {}).get("content") for r in verdict.readings] == ["$"]
        if not is_whole or verdict.sample.records:
            continue
        if len(verdict.family.files) == 1 or UNPROVEN in verdict.readings[0].doubts:
            reason = "plain text, beside files that hold the rollouts as records"
            drop(verdict, verdict.readings[0], reason, is_copy=False)
            if size_of(root / (file := verdict.family.files[0])) > _LONGEST_WRITE_UP:
                doubt = f"{file} may hold more rollouts, but no way to split it was found."
                records.readings[0].add_doubt(0.6, doubt)


def _drop_stray_labels(verdicts: list[Verdict]) -> None:
    """Beside a real source, doubtful samples with no prompt are lines of notes or of a corpus."""
    sources = [verdict for verdict in verdicts if verdict.readings]
    has_records = any(v.sample.records and not v.readings[0].is_in_a_log for v in sources)
    for verdict in (v for v in sources if len(v.readings) == 1):
        reading = verdict.readings[0]
        is_bare = reading.is_in_a_log and "content_prompt" not in reading.entry["fields"]
        is_corpus = phrase(verdict.family.stem) in ("input", "corpus") and len(sources) > 1
        most = max(source.rollouts for source in sources)
        is_few = (verdict.rollouts < 3 and most > 8) or verdict.rollouts < min(8, most / 40)
        if is_bare and reading.doubts and (is_few or is_corpus):
            drop(verdict, reading, "too little in it recurs to be samples", is_copy=False)
        elif has_records and _is_a_prompt_with_headings(verdict):
            drop(verdict, reading, "a prompt, beside the run's outputs", is_copy=False)
        elif is_corpus and LITTLE_EVIDENCE in reading.doubts:
            drop(verdict, reading, "a dataset, beside the run's outputs", is_copy=False)


def _is_a_prompt_with_headings(verdict: Verdict) -> bool:
    """Its headings look like labels, but they give no more than a sample or two in each file."""
    reading, files = verdict.readings[0], verdict.family.files
    is_named = all(role_of(split_extension(posixpath.basename(f))[0]) is Role.PROMPT for f in files)
    is_doubted = reading.is_in_a_log and bool(reading.doubts)
    return is_named and is_doubted and verdict.rollouts <= 2 * len(files)


def _grades(entry: Entry, other: Entry) -> bool:
    """Whether a file holds a score and a judge's comment for each rollout of an unscored one."""
    ours, theirs = (reading.entry.get("fields", {}) for _, reading in (entry, other))
    is_weaker = entry[1].signals[0].points < other[1].signals[0].points
    is_as_long = abs(rollouts_in(entry) - rollouts_in(other)) <= 0.2 * rollouts_in(other)
    is_judges = role_of(str(ours.get("content_completion", ""))) is Role.JUDGEMENT
    return is_weaker and (is_as_long or is_judges) and "score" in ours and "score" not in theirs


def _is_input_of(entry: Entry, other: Entry) -> bool:
    (verdict, reading), (theirs, their_reading) = entry, other
    answers = set(map(str, reading.outputs))
    if not answers or not their_reading.outputs or verdict.sample.fields == theirs.sample.fields:
        return False
    asked = set(telling([prompt for prompt in their_reading.prompts if prompt]))
    is_a_bare_list = not verdict.sample.keys and reading.lacks_prompts
    if is_a_bare_list and overlap(set(telling(reading.outputs)), asked) > 0.7:
        return True
    prompts = {t for c in reading.columns if c.role is Role.PROMPT for t in telling(c.values)}
    prompts = prompts or set(telling([prompt for prompt in reading.prompts if prompt]))
    columns = their_reading.columns
    shares_prompts = any(overlap(set(telling(c.values)), prompts) > 0.7 for c in columns)
    beside = (c for c in columns if c.path not in their_reading.paths[:1])
    holds_answers = any(c.varies and mostly_in(c.values, answers) for c in beside)
    is_weaker = reading.signals[0].points < their_reading.signals[0].points
    if reading.role is Role.RESPONSE and rollouts_in(entry) > 2 * rollouts_in(other):
        return False  # a grader was run on some of them
    is_named_for_a_model = not BY_MODEL.isdisjoint(words(verdict.family.stem))
    if is_named_for_a_model and is_far_longer(entry, other):
        return False  # the other has only what was parsed from these
    if shares_prompts and (holds_answers or is_weaker):
        return True
    paths = verdict.family.files[0], theirs.family.files[0]
    is_dataset = is_named_like_a_dataset(paths[0]) and not is_named_like_a_dataset(paths[1])
    their_fields = their_reading.entry.get("fields", {})
    lacks_prompts = "content_completion" in their_fields and "content_prompt" not in their_fields
    is_aligned = lacks_prompts and abs(
        rollouts_in(entry) - rollouts_in(other)
    ) <= 0.05 * rollouts_in(other)
    return is_dataset and (shares_prompts or is_aligned)


def _share_of_passages(root: Path, page: str, original: str) -> float | None:
    """How much of a page's opening is in a file. None if that cannot be told."""
    passages = clauses_in(opening_of(root / page, _OPENING))
    if len(passages) < 8 or size_of(root / original) > _LARGEST_SEARCHED:
        return None
    stored = clauses_in(opening_of(root / original, _LARGEST_SEARCHED))
    return sum(passage in stored for passage in passages) / len(passages) if stored else None


def _drop_backups(verdicts: list[Verdict]) -> None:
    """`a_backup.json` is an earlier save of `a.json`, if it opens with the same records."""
    sources = {v.family.template: v for v in verdicts if v.readings}
    for template, verdict in sources.items():
        original = sources.get(_BACKUP.sub("", template), verdict)
        if original is not verdict and original.sample.records[:3] == verdict.sample.records[:3]:
            for reading in verdict.readings if verdict.rollouts < 1.1 * original.rollouts else ():
                drop(verdict, reading, f"a backup of {original.family.shown}", is_copy=True)


def _drop_rendered_views(root: Path, verdicts: list[Verdict]) -> None:
    structured = {
        split_extension(v.family.template)[0].removesuffix("_logtree"): v.family
        for v in verdicts
        if v.readings and v.sample.records and not v.readings[0].is_in_a_log
    }
    episodes = [v.family.files for v in verdicts if v.is_episode and v.family.extension == ".json"]
    # Episodes that were merged into one source no longer show their own names.
    twins = {
        f.removesuffix(".json"): Family(f, [f]) for own in episodes for f in own[:_MOST_COMPARED]
    }
    for verdict in verdicts:
        original = structured.get(split_extension(verdict.family.template)[0])
        if not original and verdict.family.extension in (".txt", ".md"):
            original = twins.get(split_extension(verdict.family.files[0])[0])
        is_page = verdict.family.extension in (".html", ".htm", ".txt", ".md")
        # `train.log` need not repeat `train.jsonl`, but files stamped with one time go together.
        is_console = verdict.family.extension == ".log" and _TIME.search(verdict.family.files[0])
        is_doubted = any(reading.doubts for reading in verdict.readings)
        # A `.txt` with records is as often a log of its own as a write-up.
        is_write_up = is_doubted and verdict.family.extension != ".txt"
        is_view = is_page and (not verdict.sample.records or is_write_up)
        if not original or original is verdict.family:
            continue
        shared = (
            _share_of_passages(root, verdict.family.files[0], original.files[0])
            if is_page
            else None
        )
        if shared is not None:
            # A page that gave no sure samples needs little in common; one that did needs most.
            is_view = shared > (0.1 if is_view else 0.7)
        if is_view or (is_console and is_doubted):
            verdict.readings, verdict.is_copy = [], True
            verdict.reason = f"rendered view of {posixpath.basename(original.shown)}"
