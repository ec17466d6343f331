import pytest
from django.db.models import Q

import tagger
from tagger.ledger.vocabulary import get_vocabulary
from tagger.models import KeywordProposal, Run, TagFinding, TagProfile, Topic
from tagger.testing import settle
from tests.admin.moderators import Admin, make_user, tag_id
from tests.discovery.conftest import command, stock
from tests.discovery.subjects import WORDS, titles


def search(admin, kind="topics", **data):
    assert "data-tagger-again" in admin.submit("work_start", kind, **data).text
    settle()
    assert not admin.text("work_state", kind).strip()


def topic_id(host, name):
    return Topic.objects.of(host.source).filter(name=name).latest("pk").pk


def proposed(host):
    current = Topic.objects.of(host.source).filter(status=Topic.Status.PROPOSED, rank__isnull=False)
    return set(current.values_list("name", flat=True))


def test_one_click_creates_the_tag_and_gives_it_to_the_topics_questions(host):
    asked = stock(host)
    admin = Admin(host)
    search(admin)
    assert "eruption" in admin.text("topics")
    response = admin.submit("topic_settle", topic_id(host, "Volcano"), action="create")
    run = Run.objects.using(host.source.db).get()
    assert response.redirect_chain[-1][0] == admin.url("run", run.pk)
    assert (run.kind, run.tags) == (Run.Kind.RETAG, [tag_id(host, "Volcano")])
    settle()
    assert "Will Volcano" in admin.text("run", run.pk)
    assert host.source.relation.links(host.source.db).count() == len(asked["Volcano"])
    search(admin)
    assert proposed(host) == set(WORDS) - {"Volcano"}


def test_a_tag_that_was_merged_away_is_not_proposed_again(site, admin):
    stock(site)
    for name in ("Volcano", "Geo desk", "Earth desk"):
        site.make_tag(name)
    for old, new in (("Volcano", "Geo desk"), ("Geo desk", "Earth desk")):
        tagger.merge_tags(old, new, source=site.source)
    search(admin)
    assert proposed(site) == set(WORDS) - {"Volcano"}
    assert Topic.objects.get(name="Volcano").tag.name == "Earth desk"


def test_the_audit_says_how_many_tags_it_could_not_check(site, admin):
    stock(site, 20, tagged=["Bitcoin", "Football", "Volcano"])
    site.make_tag("Rare")
    search(admin, "audit")
    assert "Not checked: 1 of the 4 tags" in admin.text("audit")


def test_merging_teaches_the_tag_and_gives_it_the_topics_questions(site, admin):
    asked = stock(site)
    site.make_tag("Geo desk")
    search(admin)
    assert (
        "Name the tag"
        in admin.submit("topic_settle", topic_id(site, "Volcano"), action="merge", into="?").text
    )
    admin.submit("topic_settle", topic_id(site, "Volcano"), action="merge", into="geo desk")
    assert TagProfile.objects.get().keywords == ["Volcano"]
    settle()
    tagger.retag(site.source, inline=True)
    assert set(site.tag("Geo desk").questions.all()) == set(asked["Volcano"])
    search(admin)
    assert "Volcano" not in proposed(site)


def test_a_dismissed_topic_stays_away_as_it_grows_and_changes_its_name(site, admin):
    stock(site)
    search(admin)
    dismissed = topic_id(site, "Volcano")
    admin.submit("topic_settle", dismissed, action="dismiss")
    Topic.objects.filter(pk=dismissed).update(name="Its old name")
    site.ask_silently([f"{title} Soon?" for title in titles("Volcano", 20)])
    search(admin)
    assert proposed(site) == set(WORDS) - {"Volcano"}
    admin.submit("topic_settle", dismissed, action="restore")
    assert dismissed in [card.shown.topic.pk for card in admin.get("topics").context["cards"]]
    search(admin, count=4)
    assert proposed(site) == set(WORDS)


def test_what_cannot_be_done_is_explained(site, admin, configure, monkeypatch):
    stock(site, tagged=["Bitcoin"])
    search(admin)
    volcano = topic_id(site, "Volcano")

    def answer(**data):
        return admin.submit("topic_settle", volcano, **data).text

    assert "already" in answer(action="create", name="bitcoin")
    assert "at most 100" in answer(action="create", name="x" * 101)
    assert "Null" in answer(action="create", name="a\0b")
    with monkeypatch.context() as patch:
        patch.setattr(site.source, "tag_filter", Q(name__startswith="B"))
        assert "needs more than a name" in answer(action="create")
    answer(action="dismiss")
    assert "settled this topic already" in answer(action="create")
    assert "must be from 1" in admin.submit("work_start", "topics", count="9999").text
    configure(MODE="shadow")
    assert admin.submit("topic_settle", topic_id(site, "Vaccine"), action="create").status_code == 403
    assert site.source.tags().count() == 1


def test_permissions(site, admin):
    stock(site)
    search(admin)
    volcano = topic_id(site, "Volcano")
    stranger, reader = Admin(site, make_user("stranger")), Admin(site, make_user("reader", "view_tagprofile"))
    for name in ("topics", "topic_map", "topic_map_points", "audit"):
        assert (stranger.get(name).status_code, reader.get(name).status_code) == (403, 200)
    assert reader.submit("work_start", "topics").status_code == 403
    assert reader.submit("topic_settle", volcano, action="dismiss").status_code == 403
    moderator = Admin(site, make_user("moderator", "tagger"))  # who may not add the host's tags
    assert moderator.submit("topic_settle", volcano, action="create").status_code == 403


def test_hidden_questions_neither_show_nor_count_nor_lend_their_words(forum):
    asked, root = stock(forum, 15, tagged=["Bitcoin", "Football"]), Admin(forum)
    secret = forum.ask_silently(titles("Bitcoin", 5, ["wallet", "zanzibar", "mining"]))
    hidden = [question.pk for question in secret + asked["Volcano"]]
    forum.source.model.objects.filter(pk__in=hidden).update(is_draft=True)
    search(root, count=4)
    search(root, "map")
    command(forum, "tagger_keywords")
    moderator = Admin(forum, make_user("moderator", "tagger"))
    pages = [
        ("topic_map_points",),
        ("topic", topic_id(forum, "Bitcoin")),
        ("tag", tag_id(forum, "Bitcoin")),
    ]
    for page in pages:
        assert "zanzibar" in root.text(*page)
        assert "zanzibar" not in moderator.text(*page)
        assert "Volcano" not in moderator.text(*page)
    assert "Volcano" in root.text("topics")
    assert "Volcano" not in moderator.text("topics")
    assert moderator.get("topic", topic_id(forum, "Volcano")).status_code == 404
    assert [shown.size for shown, _ in moderator.get("topics").context["compared"]] == [15, 15, 15]
    assert len(moderator.get("topic_map_points").json()["points"]) == 45


def test_topics_are_compared_with_peoples_tags(site, admin):
    asked = stock(site, tagged=["Bitcoin"])
    for question in asked["Football"][:2]:
        question.tags.add(site.tag("Bitcoin"))
    search(admin)
    compared = admin.get("topics").context["compared"]
    shares = {
        shown.name: [(m.tag.name, m.of_topic, m.of_tag) for m in matches] for shown, matches in compared
    }
    assert shares == {
        "Bitcoin": [("Bitcoin", 1, 0.8)],
        "Football": [("Bitcoin", 0.25, 0.2)],
        "Volcano": [],
        "Vaccine": [],
    }


def test_deleted_questions_and_tags_drop_out(site, admin):
    asked = stock(site, tagged=["Bitcoin"])
    search(admin)
    search(admin, "map")
    asked["Volcano"][0].delete()
    site.tag("Bitcoin").delete()
    settle()
    assert sorted(shown.size for shown, _ in admin.get("topics").context["compared"]) == [7, 8, 8, 8]
    drawn = admin.get("topic_map_points").json()
    assert (len(drawn["points"]), drawn["tags"]) == (31, [])


def test_the_audit_lists_its_findings_and_forgets_the_dismissed(forum):
    swapped, root = stock(forum, 25, tagged=WORDS)["Volcano"][3], Admin(forum)
    swapped.projects.set([forum.tag("Football")])
    forum.source.model.objects.filter(pk=swapped.pk).update(is_draft=True)
    forum.make_tag("<i>Spare</i>")
    search(root, "audit")
    assert swapped.title in root.text("audit")
    assert swapped.title in root.cards(state="doubted")
    assert swapped.title not in Admin(forum, make_user("moderator", "tagger")).text("audit")
    assert "&lt;i&gt;Spare" in root.text("audit")
    root.submit("audit_dismiss", TagFinding.objects.of(forum.source).get().pk)
    search(root, "audit")
    assert "Spare" not in root.text("audit")


@pytest.mark.parametrize("seeds", ["a\0b", "x" * 101, "a," * 201])
def test_bad_seeds_are_refused(site, admin, seeds):
    site.make_tag("Volcano")
    assert admin.submit("tag_keywords", get_vocabulary(site.source).newest_id, seeds=seeds).status_code == 400
    assert not KeywordProposal.objects.of(site.source)


def test_the_audit_says_whether_it_ran(site, admin):
    stock(site, 3, tagged=WORDS)
    assert "Not run yet" in admin.text("audit")
    search(admin, "audit")
    text = admin.text("audit")
    assert "It last ran just now" in text
    assert "Not checked" in text
    assert "The audit found 12" in text
