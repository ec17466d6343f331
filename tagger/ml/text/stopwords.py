"""Words that say nothing about a question's subject."""

from __future__ import annotations

import re
from functools import cache

# Public English lists hold words such as "AI", "interest" and "research", which are subjects here.
_ENGLISH = """a about above according across after again against ago all almost along already also
although always am among an and another any anyone anything are aren't around as at away be became
because become becomes been before being below best better between both but by can can't cannot could
did didn't do does doesn't doing don't done down due during each eg either else enough especially etc
even ever every few fewer first following for four from further get gets getting give given go goes
going good got had has have having he her here hers him his how however i i'd i'll i'm i've ie if in
including instead into is isn't it it's its itself just know last later least less let like likely made
make makes making many may me might more most much must my need neither never new next no nor not now of
off often on once one only onto or other others otherwise our out over own per possible prior rather
really said same say says second see several shall she should since so some someone something still such
take than that that's the their them then there there's these they thing things third this those though
three through thus to too toward towards try trying two under unless until up upon use used uses using
very via vs want was way ways we well were what what's when where whether which while who whom whose why
will with within without won't would yet you your"""
# How questions are framed, whatever they are about.
_FRAMING = """question questions resolve resolves resolved resolving resolution yes outcome criteria
deadline percent percentage total number end date day days week weeks month months year years time times
today am pm et utc january february march april june july august september october november december jan
feb mar apr jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday saturday sunday
thanks please 问题 是否 会不会 之前 以前 年底 今年 明年 截至 结算 多少 可能 能否 将会 许多 很多 通常
没有 进行 成为 人们 使用 質問 問題 以前 以降 以上 以下 年末 今年 来年 年内 判定 場合 可能 必要 通常 非常
人々 使用"""


@cache
def stop_words(language: str) -> frozenset[str]:
    """English is always included, since it turns up on sites in every language."""
    import stopwordsiso

    code = re.split("[-_]", language.lower())[0]
    own = set() if code == "en" else stopwordsiso.stopwords({"nb": "no", "nn": "no"}.get(code, code))
    return frozenset([*_ENGLISH.split(), *_FRAMING.split(), *own])


_EDGES = ".,;:!?()[]\"'“”‘’«»-–—"
_ONLY_FIGURES = re.compile(r"[\W\d_]*(?:(?<=\d)(?:st|nd|rd|th))?")


def condense(body: str, title: str, language: str, count: int) -> str:
    """The body's first `count` words that add something to the title: no stop words, numbers or repeats."""
    stops, kept = stop_words(language), []
    seen = {word.strip(_EDGES).lower() for word in title.split()}
    for written in body.split(maxsplit=10 * count)[: 10 * count]:
        word = written.strip(_EDGES)
        key = word.lower().replace("’", "'")
        if key in seen or (key in stops and not (len(word) > 1 and word.isupper())):
            continue
        seen.add(key)
        if not _ONLY_FIGURES.fullmatch(key):
            kept.append(word)
            if len(kept) == count:
                break
    return " ".join(kept)


# Japanese writes its grammar in hiragana, and its nouns in the other two scripts.
_GRAMMAR = re.compile(r"[\u3040-\u309f]+")


def is_content(word: str, language: str) -> bool:
    if len(word) > 1 and word.isupper() and word.isalpha():
        return True
    if word.lower().replace("’", "'") in stop_words(language) or _GRAMMAR.fullmatch(word):
        return False
    return not re.fullmatch(r"\d+(?:st|nd|rd|th|s)?|[A-Za-z]", word)
