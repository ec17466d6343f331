import pytest
from django.core.exceptions import ValidationError
from django.db import models
from django.test.utils import isolate_apps

import tagger
from tagger.ledger.visibility import Viewer
from tagger.ledger.vocabulary import get_vocabulary
from tagger.models import Topic
from tagger.sources.links import Relation
from tagger.topics.topic_actions import create_tag
from tagger.topics.topic_queries import VisibleTopic
from tests.hosts.forum.models import Project
from tests.hosts.forum.tagging import PostCategories


def create(host, name):
    topic = Topic.objects.create(source=host.source.name, name="topic", status="proposed", coverage=0)
    run = create_tag(Viewer(host.source), VisibleTopic(topic, name, [], 0, None, []), name, "Ovens and dough")
    return get_vocabulary(host.source).by_id[run.tags[0]]


def test_a_new_tag_has_its_name_in_every_language(forum):
    row = Project.objects.get(pk=create(forum, "Baking").pk)
    assert (row.name_en, row.name_de, row.type) == ("Baking", "Baking", "category")


@isolate_apps("tests.hosts.forum")
def test_a_slug_may_be_a_plain_text_field(db):
    class Plain(models.Model):
        name, slug = models.CharField(max_length=20), models.CharField(max_length=9, blank=True, default=None)

        class Meta:
            app_label = "forum"

        def __str__(self):
            return self.name

        def save(self, **options):
            self.is_saved = True

    source = tagger.Source(Plain)
    source.relation = Relation(Plain, Plain, Plain, "", "", {}, "")
    tag = source.create_tag("Baking & Bread", "")
    assert (tag.slug, tag.is_saved) == ("baking-br", True)


def test_the_source_may_make_the_tag_or_refuse(forum, monkeypatch):
    def make(self, name, description):
        if name == "Taboo":
            raise ValidationError("Not on this site.")
        return Project.objects.create(name=f"{name}: {description}", type="category")

    monkeypatch.setattr(PostCategories, "create_tag", make)
    assert create(forum, "Baking").name == "Baking: Ovens and dough"
    with pytest.raises(tagger.Refused, match="Not on this site"):
        create(forum, "Taboo")
