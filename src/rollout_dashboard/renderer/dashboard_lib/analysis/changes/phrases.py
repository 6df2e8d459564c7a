"""Grow seeds into readable phrases, and report each difference once."""

from __future__ import annotations

import itertools
from collections import Counter
from dataclasses import dataclass, field

from .documents import Documents, Tally
from .evidence import Cuts
from .screen import screen
from .tokens import BREAK, Vocabulary

_MOST_PHRASES, _MOST_LEADS, _MOST_COMPANIONS = 20, 6, 3
_MOST_SEEDS = 500  # that are looked at closely
_LONGEST_PHRASE = 32  # tokens
_AGREEMENT = 0.8  # a phrase grows while this share of its seed's rollouts go on the same way
_SAME_ROLLOUTS = 0.8  # the overlap at which two phrases are one behaviour
_PLACES = 6  # in one document, at which a seed is followed
_PAUSES = frozenset(".,;:。，、；：")


@dataclass
class Phrase:
    codes: str
    tally: Tally
    doubt: str  # why it is only a lead: "chance" or "length"; empty if it is established
    companions: list[str] = field(default_factory=list)  # found in much the same rollouts


def find_phrases(documents: Documents, vocabulary: Vocabulary) -> tuple[list[Phrase], Cuts]:
    """Established phrases, strongest first, and then leads. The documents are used up."""
    seeds, cuts = screen(documents)
    found: list[Phrase] = []
    erased: list[str] = []
    fresh = (seed for seed in seeds if not any(seed in phrase for phrase in erased))
    for seed in itertools.islice(fresh, _MOST_SEEDS):
        tally = documents.tally(seed)
        doubt = _doubt(tally, cuts)
        if doubt is None:
            continue
        phrase = _grown(Phrase(seed, tally, doubt), documents, vocabulary, cuts)
        documents.erase(phrase.codes)
        erased.append(phrase.codes)
        is_tool = vocabulary.tool(seed) is not None
        if not is_tool and (leader := _leader(phrase, found, vocabulary)):
            if len(leader.companions) < _MOST_COMPANIONS and doubt == leader.doubt:
                leader.companions.append(phrase.codes)
        elif not doubt or tally.worst_p <= cuts.lead or not any(p.doubt == doubt for p in found):
            found.append(phrase)
        leads = sum(bool(other.doubt) for other in found)
        if len(found) - leads >= _MOST_PHRASES or leads >= _MOST_LEADS:
            break
    return sorted(found, key=lambda p: (bool(p.doubt), -p.tally.effect)), cuts


def _doubt(tally: Tally, cuts: Cuts) -> str | None:
    """None if it is not even a lead."""
    if tally.worst_p <= cuts.sure:
        return ""
    if tally.worst_p <= cuts.lead:
        return "length" if tally.p <= cuts.sure else "chance"
    return "chance" if tally.p <= cuts.lead and tally.p_at_equal_length <= 0.05 else None


def _leader(phrase: Phrase, found: list[Phrase], vocabulary: Vocabulary) -> Phrase | None:
    own = phrase.tally.holders
    for other in found:
        theirs = other.tally.holders
        if (
            other.tally.rose == phrase.tally.rose
            and len(own & theirs) >= _SAME_ROLLOUTS * len(own | theirs)
            and vocabulary.tool(other.codes) is None
        ):
            return other
    return None


def _grown(seed: Phrase, documents: Documents, vocabulary: Vocabulary, cuts: Cuts) -> Phrase:
    """The longest form of a seed whose evidence is as good."""
    texts = [documents.texts[n] for n in seed.tally.holders if n & 1 == seed.tally.rose]
    core = _without_pauses(seed.codes, vocabulary)
    for start, agreement in (core, _AGREEMENT), (seed.codes, _AGREEMENT), (seed.codes, 1.0):
        longest = _extended(start, texts, agreement * len(texts))
        for codes in dict.fromkeys([_without_pauses(longest, vocabulary), longest]):
            tally = documents.tally(codes)
            is_as_good = _doubt(tally, cuts) in ("", seed.doubt) and tally.rose == seed.tally.rose
            if is_as_good and tally.effect >= _AGREEMENT * seed.tally.effect:
                return Phrase(codes, tally, _doubt(tally, cuts) or "")
    return seed


def _extended(phrase: str, texts: list[str], needed: float) -> str:
    """Add the commonest neighbouring token, on either side, while enough texts have it."""
    while len(phrase) < _LONGEST_PHRASE:
        longer = Counter(form for text in texts for form in _longer_forms(phrase, text))
        best = max(longer, key=lambda form: (longer[form], form), default="")
        if not best or longer[best] < needed:
            break
        phrase = best
    return phrase


def _longer_forms(phrase: str, text: str) -> set[str]:
    forms, at = set(), -1
    for _ in range(_PLACES):
        if (at := text.find(phrase, at + 1)) < 0:
            break
        forms |= {text[at : at + len(phrase) + 1], text[max(0, at - 1) : at + len(phrase)]}
    return {form for form in forms if len(form) > len(phrase) and BREAK not in form}


def _without_pauses(codes: str, vocabulary: Vocabulary) -> str:
    pauses = "".join(vocabulary.get(pause, "") for pause in _PAUSES)
    return codes.strip(pauses) or codes
