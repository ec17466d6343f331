import numpy as np
import pytest

from tagger.ml.scoring import Existing, Policy, Scores, TagPolicy, Thresholds

THRESHOLDS = Thresholds(suggest_at=0.35, best_at=0.5, apply_at=0.8)


def decide(confidences, *, evident=(), readable=True, named=(), manual=(), most=None, **existing):
    """A letter for each tag: applied, suggested or neither. Tags are numbered from the best."""
    confidence, tags = np.array([confidences]), np.arange(len(confidences))[None]
    scores = Scores(
        tags, *[confidence] * 4, np.isin(tags, named), confidence, tags == 0, np.isin(tags, evident)
    )
    policy = Policy([TagPolicy(tag, THRESHOLDS, tag not in manual) for tag in tags[0].tolist()], 0, most)
    (candidates,) = policy.candidates(scores, np.array([readable]))
    existing["fixed"] = dict.fromkeys(existing.get("fixed", ()), 0.95)
    actions = {choice.tag: choice.action for choice in policy.decide(candidates, Existing(**existing))}
    return "".join("-sA"[actions.get(tag, 0)] for tag in tags[0])


@pytest.mark.parametrize(
    ("confidences", "case", "actions"),
    [
        ([0.9, 0.8, 0.7, 0.3], {}, "AAs-"),
        ([0.55, 0.54], {}, "As"),
        ([0.45], {}, "s"),
        ([0.9, 0.6, 0.6], {"evident": [2]}, "AsA"),
        ([0.55], {"fixed": [7]}, "s"),
        ([0.9, 0.6], {"removed": [0]}, "ss"),
        ([0.9, 0.9], {"manual": [0]}, "sA"),
        ([0.9, 0.9], {"readable": False, "named": [1]}, "-s"),
        ([0.9, 0.9, 0.9], {"most": 2}, "AAs"),
        ([0.9, 0.9, 0.9], {"most": 2, "fixed": [0]}, "AAs"),
        ([0.9, 0.9], {"most": 1, "fixed": [7, 8]}, "ss"),
    ],
)
def test_actions(confidences, case, actions):
    assert decide(confidences, **case) == actions


@pytest.mark.parametrize(
    ("confidences", "case", "actions"),
    [
        ([0.9, 0.72], {"applied": {1: 0.95}}, "AA"),
        ([0.9, 0.65], {"applied": {1: 0.95}}, "As"),
        ([0.9, 0.55], {"applied": {1: 0.6}}, "AA"),
        ([0.42], {"applied": {0: 0.51}}, "A"),
        ([0.38], {"applied": {0: 0.42}}, "s"),
        ([0.85, 0.8], {"applied": {1: 0.85}, "most": 1}, "sA"),
        ([0.95, 0.8], {"applied": {1: 0.85}, "most": 1}, "As"),
        ([0.9], {"applied": {0: 0.9}, "manual": [0]}, "s"),
    ],
)
def test_an_applied_tag_stays_until_it_has_clearly_fallen(confidences, case, actions):
    assert decide(confidences, **case) == actions
