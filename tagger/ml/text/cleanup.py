"""Reduce Markdown, HTML and URLs to the words that a reader sees."""

import html
import re
import unicodedata

# Part of every encoder's identity: raise it when `clean` changes, and stored vectors are replaced.
VERSION = 1

MAX_TITLE_CHARACTERS = 1_000
MAX_BODY_CHARACTERS = 20_000
# Markup can be most of a text, so more than that is read.
MAX_RAW_CHARACTERS = 200_000

# Repeats are bounded, so that unclosed markup costs linear time. A pattern runs only where its cue occurs.
_MARKUP = [
    ("data:", re.compile(r"\(?data:[\w/+.-]{1,60};base64,[\w+/=]*\)?")),
    # No character has such a number, and Python refuses to convert one of over 4,300 digits.
    ("&#", re.compile(r"&#\d{100,};?")),
    ("<!--", re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)),
    ("</", re.compile(r"<(script|style|svg)\b.*?(?:</\1\s*>|\Z)", re.DOTALL | re.IGNORECASE)),
    ("<", re.compile(r"</?[a-zA-Z][\w:-]{0,30}(?:\s[^<>]{0,2000})?/?>")),
    ("](", re.compile(r"\]\([^()\s]{0,2000}(?:\([^()\s]{0,200}\)[^()\s]{0,200})?(?: \"[^\"]{0,200}\")?\)")),
    ("://", re.compile(r"(?:https?|ftp)://[!#-;=?-~]+")),
    ("www.", re.compile(r"\bwww\.[!#-;=?-~]+")),
]
_PUNCTUATION = re.compile(r"[*`|~\[\]\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]+|!\[|[-=_#>]{2,}|(?<!\S)[#>](?=\s)")


def clean(text: str, limit: int = MAX_BODY_CHARACTERS) -> str:
    """The first `limit` characters of `text` once its markup is gone, on one line."""
    text = text[:MAX_RAW_CHARACTERS]
    for cue, pattern in _MARKUP:
        if cue in text:
            text = pattern.sub(" ", text)
    text = _PUNCTUATION.sub(" ", html.unescape(text))
    return " ".join(unicodedata.normalize("NFKC", text[: limit * 2]).split())[:limit]
