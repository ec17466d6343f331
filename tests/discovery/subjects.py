"""Made-up questions on a few subjects, which the hashing encoder can tell apart."""

from tagger.ml.encoders.hashing import HashingEncoder

WORDS = {
    "Bitcoin": "wallet mining exchange halving ledger token".split(),
    "Football": "striker league penalty stadium referee transfer".split(),
    "Volcano": "eruption lava crater magma ash tremor".split(),
    "Vaccine": "trial dose booster immunity clinic antibody".split(),
}
ENCODER = HashingEncoder()


def titles(subject, count, words=None):
    words = words or WORDS[subject]
    picks = [
        ", ".join(words[(n + step) % len(words)] for step in (0, 1, 3 + n // 6 % 2)) for n in range(count)
    ]
    return [f"Will {subject}: {picked} resolve before {year}?" for year, picked in enumerate(picks, 2030)]


def site_texts(count):
    """Each text's subject, the texts, and their vectors."""
    pairs = [(subject, title) for subject in WORDS for title in titles(subject, count)]
    texts = [(title, "This market resolves by the official source.") for _, title in pairs]
    return [subject for subject, _ in pairs], texts, ENCODER.encode_tags([title for _, title in pairs])
