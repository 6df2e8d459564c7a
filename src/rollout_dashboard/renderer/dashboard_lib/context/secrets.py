"""Hide credentials: settings by their names, and any text by the shapes that keys have."""

from __future__ import annotations

import re
from typing import Any

REDACTED = "[redacted]"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_ENDING = re.compile(
    r"(?:^| )(?:\w*(?:password|passwd|apikey|secret)s?|pass|pwd|passphrase|credentials?|auth"
    r"|authorization|bearer|cookies?|dsn|pat|webhook(?: url)?|connection string"
    r"|(?:api|access|secret|private|auth|license|signing|encryption|account|subscription|master"
    r"|ssh|client|service|app|wandb|openai|anthropic|hf|tinker|azure|aws) keys?(?: id)?"
    r"|(?:api|access|auth|hf|hub) tokens|(?:auth|access|api|hf)token)(?: value| b)?$"
)
# In a model's settings, `token` is far more often a unit of text than a credential.
_TEXT_TOKEN_WORD = re.compile(
    r"eos|bos|pad|unk|sep|cls|mask|stop|start|end|begin|eot|eod|eom|special|image|video|audio|"
    r"vision|think|thinking|per|next|first|last|max|min|num|new|prefix|suffix|middle|sentinel|"
    r"placeholder|answer|response|assistant|system|tool|turn|split|step|good|bad|yes|no|true|"
    r"false|positive|negative|target|blank|padding|separator|delimiter|latent|reasoning"
)
_SWITCH_WORDS = ("", "none", "null", "true", "false")
_REFERENCE = re.compile(r"\$\{[\w.:]+\}|\$[A-Z_]+")

_SHAPES = (
    r"sk-(?=[\w-]{0,200}\d)[\w-]{20,}",
    r"[sr]k_(?:live|test)_\w{16,}",
    r"(?:hf|gsk|r8|npm)_[A-Za-z0-9]{30,}",
    r"gh[pousr]_[A-Za-z0-9]{30,}",
    r"(?:github_pat|wandb_v1|tgp_v1)_[\w-]{30,}",
    r"(?:glpat|tml|xai|nvapi|pplx|pypi)-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}",
    r"xox[abeprs]-[\w-]{10,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{35}",
    r"eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}",
)
_OPAQUE = r"(?=[\w./+=~-]{0,200}\d)[\w./+=~-]{15,}[\w/+=~-]"
# Each pattern, after words of which the lower-cased text must hold one. Group 1 is kept.
_CREDENTIALS = tuple(
    (hints, re.compile(pattern, re.ASCII))
    for hints, pattern in (
        (
            ("private key",),
            r"()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w\s+/=\\:,]|-(?!-))*"
            r"(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
        ),
        (("",), rf"()(?<![\w-])(?:{'|'.join(_SHAPES)})"),
        (("://",), r"(://[^\s/:@]{0,200}:)(?!\[redacted\]|\$)[^\s/@]{1,500}(?=@)"),
        (("hooks.slack",), r"(hooks\.slack\.com/services/)[\w/]{20,}"),
        (("bearer ", "basic "), rf"((?i:\bbearer|authorization[\"']?: [\"']?basic) ){_OPAQUE}"),
        (
            ("key", "token", "secret", "passw"),
            r"((?i:(?:api|access|secret)[_-]?key|(?:auth|access|api|hf|hub|github|-|[?&])_?token"
            rf"|secret|passw(?:or)?d)\\?[\"']?(?: ?[=:] ?\\?[\"']?)){_OPAQUE}(?![\w(])",
        ),
    )
)
_ASSIGNMENT = re.compile(r"""(?<![\w.-])(--[\w.-]+[= ]|[\w.-]+=)("[^"]*"|'[^']*'|[^\s&;"']+)""")


def redact_text(text: str) -> tuple[str, int]:
    """The text without recognisable credentials, and how many there were."""
    total, lowered = 0, text.lower()
    for hints, pattern in _CREDENTIALS:
        if any(hint in lowered for hint in hints):
            text, count = pattern.subn(rf"\1{REDACTED}", text)
            total += count
    return text, total


def redact_settings(value: Any) -> Any:
    """A copy of nested settings without the values that are named or shaped like secrets."""
    if isinstance(value, dict):
        named = "value" if _is_secret_name(value.get("name") or value.get("key")) else None
        return {
            key: _hidden(inner, key) if key == named or _is_secret_name(key) else _kept(inner, key)
            for key, inner in value.items()
        }
    if isinstance(value, (list, tuple)):
        return [
            _hidden(item) if _is_secret_flag(before) else redact_settings(item)
            for before, item in zip([None, *value], value, strict=False)
        ]
    if isinstance(value, str):
        return redact_text(_ASSIGNMENT.sub(_assignment, value))[0]
    return value


def _kept(value: Any, key: Any) -> Any:
    """An environment variable that ends in KEY is a secret, where `prompt_key` is not."""
    is_variable = isinstance(key, str) and key.isupper() and key.endswith("_KEY")
    return _hidden(value) if is_variable else redact_settings(value)


def _is_secret_name(name: Any) -> bool:
    if not isinstance(name, str):
        return False
    words = [word.lower() for word in _WORD.findall(name.rpartition(".")[2])]
    if words[-1:] == ["token"]:
        return len(words) == 1 or not _TEXT_TOKEN_WORD.fullmatch(words[-2])
    if words[-1:] == ["pass"]:  # as in `forward_pass`
        return len(words) == 1 or words[-2] in ("db", "user", "smtp", "proxy", "redis", "admin")
    return bool(_SECRET_ENDING.search(" ".join(words)))


def _is_secret_flag(argument: Any) -> bool:
    is_flag = isinstance(argument, str) and argument.startswith("--") and "=" not in argument
    return is_flag and _is_secret_name(argument)


def _hidden(value: Any, key: Any = "") -> Any:
    """What says only whether or where a secret is set stays, as does a text token's markup."""
    if isinstance(value, dict):
        return {name: _hidden(inner) for name, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [_hidden(item) for item in value]
    text = str(value)
    if text.lower() in _SWITCH_WORDS or _REFERENCE.fullmatch(text):
        return value
    is_text_token = not isinstance(value, str) or text[0] + text[-1] in ("<>", "[]")
    return value if is_text_token and str(key).lower().endswith("token") else REDACTED


def _assignment(match: re.Match[str]) -> str:
    name, value = match.groups()
    if _is_secret_name(name) and not value.startswith("--"):
        return f"{name}{_hidden(value, name[:-1])}"
    return name + _ASSIGNMENT.sub(_assignment, value) if value.count("=") < 20 else match[0]
