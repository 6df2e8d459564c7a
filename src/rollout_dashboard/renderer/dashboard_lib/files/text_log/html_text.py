"""An HTML page as the log that a script might have printed in its place."""

from __future__ import annotations

import re
from html.parser import HTMLParser

_HIDDEN = frozenset(("script", "style", "title", "select", "button", "nav", "svg"))
_HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6", "dt", "legend"))
_BLOCKS = frozenset(
    ("div", "p", "pre", "section", "article", "details", "summary", "blockquote", "li", "dd")
)
_ROW_RULE = "=" * 20


class _Page(HTMLParser):
    """A heading becomes a banner, a block's class a `[label]`, and a table's row labelled cells."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden = ""  # the tag whose content is being skipped
        self._title: list[str] | None = None  # the text so far of a heading or a column's name
        self._columns: list[str] = []
        self._cell = 0
        self._has_label = False  # whether the last thing written names the text to come

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._hidden or tag in _HIDDEN:
            self._hidden = self._hidden or tag
        elif tag in _HEADINGS or tag == "th":
            self._title = []
        elif tag == "table":
            self._columns = []
        elif tag == "tr":
            self._cell = 0
        elif tag == "td":
            self._begin_cell()
        elif tag == "hr":
            self._line(_ROW_RULE)
        elif tag == "br":
            self.parts.append("\n")
        elif tag in _BLOCKS:
            classes = (dict(attrs).get("class") or "").split()
            self._line(f"[{classes[0]}]" if classes and not self._has_label else "")

    def handle_endtag(self, tag: str) -> None:
        if self._hidden:
            self._hidden = "" if tag == self._hidden else self._hidden
        elif self._title is not None and (tag in _HEADINGS or tag == "th"):
            title, self._title = " ".join("".join(self._title).split()), None
            if tag == "th":
                self._columns.append(title)
            elif title:
                self._line(f"=== {title.removesuffix(':')} ===")
                self._has_label = not re.search(r"\d", title)
        elif tag in _BLOCKS or tag == "tr":
            self._line("")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            (self.parts if self._title is None else self._title).append(data)
            self._has_label = self._has_label and not data.strip()

    def _begin_cell(self) -> None:
        if not self._cell:
            self._line(_ROW_RULE)
        name = self._columns[self._cell] if self._cell < len(self._columns) else ""
        self._line(f"[{name}]" if name else "")
        self._cell, self._has_label = self._cell + 1, bool(name)

    def _line(self, text: str) -> None:
        if self.parts and not self.parts[-1].endswith("\n"):
            self.parts.append("\n")
        if text:
            self.parts.append(f"{text}\n")


def page_as_log(page: str) -> str:
    """The page's text, with its structure as banners and labels."""
    parser = _Page()
    parser.feed(page)
    return "".join(parser.parts)
