"""The class that a host subclasses to describe its questions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from django.db import router
from django.db.models import DateField, Manager, Model, Q, QuerySet, SlugField
from django.utils.text import slugify

from tagger.conf import get_settings
from tagger.sources.links import Relation, relation_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Source:
    """One model's questions, tagged from one vocabulary."""

    #: The title first. A name may cross relations, as in "details__criteria".
    text_fields: Sequence[str] = ()
    #: The many-to-many field, or django-taggit's manager, that holds the tags.
    tags_field: str = "tags"
    tag_name_field: str = "name"
    #: Used where the tag model has such a field.
    tag_description_field: str | None = "description"
    #: The tag model's own foreign key to a tag's parent.
    tag_parent_field: str | None = None
    #: Picks the vocabulary out of the tag model. Links to its other rows are never touched.
    tag_filter: Q | None = None
    #: Values for the extra columns of a custom through model.
    through_defaults: Mapping[str, Any] = {}
    #: No tag is applied to a question that has this many from the vocabulary.
    max_tags: int | None = None
    #: A question with fewer gets its best tags, however unsure.
    min_tags: int = 0
    #: Further relations whose saves change what `get_text` returns.
    related: Sequence[str] = ()
    #: A modified time, which lets the sweep find bulk updates sooner.
    modified_field: str | None = None
    #: When a question was asked. Found by itself where it has a usual name.
    created_field: str | None = None
    #: Who asked a question. Found by itself where it has a usual name. False trusts all authors alike.
    author_field: str | Literal[False] | None = None
    #: What commands print as a question's id.
    id_field: str = "pk"
    #: The host's own vector for a question. Needs `embed`, and no model is loaded.
    vector_field: str | None = None
    #: Change it when the host's embedding model changes, so that vectors never mix.
    vector_version: str = "1"
    #: Overrides TAGGER["MODE"].
    mode: str | None = None
    #: The tagger's tables are keyed by these two names. Set them to survive renaming a model.
    name: str = ""
    vocabulary: str = ""

    def __init__(self, model: type[Model]) -> None:
        self.model = model
        self.name = self.name or f"{model._meta.label_lower}.{self.tags_field}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.name}>"

    # Hooks for the host

    def get_queryset(self) -> QuerySet[Any]:
        """The questions that get tagged."""
        return self.model._default_manager.all()

    def get_text(self, question: Any) -> tuple[str, str]:
        """The title and body, where `text_fields` can't name them."""
        raise NotImplementedError

    def public_questions(self) -> QuerySet[Any]:
        """The questions whose text any signed-in user may see."""
        return self.get_queryset().none()

    def advisor_questions(self) -> QuerySet[Any]:
        """The questions whose text may be sent to the advisor."""
        return self.public_questions()

    def teaching_questions(self) -> QuerySet[Any]:
        """The questions that the model learns from. Of any other, it learns only moderators' decisions."""
        return self.public_questions() if self.overrides("public_questions") else self.get_queryset()

    def moderates(self, user: Any, question: Any) -> bool:
        """Whether `user` is this question's moderator, without the permission to be one for all."""
        return False

    def visible_to(self, user: Any) -> QuerySet[Any]:
        """The questions that `user` may see, and with the tagger's permissions review."""
        return self.get_queryset() if self._may_view_model(user) else self.public_questions()

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """Vectors for tag names and drafts, from the model that fills `vector_field`."""
        raise NotImplementedError

    def create_tag(self, name: str, description: str) -> Model:
        """Save and return a new tag, for a topic. A ValidationError is shown to the moderator."""
        model = self.relation.tag_model
        fields = {field.attname: field for field in model._meta.fields}
        slugs = [f for f in fields.values() if isinstance(f, SlugField) or f.name == "slug"]
        values: dict[str, Any] = {
            f.attname: slugify(name, allow_unicode=True)[: f.max_length] for f in slugs if not f.get_default()
        }
        for field in fields.values():  # django-modeltranslation's columns name their original
            if getattr(field, "translated_field", field).name == self.tag_name_field:
                values[field.attname] = name
        columns = {*fields, *(field.name for field in fields.values())}
        conditions = (self.tag_filter or Q()).children
        tag = model(**values | {c[0]: c[1] for c in conditions if isinstance(c, tuple) and c[0] in columns})
        tag.clean_fields(exclude=[f.name for f in fields.values() if f.name != self.tag_name_field])
        tag.save(using=self.db, force_insert=True)
        return tag

    # What the tagger derives from the above

    @property
    def db(self) -> str:
        return router.db_for_write(self.model)

    @property
    def effective_mode(self) -> str:
        return self.mode or get_settings().MODE

    @cached_property
    def relation(self) -> Relation:
        return relation_of(self.model, self.tags_field, self.through_defaults)

    @property
    def vocabulary_name(self) -> str:
        return self.vocabulary or self.relation.tag_model._meta.label_lower

    @property
    def time_field(self) -> str | None:
        fields = {field.name for field in self.model._meta.fields if isinstance(field, DateField)}
        usual = ("created", "created_at", "created_on", "date_created", "published_at", "pub_date")
        return self.created_field or next(filter(fields.__contains__, usual), None)

    @property
    def author_path(self) -> str | None:
        if self.author_field is not None:
            return self.author_field or None
        fields = {field.name for field in self.model._meta.fields}
        return next(filter(fields.__contains__, ("author", "created_by", "creator", "owner", "user")), None)

    def shows_all_to(self, user: Any) -> bool:
        """True only where that is certain without a query. What a host's hook returns is never assumed."""
        return user is None or (not self.overrides("visible_to") and self._may_view_model(user))

    @property
    def covers_table(self) -> bool:
        """Every row of the model is a question, for certain."""
        is_plain = type(self.model._default_manager).get_queryset is Manager.get_queryset
        return is_plain and not self.overrides("get_queryset")

    def _may_view_model(self, user: Any) -> bool:
        options = self.model._meta
        permissions = (f"{options.app_label}.{action}_{options.model_name}" for action in ("view", "change"))
        # A custom user model may have neither. Without `is_staff`, the permission alone decides.
        is_staff = getattr(user, "is_staff", True) and hasattr(user, "has_perm")
        return bool(is_staff and any(map(user.has_perm, permissions)))

    def overrides(self, hook: str) -> bool:
        return getattr(getattr(self, hook), "__func__", None) is not getattr(Source, hook)

    def questions(self) -> QuerySet[Any]:
        return self.get_queryset().using(self.db)

    def tags(self) -> QuerySet[Any]:
        return self.relation.tag_model._default_manager.using(self.db).filter(self.tag_filter or Q())

    def key(self, pk: Any) -> str:
        """A question's key in the tagger's tables: its primary key as text, spelt as the database would."""
        return str(self.model._meta.pk.to_python(pk))

    def pks(self, keys: Iterable[str]) -> list[Any]:
        return list(map(self.model._meta.pk.to_python, keys))

    def tag_pks(self, keys: Iterable[str]) -> list[Any]:
        return list(map(self.relation.tag_model._meta.pk.to_python, keys))
