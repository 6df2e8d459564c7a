"""The first screen in one response: the page, with its code, styles and first answers inside it.

The files on disk stay plain ES modules that need no build. Fetched one by one, the seventy that the
first screen needs take a dozen round trips, which is over a second through an SSH tunnel. So the
page gets an import map that holds each of them as a `data:` URL. Other tabs load their own code.
"""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..core import own_files
from ..core.output import to_json
from .assets import RENDERER, asset_named

if TYPE_CHECKING:
    from ..runs.run import Run

_WEB = f"{own_files.LIBRARY}/web"
_MAIN_SCRIPT = f'<script type="module" src="{_WEB}/main.js"></script>'
_ENTRY_POINTS = (f"{_WEB}/main.js", f"{_WEB}/views/rollouts.js", "renderers.js")
_PREFIX = "dashboard/"  # a `data:` module has no folder, so it imports by names that start so
_QUOTED_PATH = re.compile(r'"(\.[^"\n]+)"')
_IMPORTS_AT_ONCE = re.compile(r'(?:import|export|\})[^"\n]*?\bfrom |import ')  # before a path
_IMPORTS_LATER = re.compile(r".*\bimport\(")
_RELATIVE_PATH = re.compile(r"""\.(?<=['"`]\.)\.?/""")  # a literal start is found quickly
_BEFORE_PATH = re.compile(r"[^*/\n]*\b(?:from|import\(?) ?")
_STYLE_LINK = re.compile(r'<link rel="stylesheet" href="([^"]+)" />')
_FIRST_STYLES = ("rollouts", "reader", "transcript", "compare")
_LIST_PATIENCE_SECONDS, _LIST_TRIES = 0.02, 25
_DRAWING_SECONDS = 1.0  # for which indexing leaves the cores to the browser


def page_with_code(page: str, nonce: str) -> str | None:
    """None if the user's index.html loads main.js in another way, or modules of its own."""
    if _MAIN_SCRIPT not in page or len(re.findall("type=.?module", page)) > 1:
        return None
    imports = {_PREFIX: "./"}
    for name, source in _modules():
        url = "data:text/javascript;charset=utf-8," + _url_escaped(source)
        imports[_PREFIX + name] = url
        # Modules that are fetched later import this one by its path, and get the same instance.
        imports[f"./{name}"] = url
    start = (
        f'<script type="importmap" nonce="{nonce}">{_script_json({"imports": imports})}</script>'
    )
    # A browser compiles these while it waits for the rest of the page, and runs them in order.
    for name in _ENTRY_POINTS:
        if name == _ENTRY_POINTS[0] or _PREFIX + name in imports:
            start += f'<script type="module" nonce="{nonce}">import "{_PREFIX}{name}";</script>'

    def styles(link: re.Match[str]) -> str:
        first = [f"{_WEB}/styles/{name}.css" for name in _FIRST_STYLES] * (link[1] == "style.css")
        return "".join(_style(name, nonce) for name in first) + (_style(link[1], nonce) or link[0])

    return _STYLE_LINK.sub(styles, page).replace(_MAIN_SCRIPT, start)


def first_answers(run: Run) -> str:
    """What the page asks for first when its address names no view, by route and parameters."""
    from ..analysis.table import answer  # only now, so that the code goes out before these load
    from ..runs.question import Question

    found: dict[str, Any] = {"detail.html": _read("detail.html")}
    question = Question({"limit": "0"}, _LIST_PATIENCE_SECONDS)
    for _ in range(_LIST_TRIES):
        if (count := answer(run, "rollouts", question))["total"] or count["complete"]:
            break
    if count["total"] and not count["complete"]:
        run.index.pause(_DRAWING_SECONDS)
    summary = found["api/run"] = answer(run, "run", Question(patience=0))
    route, size = ("groups", 20) if summary["has"]["groups"] else ("rollouts", 50)
    params = {"limit": str(size), "offset": "0", "sort": "-step"}
    listed = answer(run, route, Question(params, 0))
    found[f"api/{route}?" + "&".join(f"{name}={value}" for name, value in params.items())] = listed
    for item in listed[route][:1]:
        key = item["rollouts"][0]["key"] if route == "groups" else item["key"]
        rollout = answer(run, "rollout", Question({"key": key, "opening": "1"}, 0))
        found[f"api/rollouts/{key}?opening=1"] = rollout
    return f'<script type="application/json" id="first-answers">{_script_json(found)}</script>'


def _modules() -> Iterator[tuple[str, str]]:
    """The entry points and all that they import at once, with their imports renamed."""
    names = list(_ENTRY_POINTS)
    for name in names:
        if (source := _read(name)) is None:
            continue

        def renamed(match: re.Match[str], name: str = name) -> str:
            before = match.string[match.string.rfind("\n", 0, match.start()) + 1 : match.start()]
            is_at_once = _IMPORTS_AT_ONCE.fullmatch(before)
            if not (is_at_once or _IMPORTS_LATER.fullmatch(before)):
                return match[0]
            target = posixpath.normpath(posixpath.join(posixpath.dirname(name), match[1]))
            if is_at_once and target not in names:
                names.append(target)
            return f'"{_PREFIX}{target}"'

        address = f"new URL({json.dumps(name)}, document.baseURI).href"
        source = _QUOTED_PATH.sub(renamed, source).replace("import.meta.url", address)
        # A user's edit may import in a way that is not recognised. That file is fetched as it is.
        if not _imports_by_path(source):
            yield name, f"{source}\n//# sourceURL={name}"


def _imports_by_path(source: str) -> bool:
    paths = (found.start() - 1 for found in _RELATIVE_PATH.finditer(source))
    return any(_BEFORE_PATH.fullmatch(source, source.rfind("\n", 0, at) + 1, at) for at in paths)


def _style(name: str, nonce: str) -> str:
    text = _read(name)
    if text is None or "</" in text:
        return ""
    return f'<style nonce="{nonce}" data-file="{name}">{text}</style>'


def _read(name: str) -> str | None:
    if asset_named(f"/{name}") != name:
        return None
    return (RENDERER / name).read_text("utf-8-sig", "replace")


def _url_escaped(text: str) -> str:
    """Only what a URL's parser would drop or split at, so that the text still compresses well."""
    for sign in "%#?\n\r\t":
        text = text.replace(sign, f"%{ord(sign):02X}")
    return text


def _script_json(value: Any) -> str:
    """JSON in which no text can end the element that holds it."""
    return to_json(value, as_ascii=True).replace("<", "\\u003c")
