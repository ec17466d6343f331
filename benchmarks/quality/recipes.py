"""Which features each network of the prior reads. docs/scoring.md describes them."""

from benchmarks.quality.training import Recipe

_WORDS = "in_title anywhere whole_in_title whole_anywhere"
_LEADS = "topic_lead name_lead theme_lead blend_lead blend_margin"
_RISING = f"plain name topic theme repeats reference_lead belonging {_WORDS} {_LEADS}"
_TAUGHT = (
    "ridge ridge_root correction corrected vote vote_root ridge_lead corrected_lead company "
    "surprise surprise_when_sure surprise_when_named belonging"
)

COVERING = Recipe(
    core=f"plain theme topic_lead blend_lead blend_margin won belonging {_WORDS}",
    others="name topic repeats name_lead theme_lead reference_lead mentioned titled agreement site_fit "
    "breadth name_words cohesion reference_spread tags_named typicality sample_size tail",
    rising=_RISING,
    members=6,
    others_per_member=6,
)
STANDALONE = Recipe(
    core=f"plain name topic theme reference_lead belonging tail mentioned sample_size {_WORDS}",
    others="repeats agreement site_fit reference_spread breadth typicality",
    rising=_RISING,
    members=3,
    others_per_member=2,
)
COVERAGE = Recipe(
    core="tag_count lone kinship narrowness mentions agreement spread themes_covered",
    rising="tag_count themes_covered",
    hidden=0,
    decay=1e-3,
    example_share=1,
)
SUPERVISED = Recipe(
    core=f"{_TAUGHT} logit chance examples rate judged total nearness",
    others="topic in_title anywhere plain theme won",
    rising=_TAUGHT,
    members=6,
    others_per_member=3,
    decay=1e-4,
)
