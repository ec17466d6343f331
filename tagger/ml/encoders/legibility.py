"""Tell from a tokenizer's vocabulary whether its model can read a text.

A language that the model knows splits into whole words and long pieces. Gibberish, and a language
that it doesn't know, shatter into fragments. The neighbours of English share too many pieces with it
for that, so for a model that knows only English their function words give them away.
"""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from tokenizers import Tokenizer

MIN_LEGIBLE_SHARE = 0.45
# English vocabularies hold up to 500 tokens of another script, and a vocabulary made for it thousands.
MIN_TOKENS_OF_A_KNOWN_SCRIPT = 1_000
_SAME_SCRIPT = {"HIRAGANA": "CJK", "KATAKANA": "CJK", "KATAKANA-HIRAGANA": "CJK", "IDEOGRAPHIC": "CJK"}

_ENGLISH_WORDS = frozenset(
    """the of and to is will be for with how what why which who can does i my on by at or it from are
    before""".split()
)
_NEIGHBOUR_WORDS = frozenset(
    """le les des du une est que qui dans pour sur avec pas au aux ce cette sera avant et ne il vous el
    los las del una por para con se su es más antes cómo qué será de la en y al un lo der das und
    ist wird werden nicht ein eine einen mit von zu im dem für auf vor wie ich sie die den di che
    della delle nel gli è sarà entro da não uma os em na é até het een van niet voor zal wordt""".split()
)

Table = NDArray[np.uint8]


def build_table(tokenizer: Tokenizer, unknown_id: int | None) -> Table:
    """For each token, the letters in it and how many of those count as read."""
    ids = range(tokenizer.get_vocab_size())
    texts = tokenizer.decode_batch([[token] for token in ids], skip_special_tokens=True)
    # U+FFFD is what part of a character decodes to.
    letters = ["".join(c for c in text if c.isalpha() or c == "\ufffd") for text in texts]
    scripts = [_script(word[0]) if word else "" for word in letters]
    script_sizes = Counter(scripts)
    table = np.zeros((len(ids), 2), dtype=np.uint8)
    for token, word, script in zip(ids, letters, scripts, strict=True):
        if script == "LATIN":
            read = len(word) >= 4 or (len(word) == 3 and _starts_word(tokenizer, token, word))
        else:
            read = script != "REPLACEMENT" and script_sizes[script] >= MIN_TOKENS_OF_A_KNOWN_SCRIPT
        size = min(len(word), 255)
        table[token] = size, size * read
    if unknown_id is not None:
        table[unknown_id] = 2, 0
    return table


def is_legible(table: Table, token_ids: Sequence[int]) -> bool:
    letters, read = table[token_ids].sum(axis=0)
    return bool(letters and read >= MIN_LEGIBLE_SHARE * letters)


def is_neighbour_of_english(text: str) -> bool:
    words = set(text.lower().split())
    return len(words & _NEIGHBOUR_WORDS) >= 2 + 2 * len(words & _ENGLISH_WORDS)


def _script(character: str) -> str:
    script = unicodedata.name(character, "UNNAMED").split()[0]
    return _SAME_SCRIPT.get(script, script)


def _starts_word(tokenizer: Tokenizer, token: int, word: str) -> bool:
    return bool(tokenizer.encode(f"a {word}", add_special_tokens=False).ids[-1] == token)
