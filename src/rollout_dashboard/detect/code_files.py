"""A folder of programs or plans that a model wrote, one to a file.

Nothing in such a file tells it from a person's, so the folder must hold little else.
"""

from __future__ import annotations

import posixpath
from collections import defaultdict

from ..renderer.dashboard_lib.files.tree import natural_key
from ..renderer.dashboard_lib.formats.table import CODE_SUFFIXES
from .examine import Verdict
from .families import ANY, Family
from .pages import whole_files
from .readings import UNPROVEN
from .signals import THRESHOLD, Signal
from .walk import Survey

_FEWEST_FILES, _NEARLY_ALL = 10, 0.8
_OF_A_PROJECT = frozenset(("__init__.py", "setup.py", "pyproject.toml", "package.json", "Makefile"))


def read_code_files(survey: Survey, verdicts: list[Verdict]) -> None:
    """In a run with no other source, make one of each kind of numbered code file."""
    everything = survey.files + survey.other_files
    is_a_project = not _OF_A_PROJECT.isdisjoint(map(posixpath.basename, everything))
    if is_a_project or survey.findings or any(verdict.readings for verdict in verdicts):
        return
    code = [path for path in everything if path.endswith(CODE_SUFFIXES)]
    numbered = sum(any(map(str.isdigit, path)) for path in code)
    if numbered < max(_FEWEST_FILES, _NEARLY_ALL * len(everything)):
        return
    alike: dict[str, list[str]] = defaultdict(list)
    for path in sorted(code, key=natural_key):
        alike[f"{ANY}/" * path.count("/") + ANY + posixpath.splitext(path)[1]].append(path)
    for template, files in alike.items():
        of_its_kind = sum(path.endswith(posixpath.splitext(template)[1]) for path in code)
        are_numbered = all(any(map(str.isdigit, path)) for path in files)  # unlike `run.py`
        if (of_its_kind if are_numbered and len(files) > 2 else len(files)) < _FEWEST_FILES:
            continue
        family, taken = Family(template, files), set(files)
        signal = Signal(THRESHOLD, "the run is little but numbered files of code")
        reading = whole_files(family, "raw_text", [signal])
        if "/" in template:  # the same names recur in each folder
            reading.entry["fields"]["id"] = ["$path[-2]", "$path[-1]"]
        reading.add_doubt(0.5, UNPROVEN)
        verdicts[:] = [verdict for verdict in verdicts if verdict.family.files[0] not in taken]
        verdicts.append(Verdict(family, readings=[reading], scale=len(files)))
        survey.other_files = [path for path in survey.other_files if path not in taken]
