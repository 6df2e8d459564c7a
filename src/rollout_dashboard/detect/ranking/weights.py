"""The evidence that ranks readings: each feature's weight, and what it says.

A reading's points are the sum of its features' weights, each times an amount that is usually 1.
Points are roughly log-odds. `python -m benchmarks.ablation` shows what each feature is worth.
"""

from __future__ import annotations

Evidence = dict[str, float]

FEATURES: dict[str, tuple[float, str]] = {
    # The model's text, by its name
    "text_response": (5, "named as a model's response"),
    "text_prediction": (4, "named as a prediction"),
    "text_output": (3.5, "named as an output"),
    "text_possible": (1.5, "a name that may mean the model's text"),
    "text_by_model": (1.5, "a plain name, or one that mentions the model"),
    "text_rewrite": (3, "named as another field, rewritten"),
    "text_commentary": (-1.5, "named as reasoning, a comment or a source text"),
    "text_described": (-4, "a label that describes a text, such as `response_type`"),
    "text_derived": (-4, "named as a reply that was translated or tagged, beside the reply"),
    "text_other": (-5, "named as something else"),
    # by its values
    "text_prose": (1.5, "prose"),
    "text_longest": (1, "among the longest texts"),
    "text_markers": (1.5, "has reasoning tags, a boxed answer or an end token"),
    "text_constant": (-5, "the same in every record"),
    "text_missing": (-4, "missing or empty in many records"),
    "text_extracted": (-4, "a part of another field"),
    "text_holds_reference": (-5, "always has the whole worked reference in it"),
    "text_in_prompt": (-5, "quoted in the prompt, unlike another possible answer"),
    "text_beside_generated": (-1.5, "a dataset's usual name, beside a text named as generated"),
    "text_holds_prediction": (3, "the extracted prediction comes from it"),
    "text_after_judge": (-6, "follows a judge's name, which follows another reply"),
    "text_options": (-5, "the options of a multiple-choice question"),
    "text_retrieved": (-5, "a passage that a search found"),
    "text_concatenated": (-8, "only other fields, joined"),
    # by the model that was fitted on real runs
    "text_less_likely": (-0.8, "less like a model's text than another field"),
    # by its shape
    "text_pair": (14, "a chosen and a rejected text"),
    "text_pair_beside_response": (-12, "the dataset's pair, beside a response that is neither"),
    "text_messages": (8, "messages in which the model speaks"),
    "text_own_prompt": (4, "holds its own prompt"),
    "text_many_turns": (3, "the model speaks several times"),
    "text_before_output": (-10, "a conversation that the logged output is not part of"),
    "text_snapshots": (-8, "one conversation, saved again as it grew"),
    "text_structured": (0, "several written fields, of which none is the whole"),
    "text_object": (-2.5, "an object, not text"),
    "text_number": (-2, "only numbers, beside a text named as the response"),
    "turns": (-7, "a list read as the turns of one rollout"),
    "turns_named": (10, "the list is named for turns"),
    "turns_counted": (12, "a field numbers the turns"),
    "turns_uneven": (8, "the lists differ in length, or are named as messages"),
    "turns_observed": (12, "each turn has an observation"),
    # The prompt
    "prompt": (-2, "a prompt"),
    "prompt_named": (4, "named as a prompt"),
    "prompt_preferred": (1.5, "the usual name for what the model was given"),
    "prompt_messages": (6, "messages with a user's turn"),
    "prompt_other": (-5, "named as something else"),
    "prompt_prose": (1.5, "prose"),
    "prompt_asks": (1.5, "asks a question"),
    "prompt_first": (1, "comes before the model's text"),
    "prompt_late": (-3, "comes after the model's text, with no prompt's name or question"),
    "prompt_constant": (-1.75, "the same in every record"),
    "prompt_shared": (-3, "one for many items, which have a question each"),
    "prompt_missing": (-4, "missing in many records"),
    "prompt_fullest": (1, "contains another prompt field"),
    "prompt_same_script": (2, "in the script of the reply, unlike a translation of it"),
    "prompt_parts": (0.9, "an instruction with its input, or a question with its passage"),
    # The text, the prompt and the step together
    "siblings_differ": (3, "the text varies among rollouts that share a prompt"),
    "siblings_same": (-5, "another text varies among siblings, and this one does not"),
    # The score
    "score": (-2, "a score"),
    "score_named": (7, "named as a reward, a score or a verdict"),
    "score_other": (-6, "named as something else"),
    "score_varies": (0.5, "varies"),
    "score_fraction": (1.25, "fractions between -1 and 1"),
    "score_levels": (1, "takes a few round values"),
    "score_only": (0.75, "the only varying fraction"),
    "score_not_quality": (-3, "only climbs, follows the text's length, or is an advantage"),
    "score_counter": (-3, "whole numbers of many sizes, as ids and counts are"),
    "score_running": (-8, "the mean so far, rather than each rollout's own"),
    "score_count": (-5, "named as a verdict, but holds counts"),
    "score_odd_range": (-2.5, "always negative or above 100, as a log probability or a vote count"),
    "score_missing": (-8, "not in the rollouts' records, or in few and with no telling name"),
    "score_shared": (-8, "one value for many rollouts"),
    "score_has_total": (-3, "holds parts, and their total is stored beside them"),
    "score_of_prompt": (-7, "written before the reply, as a difficulty or a question's marks is"),
    "score_stated": (-7, "the number that the reply gives, as in a survey"),
    "score_request_status": (-8, "only says that the request went through"),
    "score_among_siblings": (1, "varies among siblings"),
    "score_advantage": (2, "the logged advantage follows it"),
    "score_reference": (2.5, "high where the text has the reference answer"),
    "score_is_match": (5, "true just where the extracted answer equals the reference"),
    "score_summarised": (2, "the file reports its mean"),
    # The step
    "step": (-2.5, "a step"),
    "step_named": (7, "named as a training step"),
    "step_other": (-3, "named as something else"),
    "step_blocks": (1.5, "comes in ordered blocks"),
    "step_disordered": (-2, "rises and falls"),
    "step_restarts": (-5, "keeps starting again, in records with no sign of training"),
    "step_groups": (1.5, "each block holds several groups of siblings"),
    "step_rewarded": (1.5, "a batch or file number in a run that logs rewards"),
    "step_spaced": (2, "the numbers are spaced like checkpoints"),
    # Other files with the same fields
    "text_fixed": (-4, "the same in a file whose answers differ"),
    "text_changing": (2, "differs in a file with the same questions"),
    "score_fixed": (-8, "the same in a file whose answers differ"),
    "text_as_in_peers": (8, "the model's text in files with the same fields"),
    "as_in_peers": (2.5, "as in files with the same fields"),
    # The real converter
    "converts_badly": (-8, "gives errors or no model text"),
}
WEIGHTS = {name: float(weight) for name, (weight, _) in FEATURES.items()}


def points(evidence: Evidence) -> float:
    """The weighted sum of some features."""
    return sum(WEIGHTS[name] * amount for name, amount in evidence.items())


def explain(evidence: Evidence) -> str:
    """The features that count, the weightiest first, as `--report-only` prints them."""
    counted = {name: WEIGHTS[name] * amount for name, amount in evidence.items()}
    ordered = sorted(counted.items(), key=lambda item: -abs(item[1]))
    return "; ".join(f"{n:+.1f} {FEATURES[name][1]}" for name, n in ordered if abs(n) >= 0.05)
