"""Tell whether a transformer can read a text.

A language that the model knows splits into whole words and long pieces. Gibberish, and a language
that it doesn't know, shatter into fragments. The neighbours of English share too many pieces with it
for that, so a model that knows only English also asks a language identifier.
"""

from __future__ import annotations

import io
import lzma
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tagger.ml.text.words import acronym

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# Shares of a text's letters in long pieces: from one it needs no closer look, and under the other it fails.
CLEAR_SHARE, MIN_LEGIBLE_SHARE = 0.85, 0.42
# A terse title leaves the identifier unsure, so the chance of English that a text needs grows with it.
MIN_CHANCE_A_CHARACTER = 0.0005
CHARACTERS_EXAMINED = 200
# A few capitalised words are a name, which is in no language and seldom in a vocabulary.
MOST_WORDS_OF_A_NAME, MIN_SHARE_OF_A_NAME = 3, 0.25
# English vocabularies hold up to 500 tokens of another script, and a vocabulary made for it thousands.
MIN_TOKENS_OF_A_KNOWN_SCRIPT = 1_000
_SAME_SCRIPT = {"HIRAGANA": "CJK", "KATAKANA": "CJK", "KATAKANA-HIRAGANA": "CJK", "IDEOGRAPHIC": "CJK"}

_LETTERS = re.compile(r"[^\W\d_]{2,}")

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


def is_clear(table: Table, token_ids: Sequence[int]) -> bool:
    """A quick test that most texts pass. `is_legible` decides the others."""
    return _share(table, token_ids) >= CLEAR_SHARE


def is_legible(table: Table, tokenizer: Tokenizer, text: str, *, english_only: bool) -> bool:
    """Acronyms and Latin words of two letters belong to every language, and no vocabulary can judge them."""
    text = text[:CHARACTERS_EXAMINED]
    words = _LETTERS.findall(text)
    judged = [word for word in words if not (acronym(word) or (word.isascii() and len(word) == 2))]
    if not judged:
        return bool(words)
    # A cased vocabulary knows a name with its capital, and other words without.
    forms = tokenizer.encode_batch_fast([f" {form}" for word in judged for form in (word, word.lower())])
    shares = np.reshape([_share(table, form.ids) for form in forms], (-1, 2)).max(axis=1)
    share = np.average(shares, weights=list(map(len, judged)))
    is_name = len(judged) <= MOST_WORDS_OF_A_NAME and all(
        word[0].isupper() and word.isascii() for word in judged
    )
    if share < (MIN_SHARE_OF_A_NAME if is_name else MIN_LEGIBLE_SHARE):
        return False
    if not english_only or is_name or share == 1:
        return True
    return bool(dict(_identifier().rank(text))["en"] >= MIN_CHANCE_A_CHARACTER * len(text))


def _share(table: Table, token_ids: Sequence[int]) -> float:
    letters, read = table[token_ids].sum(axis=0)
    return float(read / max(letters, 1))


@cache
def _identifier() -> Any:
    """Unpacked in memory. The library's own loader needs a temporary file, and so a writable disk."""
    from py3langid import langid
    from py3langid.langid import LanguageIdentifier

    if not hasattr(langid, "MODEL_DIR"):  # the releases that run on NumPy 1 need no file
        return LanguageIdentifier.from_pickled_model(langid.MODEL_FILE, norm_probs=True)
    with np.load(io.BytesIO(lzma.decompress((langid.MODEL_DIR / langid.MODEL_FILE).read_bytes()))) as model:
        classes, output = model["classes"].tolist(), model["out_feat"].tolist()
        moves, rows = memoryview(model["nextmove"]), memoryview(model["nextmove_row"])
        return LanguageIdentifier(model["ptc"], model["pc"], classes, moves, output, True, tk_row=rows)


def _script(character: str) -> str:
    script = unicodedata.name(character, "UNNAMED").split()[0]
    return _SAME_SCRIPT.get(script, script)


def _starts_word(tokenizer: Tokenizer, token: int, word: str) -> bool:
    return bool(tokenizer.encode(f"a {word}", add_special_tokens=False).ids[-1] == token)
