"""What moderators' verdicts change, and how tags follow a new model."""

import pytest

import tagger
from tagger.ledger.vocabulary import get_vocabulary
from tagger.ml import scoring
from tagger.models import ModelVersion, Run
from tagger.runs import lifecycle
from tagger.tagging.predictor import configured_embedder
from tagger.testing import settle
from tagger.training import dataset
from tests.admin.moderators import Admin
from tests.hosts.drivers import TOPICS


def tagged(site, count):
    questions = site.ask_silently(f"{TOPICS[n % 6]} news n{n}" for n in range(count))
    tagger.retag(site.source, inline=True)
    return [(question, TOPICS[n % 6]) for n, question in enumerate(questions)]


def verdict_weight(site):
    embedder = configured_embedder(site.source, None, persist=True)
    embeddings = dataset.read_vectors(site.source, embedder, dataset.labelled_keys(site.source))
    return dataset.read_labelled(site.source, get_vocabulary(site.source), embeddings).labels.verdicts.sum()


def test_a_strict_site_applies_less_and_undoing_its_checks_restores_it(site):
    pairs = tagged(site, 90)
    (before,) = tagger.suggest("Volcano news today", source=site.source)
    made = [
        (tagger.reject if n % 5 < 3 else tagger.accept)(*pair, "mod") for n, pair in enumerate(pairs[:60])
    ]
    tagger.train(site.source)
    after = tagger.suggest("Volcano news today", source=site.source, top=1)[0]
    assert (before.action, after.action != "apply", after.confidence < 0.6) == ("apply", True, True)
    for decision in made:
        tagger.undo(decision)
    assert verdict_weight(site) == 0


def test_mending_mistakes_and_bulk_decisions_are_no_checks(site):
    pairs = tagged(site, 120)
    unsampled = [pair for pair in pairs if not site.assignments(pair[0]).filter(spot_check=True)]
    for pair in unsampled[:10]:
        tagger.reject(*pair, "mender")
    assert 0 < (mended := verdict_weight(site)) < 1
    for n, pair in enumerate(unsampled[10:20]):
        (tagger.accept if n % 2 else tagger.reject)(*pair, "checker")
    assert 10 < (checked := verdict_weight(site)) - mended < 11
    (question, _), *_ = unsampled[20:]
    lifecycle.start_deciding(site.source, site.assignments(question), Run.Kind.ACCEPT, "checker")
    settle()
    assert set(site.states(question).values()) == {"accepted"}
    assert verdict_weight(site) == pytest.approx(checked, abs=0.1)


def test_a_site_that_gives_one_tag_gets_one(site):
    questions = site.ask_silently(f"{TOPICS[n % 6]} news n{n}" for n in range(36))
    tagger.import_tags(site.source, {q.pk: [site.tag(TOPICS[n % 6]).pk] for n, q in enumerate(questions)})
    assert len([s for s in tagger.suggest("Bitcoin volcano", source=site.source) if s.action == "apply"]) == 2
    tagger.train(site.source)
    question = site.ask("Bitcoin volcano")
    tagger.drain()
    assert sorted(site.states(question).values()) == ["applied", "suggested"]
    (other,) = {"Bitcoin", "Volcano"} - site.names(question)
    assert tagger.explain(question, other).cause == "one_tag"


def test_an_edit_of_white_space_changes_no_tag(site):
    question = site.ask("Volcano news?", body="One line")
    tagger.drain()
    tagger.configure_tag(site.tag("Volcano"), mode="off")
    question.body = " One\r\n\r\n    line\n"
    site.edit(question, "Volcano  news ? ")
    tagger.drain()
    assert (site.names(question), tagger.sweep()) == ({"Volcano"}, 0)
    site.edit(question, "Volcano news today")
    tagger.drain()
    assert site.names(question) == set()


@pytest.mark.parametrize("is_upgrade", [False, True])
def test_saves_without_a_model_are_tagged_again_once_there_is_one(site, is_upgrade):
    examples = site.ask_silently(f"{('magma crater', 'striker goal')[n % 2]} n{n}" for n in range(40))
    given = {q.pk: [site.tag(("Volcano", "Football")[n % 2]).pk] for n, q in enumerate(examples)}
    tagger.import_tags(site.source, given)
    if is_upgrade:
        tagger.train(site.source)
        kept = site.ask("magma crater")
        tagger.drain()
        ModelVersion.objects.update(format=scoring.MODEL_VERSION - 1)
        site.edit(kept, "magma crater again")
    question = site.ask("magma crater today")
    tagger.drain()
    assert site.names(question) == set()
    assert not is_upgrade or site.names(kept) == {"Volcano"}
    settle()
    assert site.names(question) == {"Volcano"}
    tagger.sweep()
    assert not tagger.is_pending(question)


def test_the_overview_offers_a_dry_run_while_the_model_would_tag_much_more(site):
    site.ask_silently(f"{TOPICS[n % 6]} news n{n}" for n in range(40))
    tagger.train(site.source)
    admin = Admin(site)
    assert "would tag about 40 questions" in admin.text("overview")
    admin.submit("start_backfill")
    settle()
    assert Run.objects.get().kind == Run.Kind.DRY_RUN
    assert "would tag about" in admin.text("overview")
    tagger.retag(site.source, inline=True)
    assert "would tag about" not in admin.text("overview")
