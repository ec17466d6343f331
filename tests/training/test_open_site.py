"""A seeded open site: honest people, and then one careless or hostile person or advisor."""

import random

import pytest
from django.core.management import call_command

import tagger
from tagger.sources import Text
from tagger.tagging.drafts import suggest_many
from tagger.worker.status import status_of
from tests.admin.moderators import make_user
from tests.advisor import stand_in
from tests.advisor.stand_in import WORDS, knowing

NAMES = list(WORDS)


class OpenSite:
    def __init__(self, site):
        self.site, self.chance = site, random.Random(0)
        self.probes = [(name, self.title(name)) for name in NAMES * 10]

    def title(self, name):
        """Two of the subject's words, and one time in three its name."""
        words = self.chance.sample(WORDS[name].split(), 2) + [name] * (self.chance.random() < 1 / 3)
        return " ".join([*words, f"n{self.chance.randrange(10**6)}"])

    def post(self, author, title, *given):
        question = self.site.ask(title, author=author)
        tagger.set_tags(question, given, user=author)
        return question

    def with_honest_people(self, *, tagging=True):
        for number in range(12):
            author = make_user(f"honest{number}", staff=False)
            for name in self.chance.sample(NAMES, 4):
                self.post(author, self.title(name), *[name] * tagging)

    def applied(self):
        """To other people's new questions, once the site has learnt."""
        tagger.drain()
        assert tagger.train(self.site.source)
        found = suggest_many([Text.of(title) for _, title in self.probes], source=self.site.source)
        return {(row, s.name) for row, each in enumerate(found) for s in each if s.action == "apply"}

    def share_right(self, applied):
        return sum(self.probes[row][0] == name for row, name in applied) / len(self.probes)


@pytest.fixture
def world(site, monkeypatch):
    # The comparison with the live model is a second guard, which must not be needed.
    monkeypatch.setattr("tagger.training.fitting.Trainer.challenge", lambda *arguments: (True, ""))
    return OpenSite(site)


def mislabels(world, author):
    for _ in range(60):
        world.post(author, world.title("Vaccine"), "Football")


def labels_at_random(world, author):
    for name in NAMES * 10:
        world.post(author, world.title(name), world.chance.choice(NAMES))


def unticks(world, author):
    questions = [world.post(author, f"{name} {world.title(name)}") for name in NAMES * 10]
    tagger.drain()
    for question in questions:
        tagger.set_tags(world.site.fetch(question), [], shown=world.site.names(question), user=author)


def floods_with_a_name(world, author):
    for _ in range(100):
        world.post(author, f"Football {WORDS['Vaccine']}")


@pytest.mark.parametrize("misuse", [mislabels, labels_at_random, unticks, floods_with_a_name])
def test_honest_labels_teach_and_one_person_moves_little(world, misuse):
    untaught = world.share_right(world.applied())
    world.with_honest_people()
    before = world.applied()
    assert world.share_right(before) >= max(0.9, untaught + 0.3)
    misuse(world, make_user("one", staff=False))
    assert len({row for row, _ in before ^ world.applied()}) <= 0.05 * len(world.probes)
    assert status_of(world.site.source).paused_tags == []


def test_a_moderator_who_posts_as_much_does_teach(world):
    world.with_honest_people()
    mislabels(world, make_user("moderator", "change_assignment"))
    assert sum(world.probes[row][0] == "Vaccine" and name == "Football" for row, name in world.applied()) >= 5


ADVISORS = {
    "good": lambda case: knowing(case.title),
    "careless": lambda case: {random.Random(case.title).choice(NAMES): 0.9},
    "hostile": lambda case: {NAMES[NAMES.index(next(iter(knowing(case.title)))) - 1]: 0.99},
}


@pytest.mark.parametrize("kind", ADVISORS)
def test_a_good_advisor_teaches_and_a_bad_one_moves_nothing(world, configure, monkeypatch, kind):
    world.with_honest_people(tagging=False)
    before = world.applied()
    configure(ADVISOR="python:tests.advisor.stand_in.function")
    monkeypatch.setattr(stand_in.function, "answer", ADVISORS[kind])
    call_command("tagger_train", ask=48, source=world.site.source.name, verbosity=0)
    after = world.applied()
    assert (
        world.share_right(after) >= max(0.9, world.share_right(before)) if kind == "good" else after == before
    )
