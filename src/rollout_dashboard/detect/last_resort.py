"""A run in which no file has the points for a source shows its likeliest text, with a warning."""

from __future__ import annotations

from ..renderer.dashboard_lib.files.tree import Tree
from .examine import Verdict
from .readings import LITTLE_EVIDENCE, Reading
from .signals import is_named_like_a_dataset
from .sources import measure

_SENTENCE, _TEXTS_COMPARED = 60, 48
_EVEN_ODDS = -0.5  # by the text model, which rates a dataset's usual columns far lower


def accept_near_misses(verdicts: list[Verdict]) -> None:
    """Read the files that fell one point short."""
    for verdict in verdicts:
        for reading in verdict.rejected:
            if reading.is_near_miss:
                reading.add_doubt(0.4, LITTLE_EVIDENCE)
                verdict.readings.append(reading)
        verdict.rejected = [] if verdict.readings else verdict.rejected


def accept_likely_prose(tree: Tree, verdicts: list[Verdict]) -> None:
    """Read the records whose wording alone speaks for them. Text files get their turn first."""
    for verdict in verdicts:
        likely = list(filter(_reads_like_replies, verdict.rejected))
        if likely and not is_named_like_a_dataset(verdict.family.files[0]):
            for reading in likely:
                reading.add_doubt(0.4, LITTLE_EVIDENCE)
            verdict.readings, verdict.rejected = likely, []
            measure(tree, verdict)


def _reads_like_replies(reading: Reading) -> bool:
    texts = [str(text) for text in reading.outputs[:_TEXTS_COMPARED]]
    is_varied = len(set(texts)) * 2 > len(texts) and sum(map(len, texts)) > _SENTENCE * len(texts)
    is_likely = reading.odds is not None and reading.odds > _EVEN_ODDS
    return reading.is_unopposed and not reading.is_in_a_log and is_varied and is_likely
