"""A message's content, back from the HTML that logtree renders it as."""

from __future__ import annotations

import html
import re
from typing import Any

# Early releases did not escape a message, so only the lines that follow it show where it ends.
MESSAGE_BODIES = {
    "lt-message-content": re.compile(r'</div>\n  </div>\n(?:  <div class="lt-message |</div>)')
}

_PART = re.compile(
    r'<span class="lt-text-part">(?P<text>[^<]*)</span>'
    r'|<details class="lt-thinking-part"><summary>[^<]*</summary><pre>(?P<thinking>[^<]*)</pre>'
    r"</details>"
    r'|<div class="lt-tool-call-part"><span[^<]*</span> <code>(?P<call>[^<]*)</code></div>'
    r'|<div class="lt-unparsed-tool-call-part"><span[^<]*</span> <code>(?P<unparsed>[^<]*)</code>'
    r'<div class="lt-error">[^<]*</div></div>'
    r'|<span class="lt-image-part">(?P<image>[^<]*)</span>'
)
_NEVER_IN_ESCAPED_TEXT = re.compile(r"""[<>"']|&(?!amp;|lt;|gt;|quot;|#x27;)""")


def content_parts(markup: str) -> str | list[dict[str, Any]]:
    """The content as the JSON logtree would hold it."""
    if not _PART.sub("", markup).strip():
        return [_part(str(found.lastgroup), found) for found in _PART.finditer(markup)] or markup
    return markup if _NEVER_IN_ESCAPED_TEXT.search(markup) else html.unescape(markup)


def call_of(text: str) -> dict[str, Any]:
    """A tool call that was logged as `name(arguments)`."""
    name, _, rest = text.partition("(")
    return {"type": "tool_call", "name": name, "arguments": rest.removesuffix(")")}


def _part(kind: str, found: re.Match[str]) -> dict[str, Any]:
    text = html.unescape(found[kind])
    if kind == "call":
        return call_of(text)
    if kind == "image":
        return {"type": "image"}
    kind = "text" if kind == "unparsed" else kind
    return {"type": kind, kind: text}
