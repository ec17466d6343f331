"""One way to ask, tag and edit on each shape of host, so that one suite runs over them all."""

import json
from dataclasses import dataclass, field

from django import forms
from django.db import connections
from django.utils.text import slugify
from taggit.utils import edit_string_for_tags

from questions.models import Question
from tagger.forms import TagDecisionsMixin
from tagger.models import Assignment
from tagger.sources import get_source
from tests.hosts.desk.tagging import ArticleLabels, TicketLabels, TicketTeams
from tests.hosts.forum.models import Note, Paper

TOPICS = ["Bitcoin", "Football", "Volcano", "Vaccine", "Election", "Satellite"]


@dataclass
class Host:
    ref: object
    title_field: str = "title"
    tag_values: dict = field(default_factory=dict)

    @property
    def source(self):
        return get_source(self.ref)

    def make_tag(self, name):
        values = {self.source.tag_name_field: name, **self.tag_values}
        if self.ref is TicketTeams:
            values["slug"] = slugify(name)
        return self.source.relation.tag_model.objects.create(**values)

    def tag(self, name):
        return self.source.tags().get(**{self.source.tag_name_field: name})

    def text_values(self, title):
        vector = {"embedding": self.source.embed([title])[0]} if self.source.vector_field else {}
        return {self.title_field: title, **vector}

    def ask(self, title, **values):
        return self.source.model.objects.create(**self.text_values(title), **values)

    def fetch(self, question):
        """As a later request would hold it."""
        return self.source.model.objects.get(pk=question.pk)

    def set(self, question, *names):
        defaults = {"through_defaults": self.source.through_defaults} if self.source.through_defaults else {}
        self.manager(question).set([self.tag(name) for name in names], **defaults)

    def ask_silently(self, titles):
        model = self.source.model
        return model.objects.bulk_create([model(**self.text_values(title)) for title in titles])

    def edit(self, question, title):
        for name, value in self.text_values(title).items():
            setattr(question, name, value)
        question.save()

    def edit_silently(self, question, title):
        self.source.model.objects.filter(pk=question.pk).update(**self.text_values(title))

    def manager(self, question):
        return getattr(question, self.source.tags_field)

    def add(self, question, *names):
        self.source.relation.change(question, [self.tag(name) for name in names], [])

    def remove(self, question, *names):
        self.manager(question).remove(*map(self.tag, names))

    def names(self, question):
        names = [getattr(tag, self.source.tag_name_field) for tag in self.manager(question).all()]
        assert len(names) == len(set(names)), "tagged twice"
        return set(names)

    def assignments(self, question):
        rows = Assignment.objects.using(self.source.db)
        return rows.filter(source=self.source.name, question__key=str(question.pk))

    def states(self, question):
        current = self.assignments(question).filter(tag__key__in=[str(tag.pk) for tag in self.source.tags()])
        return dict(current.exclude(state="none", state_before_unlink="").values_list("tag__name", "state"))

    def open_form(self, question=None, offering=None):
        """Returns a function that submits the form as it was opened, with these tags ticked."""
        source, name = self.source, self.source.tags_field
        form_class = forms.modelform_factory(source.model, TagDecisionsMixin, fields=[self.title_field, name])
        if offering is not None:
            form_class.base_fields[name].queryset = offering
        hidden = form_class(instance=question)["tagger_shown"].value()

        def submit(*names, title=None, user="moderator", confirmed=(), declined=()):
            """Returns the question, or the form's errors."""
            said = {f"{name}:confirmed": confirmed, f"{name}:declined": declined}
            memory = json.loads(hidden) | {k: [str(self.tag(tag).pk) for tag in v] for k, v in said.items()}
            tags = [self.tag(tag) for tag in names]
            data = {
                self.title_field: title or getattr(question, self.title_field),
                name: edit_string_for_tags(tags) if source.model is Note else [tag.pk for tag in tags],
                "tagger_shown": json.dumps(memory),
            }
            form = form_class(data, instance=question and source.model.objects.get(pk=question.pk))
            form.tagger_user = user
            if is_refused := not form.is_valid():
                assert form.has_error(name, "rejected"), form.errors
            return form.errors if is_refused else form.save()

        return submit


HOSTS = {
    "demo": Host(Question),
    "taggit": Host(Note),
    "through": Host(TicketLabels, "subject"),
    "text-keyed tags": Host(TicketTeams, "subject"),
    "text hook": Host(ArticleLabels, "heading"),
    "projects": Host("categories", tag_values={"type": "category"}),
    "own vectors": Host(Paper),
}


def stocked(host):
    for name in TOPICS:
        host.make_tag(name)
    return host


def execute(db, statement, params=()):
    with connections[db].cursor() as cursor:
        cursor.execute(statement, params)
        return cursor.fetchall() if cursor.description else []
