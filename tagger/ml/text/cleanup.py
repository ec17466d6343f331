"""Reduce Markdown, HTML and URLs to the words that a reader sees."""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from typing import Any

from cmarkgfm import Options, markdown_to_html
from selectolax.lexbor import LexborHTMLParser

# Part of every encoder's identity: raise it when the text that an encoder gets changes.
VERSION = 2

MAX_TITLE_CHARACTERS = 1_000
MAX_BODY_CHARACTERS = 20_000
# Markup can be most of a text, so more than that is read.
MAX_RAW_CHARACTERS = 200_000
# An HTML parser's time grows with the square of the nesting, so later tags count as spaces.
MAX_TAGS = 5_000

_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]+")
_MARKUP = re.compile(r"[<>&*_`#\[\\]")
_FORUM_QUOTE = re.compile(r"\[(/?)quote\b[^][]{0,300}]", re.IGNORECASE)
_ANGLE = re.compile(r"<(?:(/?)([a-zA-Z][\w:-]{0,30})(\s[^<>]*)?/?>|(!--|!doctype\b))?", re.IGNORECASE)
_INLINE = frozenset("a abbr b code del em font i ins kbd mark s small span strong sub sup tt u".split())
_OFTEN_UNCLOSED = frozenset({"br", "hr", "li", "p"})
_URL = re.compile(r"(?:(?:https?|ftp)://|\bwww\.|\bdata:[\w/+.-]{1,60};base64,)[!#-;=?-~]+")


def clean(text: str, limit: int = MAX_BODY_CHARACTERS) -> str:
    """The first `limit` characters of `text` once its markup is gone, on one line."""
    return " ".join(clean_lines(text, limit))


def clean_lines(text: str, limit: int = MAX_BODY_CHARACTERS, *, quotes: bool = True) -> list[str]:
    """Without `quotes`, quoted passages go too, unless they are all there is."""
    text = _NOT_TEXT.sub(" ", text[:MAX_RAW_CHARACTERS])
    if _MARKUP.search(text):
        text = _NOT_TEXT.sub(" ", _text_of(_as_html(text), quotes))
    if "://" in text or "www." in text or "data:" in text:
        text = _URL.sub(" ", text)
    lines = (" ".join(line.split()) for line in unicodedata.normalize("NFKC", text[: limit * 2]).splitlines())
    return "\n".join(filter(None, lines))[:limit].splitlines()


def _as_html(text: str) -> str:
    if "[/quote]" in text.lower():
        text = _FORUM_QUOTE.sub(r"\n\n<\1blockquote>\n\n", text)
    elif text.lstrip().startswith("<") and text.rstrip().endswith(">"):
        return text  # Markdown would take its indented lines for code
    html: str = markdown_to_html(text, Options.CMARK_OPT_UNSAFE)
    return html


def _text_of(html: str, quotes: bool) -> str:
    tags = {(slash, name.lower()) for slash, name, _, _ in _ANGLE.findall(html)}
    paired = {name for slash, name in tags if slash and ("", name) in tags}
    html = _ANGLE.sub(partial(_settled, paired, html.rfind("-->"), iter(range(MAX_TAGS, 0, -1))), html)
    page: Any = LexborHTMLParser(html).root
    # Within a paragraph, a script is part of what the author is saying.
    for node in page.css("script:not(p *), style:not(p *)") if paired & {"script", "style"} else ():
        node.remove()
    for node in page.css("img[alt]") if "alt=" in html else ():
        node.replace_with(f" {node.attributes['alt'] or ''} ")
    whole: str = page.text()
    if quotes or "blockquote" not in paired:
        return whole
    for node in page.css("blockquote:not(blockquote *)"):
        node.remove()
    rest: str = page.text()
    return rest if any(map(str.isalnum, rest)) else whole


def _settled(paired: set[str], last_comment_end: int, allowance: Iterator[int], angle: re.Match[str]) -> str:
    """People name tags in prose, and a parser would take an unclosed one to swallow the rest."""
    _, name, attributes, other = angle.groups("")
    name = name.lower()
    if name in paired or (name == "img" and attributes):
        return ("" if name in _INLINE else "\n") + (angle[0] if next(allowance, 0) else " ")
    if name in _OFTEN_UNCLOSED or "=" in attributes:
        return "\n"
    if other and (other != "!--" or angle.start() < last_comment_end):
        return angle[0]
    return f"&lt;{angle[0][1:]}"
