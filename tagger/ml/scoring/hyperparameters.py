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

    # Broad subjects. Cosines are of directions from the everyday subjects' mean.
    #: The cosines between which a tag's name comes to be a subject's.
    names_a_subject: tuple[float, float] = (0.65, 0.85)
    subject_sharpness: float = 25.0
    no_subject: float = 0.05
    subject_bonus: float = 3.0

    # The shortlist
    shortlist: int = 20
    #: More candidates, from the labels.
    supervised_shortlist: int = 12
    #: Where people give many tags, this many for each of those.
    shortlist_a_tag: int = 3
    popularity_bonus: float = 0.4

    # The supervised model
    most_labelled: int = 50_000
    ridge_penalty: float = 1.0
    #: The regression solves a system of at most about this size, and keeps at most `ridge_cells` weights.
    ridge_size: int = 3_000
    ridge_cells: int = 6_000_000
    regressed_tags: int = 1_000
    #: Past `ridge_size` labels, a regression on words and pairs takes over all but this share of its answer.
    exact_share: float = 0.5
    word_penalty: float = 0.7
    word_passes: int = 2
    most_words: int = 200_000
    least_word_weight: float = 0.03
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

    #: The same for `strictness_inputs`, and for each tag's own level, against moderators' verdicts.
    strictness_strengths: tuple[float, ...] = (20.0, 60.0, 4.0)
    tag_strength: float = 3.0
    #: A verdict on a tag with less confidence than this was not asked for, and does not count there.
    least_checked: float = 0.25

    #: The size of a vocabulary that counts as half a small one.
    few_tags: int = 15

    # Thresholds. Gaps and allowances are in log-odds.
    suggest_at: float = 0.35
    #: How far the threshold for a question's best tag is below the aim at most, and the others' above that.
    most_below_precision: float = 1.735
    further_gap: float = 1.4
    #: For `thresholds.allowance`.
    allowance: float = 0.85
    checks_that_halve: float = 70.0
    too_few_tags: float = 9.0
    few_tags_caution: float = 1.2
    #: An applied tag stays until its confidence is this far below the threshold, or below a rival's.
    hold_margin: float = 0.1
    #: A site gives one tag where this share of its authors' sets, `sample_prior` or more, have exactly one.
    single_share: float = 0.95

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
    #: The tagger is sure of a tag from this chance of a pick. An advisor takes off no such tag until people
    #: have checked this many of its answers.
    sure_pick: float = 0.4
    checks_to_overrule: int = 20
    #: The shares of sure tags, beyond chance, between which an advisor goes from useless to good.
    finds_sure_tags: tuple[float, float] = (0.2, 0.45)
    #: The shares of unsure guesses that it follows, between which it goes from independent to a copier.
    follows_guesses: tuple[float, float] = (0.75, 0.9)
    #: `Trust.reach` at first, and the sure tags or checks after which it is whole. It never holds back the
    #: tagger's own best guess, if that has this plain match.
    untested_reach: float = 0.3
    tests_for_reach: int = 5
    plausible_match: float = 0.25
    #: An answer backs a tag where it adds this much to its log-odds.
    backing: float = 1.5
    least_trust: float = 0.1
    trust_that_teaches: float = 0.5
    #: As a label, against a person's. A tag from `unsure_answer` to a half teaches nothing.
    answer_weight: float = 0.7
    unsure_answer: float = 0.2
    #: The level and slope of the calibration of a model that only the advisor has taught.
    taught_calibration: tuple[float, float] = (-0.28, -0.2)

    # Rules
    #: A tag that the title names, or that has this share of the question's subject, is evident from this
    #: chance of a pick without labels. By that chance, such a tag also has a least confidence.
    subject_from: float = 0.6
    evident_from: float = 0.45
    evident_floor: tuple[tuple[float, ...], tuple[float, ...]] = ((0.25, 0.45, 1.0), (0.0, 0.6, 0.68))
    #: Below this chance, a text of this few words may use the name in another sense.
    other_sense_below: float = 0.4
    short_text: int = 15
    #: The floor sinks as people reject the tag where it is named, against this many imagined acceptances.
    named_prior: float = 4.0
    #: The log-odds that a negative keyword takes off, and the cosines between which its meaning does too.
    exclusion_penalty: float = 6.0
    other_sense: tuple[float, float] = (0.16, 0.26)
    #: About the most confidence for a tag that a rule doubts, by its plain match.
    doubted_confidence: tuple[tuple[float, float], tuple[float, float]] = ((0.1, 0.25), (0.2, 0.4))
    #: Stands for the usual plain match on a site with few questions.
    least_usual_match: float = 0.35
    #: The shares of the usual match at which that doubt is full, and gone.
    far_from_names: tuple[float, float] = (0.55, 0.8)
    #: The cosines to a labelled question between which it lifts.
    near_an_example: tuple[float, float] = (0.3, 0.45)
    #: By `GeneralKnowledge.person`, the scores between which a question comes to be about a person.
    about_a_person: tuple[float, float] = (-0.3, -0.2)


SETTINGS = Hyperparameters()
