"""Every number that tunes the scorer. The prior is fitted with these, so refit it after a change."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hyperparameters:
    # The site's questions
    #: The sample that describes the site: at most this many questions, and this many numbers in all.
    sample_size: int = 6_000
    sample_cells: int = 4_000_000
    #: A statistic of n questions counts n / (n + this) against its default.
    sample_prior: int = 20
    #: The usual standard deviation of centred cosines between questions and tags.
    usual_spread: float = 0.08

    # Self-training. Scores are in standard deviations of the site's cosines.
    rounds: int = 4
    sharpness: float = 3.5
    #: The score of "no tag", which takes the questions that fit none.
    no_tag: float = 0.5
    #: The weight of the questions that a tag wins against its name. One that wins `half_pull_at` gets half.
    pull: float = 3.0
    half_pull_at: float = 20.0
    #: What the name in the title, the name anywhere, and a keyword add to a score.
    title_bonus: float = 1.5
    text_bonus: float = 0.75
    keyword_bonus: float = 0.75

    # The shortlist
    shortlist: int = 20
    #: More candidates, from the labels.
    supervised_shortlist: int = 12
    popularity_bonus: float = 0.4

    # The supervised model
    most_labelled: int = 50_000
    ridge_penalty: float = 1.0
    #: The regression solves a system of at most about this size, and keeps at most `ridge_cells` weights.
    ridge_size: int = 3_000
    ridge_cells: int = 6_000_000
    regressed_tags: int = 1_000
    neighbours: int = 16
    neighbour_sharpness: float = 10.0
    remembered_cells: int = 768_000
    #: A guess between these confidences comes to count as a likely one.
    likely: tuple[float, float] = (0.15, 0.4)
    #: Added to counts of right and wrong before their ratio is taken.
    count_prior: float = 0.7

    # Calibration to the site
    folds: int = 4
    most_held_out: int = 1_000
    #: Sites drift, so the newest label counts e ** this times the oldest.
    recency: float = 2.0
    #: How firmly the site's level, and its weights of evidence, are held to the prior's.
    level_strength: float = 4.0
    weight_strength: float = 60.0

    # Thresholds
    #: The confidences' own claim to precision counts as this many checked tags.
    claim_weight: float = 30.0
    fewest_checks: float = 3.0
    #: Standard errors by which the estimated precision must exceed the aim.
    caution: float = 0.2
    least_apply: float = 0.65
    #: The apply threshold before any tag has been checked, for the default aim.
    first_apply: float = 0.65
    #: The suggest threshold is half of the site's expected F1, which maximises F1, within this range.
    suggest_range: tuple[float, float] = (0.2, 0.35)
    first_suggest: float = 0.25

    # The advisor
    #: An answer keeps its likeliest tags, and no probability counts as surer than this.
    most_listed: int = 12
    surest_answer: float = 0.98
    #: What a large model's answer adds to the log-odds, by `Answers.inputs`. `benchmarks.quality.advisor`
    #: fits them.
    answer_weights: tuple[float, ...] = (-1.76, -0.23, 1.87, 1.01, -0.68)
    #: The share of those weights before people have checked any answer, and how firmly that is held.
    unmeasured_trust: float = 0.8
    trust_strength: float = 10.0
    #: How firmly the site's own weights are held to that share.
    answer_strength: float = 30.0
    #: The likeness to the scorer's guesses between which answers go from random to plausible.
    plausible: tuple[float, float] = (0.1, 0.25)
    least_trust: float = 0.1
    trust_that_teaches: float = 0.5
    #: As a label, against a person's. A tag from `unsure_answer` to a half teaches nothing.
    answer_weight: float = 0.7
    unsure_answer: float = 0.2
    #: The level and slope of the calibration of a model that only the advisor has taught.
    taught_calibration: tuple[float, float] = (-0.28, -0.2)
    #: The suggest threshold for a question with an answer.
    answered_suggest: float = 0.3

    # Rules
    #: The log-odds that a negative keyword takes off, and the cosines between which its meaning does too.
    exclusion_penalty: float = 6.0
    other_sense: tuple[float, float] = (0.16, 0.26)
    #: About the most confidence for a tag such as "Featured", until it has examples, and for any tag on a
    #: question that is far from every name.
    doubted_confidence: float = 0.4
    #: The shares of the usual match at which that doubt is full, and gone.
    far_from_names: tuple[float, float] = (0.55, 0.8)
    #: The cosines to a labelled question between which it lifts.
    near_an_example: tuple[float, float] = (0.3, 0.45)


SETTINGS = Hyperparameters()
