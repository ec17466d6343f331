"""A tag as the scorer sees it, and the texts that the encoder embeds for it."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tagger.ml.scoring import general_knowledge
from tagger.ml.scoring.arrays import Array, unit
from tagger.ml.text.stopwords import stop_words
from tagger.ml.text.words import acronym, split, spoken, unmarked

TagVectors = Mapping[str, Array]

MAX_NEGATIVE_PHRASES = 3
_TOPICLESS_WORDS = frozenset(
    """all archived best discussion favorites favourites featured frontpage general highlights homepage hot
    important interesting latest misc miscellaneous needs new none other others picks pinned popular question
    questions recent recommended spotlight top topics trending uncategorised uncategorized unsorted untagged
    various""".split()
)
# These are topics by themselves, and mean nothing beside one of the above.
_FILLING_WORDS = frozenset(
    "and day editor editors most of our posts review staff stories the this week".split()
)
# What has been done about a question, which its text doesn't say.
_STATUS_WORDS = frozenset(
    """abandoned accepted active answered approved awaiting backlog blocked blocker closed completed confirmed
    critical declined deferred done draft dupe duplicate expired fixed inactive incomplete invalid locked
    obsolete open outdated pending planned priority progress rejected reopened resolved solved spam stale
    status triage triaged unanswered unconfirmed unresolved unsolved urgent verified waiting wanted wip
    wontfix worksforme""".split()
)
_STATUS_FILLING = frozenset(
    "as for help high in info low medium more needs not on response review the".split()
)
_STATUS_PHRASES = re.compile(
    r"(?:status|triage|needs) .+|priority \w+|good first issue|on hold|won'?t fix|off topic"
    r"|not planned|under review|can(?:'t|not) reproduce"
)
_SLUG_JOINT = re.compile(r"(?<=\w\w)[-_](?=\w)")


@dataclass(frozen=True)
class Tag:
    key: str
    name: str
    description: str = ""
    keywords: tuple[str, ...] = ()
    negative_keywords: tuple[str, ...] = ()
    #: Its other names.
    aliases: tuple[str, ...] = ()


def phrases(tag: Tag) -> list[str]:
    """The texts whose vectors the scorer needs for `tag`."""
    return list(dict.fromkeys(keyword_phrases(tag) + negative_phrases(tag)))


def all_phrases(tags: Iterable[Tag]) -> list[str]:
    """Every text whose vector `fit` needs, once each."""
    own = (phrase for tag in tags for phrase in phrases(tag))
    return list(dict.fromkeys([*REFERENCE_PHRASES, *general_knowledge.PHRASES, *own]))


def name_phrases(tag: Tag) -> list[str]:
    name = _SLUG_JOINT.sub(" ", spoken(tag.name)) if " " not in tag.name else spoken(tag.name)
    if acronym(name) == name and name.lower() in stop_words("en"):
        name = "".join(f"{letter}." for letter in name)  # an encoder takes "US" for "us"
    return [name, f"A question about {name}"]


def own_phrases(tag: Tag) -> list[str]:
    """Of its name and description. A phrase that is listed twice weighs double."""
    texts = name_phrases(tag)
    return texts + [f"{texts[0]}: {tag.description}"] * 2 * bool(tag.description)


def keyword_phrases(tag: Tag) -> list[str]:
    """The same with its aliases and keywords."""
    texts, words = own_phrases(tag), (*tag.aliases, *tag.keywords)
    return texts + [f"{texts[0]}: {unmarked(', '.join(words))}"] * 2 * bool(words)


def names(tag: Tag) -> list[str]:
    """The ways in which a text may name the tag, its own name first."""
    written = (spoken(name) if any(map(str.isalnum, name)) else name for name in (tag.name, *tag.aliases))
    return list(dict.fromkeys(written))


def keywords(tag: Tag) -> list[str]:
    """An emoji's name in words is one too."""
    own = names(tag)
    return [word for word in dict.fromkeys([spoken(tag.name), *tag.keywords]) if word not in own]


def is_topicless(tag: Tag) -> bool:
    """Its name says how a question is shown, what became of it, or that it fits nowhere.

    Keywords give any tag a topic. A description gives none to a status.
    """
    words = [word.lower().replace("’", "'").removesuffix("'s") for word in split(tag.name)]
    if tag.keywords or tag.aliases or not words:
        return False
    status, showing = set(words) - _STATUS_FILLING, set(words) - _FILLING_WORDS
    if (status and status <= _STATUS_WORDS) or _STATUS_PHRASES.fullmatch(" ".join(words)):
        return True
    return bool(showing) and showing <= _TOPICLESS_WORDS and not tag.description


def negative_phrases(tag: Tag) -> list[str]:
    """The senses that the tag does not have, such as "fruit" for Apple."""
    return list(tag.negative_keywords[:MAX_NEGATIVE_PHRASES])


def mean_vectors(phrase_lists: Iterable[Sequence[str]], tag_vectors: TagVectors, dimensions: int) -> Array:
    sums = [sum(tag_vectors[phrase] for phrase in own) for own in phrase_lists]
    return unit(np.array(sums, np.float32).reshape(-1, dimensions))


def key_digests(tags: Sequence[Tag]) -> Array:
    return _digests(tag.key for tag in tags)


def wording_digests(tags: Sequence[Tag]) -> Array:
    """Numbers that change when a tag is renamed or edited."""
    return _digests(
        json.dumps([t.name, t.description, t.keywords, t.negative_keywords, t.aliases]) for t in tags
    )


def _digests(texts: Iterable[str]) -> Array:
    digests = b"".join(
        hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts
    )
    return np.frombuffer(digests, "<i8")


# Everyday subjects. How a question relates to these shows what "unrelated" looks like for any encoder,
# also on a site with one tag or no questions.
_REFERENCE_SUBJECTS = (
    "agriculture, animals, architecture, art, astronomy, cars, chemistry, clothing, crime, education, "
    "energy, family, films, food, gardening, government, grammar, history, law, machines, mathematics, "
    "medicine, money, music, philosophy, religion, shopping, software, tennis, tourism, war, weather"
)
REFERENCE_TAGS = tuple(Tag(name, name) for name in _REFERENCE_SUBJECTS.split(", "))
REFERENCE_PHRASES = tuple(phrase for tag in REFERENCE_TAGS for phrase in phrases(tag))
