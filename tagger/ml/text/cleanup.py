"""Reduce Markdown, HTML and URLs to the words that a reader sees."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from typing import Any

from cmarkgfm import Options, markdown_to_html
from selectolax.lexbor import LexborHTMLParser

# Part of every encoder's identity: raise it when the text that an encoder gets changes.
VERSION = 3

MAX_TITLE_CHARACTERS = 1_000
MAX_BODY_CHARACTERS = 20_000
# Markup can be most of a text, so more than that is read.
MAX_RAW_CHARACTERS = 200_000
# An HTML parser's time grows with the square of the nesting, so later tags count as spaces.
MAX_TAGS = 5_000

_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]+")
_MARKUP = re.compile(r"[<>&*_`#\[\\]")
_ENTITY = re.compile(r"&#?\w{1,31};")
_ADDRESS = r"\s*<?(?:[/#.]|(?:mailto|data):|\S{0,300}?(?:://|\w\.[a-z]{2}))"
# Plain text that Markdown would swallow: "[Poll]: Trump" as a link's definition, "[A](B)" as a link, and
# ">50%" as a quote. A private character at each match stops that, and unlike a backslash it can be
# taken out again, also from code.
_KEEP = "\ue000"
_NOT_MARKDOWN = re.compile(rf"(?<=])(?=[:(](?!{_ADDRESS}))|^ {{0,3}}(?=> ?(?:=|[-+$€£¥₹.]?\d))", re.MULTILINE)
# Markdown takes the line after a quote for a part of it, where people mean their reply.
_QUOTES_END = re.compile(r"^ {0,3}>.*\n(?! {0,3}>)", re.MULTILINE)
_FORUM_QUOTE = re.compile(r"\[(/?)quote\b[^][]{0,300}]", re.IGNORECASE)
_ANGLE = re.compile(r"<(?:(/?)([a-zA-Z][\w:-]{0,30})(\s[^<>]*)?/?>|(!--|!doctype\b))?", re.IGNORECASE)
# Tells a tag from a comparison, such as "GDP<target when rate=5 and CPI>3".
_ATTRIBUTES = re.compile(r"""[^=]*=\s*["'].*|(?:\s+[\w:-]+=\S+)*\s*/?""", re.DOTALL)
_INLINE = frozenset("a abbr b code del em font i ins kbd label mark s small span strong sub sup tt u".split())
_CHECKBOX = re.compile(r"""type=["']?(?:checkbox|radio)""", re.IGNORECASE)
_OFTEN_UNCLOSED = frozenset({"br", "hr", "li", "p"})
_URL = re.compile(r"(?:(?:https?|ftp)://|\bwww\.|\bdata:[\w/+.-]{1,60};base64,)[!#-;=?-~]+")


def clean_title(title: str) -> str:
    """A title is plain text, though feeds and APIs escape its characters as in HTML."""
    title = title[: 10 * MAX_TITLE_CHARACTERS]
    if "&" in title:
        title = _ENTITY.sub(lambda entity: html.unescape(entity[0]), title)
    return " ".join(_lines(_NOT_TEXT.sub(" ", title), MAX_TITLE_CHARACTERS))


def clean(text: str, limit: int = MAX_BODY_CHARACTERS) -> str:
    """The first `limit` characters of `text` once its markup is gone, on one line."""
    return " ".join(clean_lines(text, limit))


def clean_lines(text: str, limit: int = MAX_BODY_CHARACTERS, *, quotes: bool = True) -> list[str]:
    """Without `quotes`, quoted passages go too, unless they are all there is."""
    text = _NOT_TEXT.sub(" ", text[:MAX_RAW_CHARACTERS])
    if _MARKUP.search(text):
        text = _NOT_TEXT.sub(" ", _text_of(_as_html(text), quotes))
    return _lines(text, limit)


def _lines(text: str, limit: int) -> list[str]:
    if "://" in text or "www." in text or "data:" in text:
        text = _URL.sub(" ", text)
    lines = (" ".join(line.split()) for line in unicodedata.normalize("NFKC", text[: limit * 2]).splitlines())
    return "\n".join(filter(None, lines))[:limit].splitlines()


def _as_html(text: str) -> str:
    if "[/quote]" in text.lower():
        text = _FORUM_QUOTE.sub(r"\n\n<\1blockquote>\n\n", text)
    elif text.lstrip().startswith("<") and text.rstrip().endswith(">"):
        return text  # Markdown would take its indented lines for code
    if "]" in text or ">" in text:
        text = _QUOTES_END.sub(r"\g<0>\n", _NOT_MARKDOWN.sub(rf"\g<0>{_KEEP}", text))
    page: str = markdown_to_html(text, Options.CMARK_OPT_UNSAFE)
    return page.replace(_KEEP, "")


def _text_of(markup: str, quotes: bool) -> str:
    tags = {(slash, name.lower()) for slash, name, _, _ in _ANGLE.findall(markup)}
    paired = {name for slash, name in tags if slash and ("", name) in tags}
    markup = _ANGLE.sub(partial(_settled, paired, markup.rfind("-->"), iter(range(MAX_TAGS, 0, -1))), markup)
    page: Any = LexborHTMLParser(markup).root
    # Within a paragraph, a script is part of what the author is saying.
    for node in page.css("script:not(p *), style:not(p *)") if paired & {"script", "style"} else ():
        node.remove()
    for node in page.css("img[alt]") if "alt=" in markup else ():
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
    if _ATTRIBUTES.fullmatch(attributes) or (name in paired and len(attributes.split()) == 1):
        if name in paired or (name == "img" and attributes):
            return ("" if name in _INLINE else "\n") + (angle[0] if next(allowance, 0) else " ")
        if name == "input" and _CHECKBOX.search(attributes):
            return "\n[x] " if "checked" in attributes else "\n[ ] "
        if name in _OFTEN_UNCLOSED or "=" in attributes:
            return "\n"
    if other and (other != "!--" or angle.start() < last_comment_end):
        return angle[0]
    return f"&lt;{angle[0][1:]}"
