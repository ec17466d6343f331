"""A Django REST framework mixin that turns a person's edit of the tags into decisions."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db import router, transaction
from django.db.models import Model, QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _
from rest_framework import serializers

from tagger.ledger.edits import keys_of
from tagger.ledger.host_edits import Choice, barred_tags, linked_keys, vocabulary_rows
from tagger.ledger.vocabulary import get_vocabulary
from tagger.sources import Source, sources_of

SHOWN, CONFIRMED, DECLINED, CHOSEN = "{}_shown", "{}_confirmed", "{}_declined", "{}_chosen"
MOST_SHOWN = 10_000


class _Keys(serializers.ListField):  # type: ignore[misc]
    """Tags' keys. In a response, those that it holds, which the next request sends back."""

    def __init__(self, name: str, sources: list[Source], **options: Any) -> None:
        super().__init__(child=serializers.CharField(), required=False, max_length=MOST_SHOWN, **options)
        self._name, self._sources, self._owner = name, sources, sources[0]

    def get_attribute(self, instance: Any) -> list[str]:
        field = self.parent.fields.get(self._name)
        if field is None or not isinstance(instance, Model):
            raise serializers.SkipField
        keys = keys_of(getattr(instance, self._owner.relation.accessor).all())
        return [key for key in keys if key in self._offered] if field.write_only else keys

    @cached_property
    def _offered(self) -> set[str]:
        """A field that shows no rows must not give away those outside it."""
        rows = _offered(self.parent.fields[self._name], self._sources)
        return set(keys_of(rows.values_list("pk", flat=True)))

    def to_internal_value(self, data: Any) -> set[str]:
        try:
            return set(map(str, self._owner.tag_pks(super().to_internal_value(data))))
        except ValidationError as error:
            raise serializers.ValidationError(error.messages) from error


def _offered(field: Any, sources: list[Source]) -> QuerySet[Any]:
    return (
        field.child_relation.get_queryset() if hasattr(field, "child_relation") else vocabulary_rows(sources)
    )


def _nested_tag(name: str, sources: list[Source], row: Mapping[str, Any]) -> Model:
    """A nested serializer's row picks a tag by its id or its name, and changes nothing of it."""
    rows, source = vocabulary_rows(sources), sources[0]
    key, label = row.get(rows.model._meta.pk.name, row.get("pk")), row.get(source.tag_name_field)
    if key is None:
        key = next((tag.pk for each in sources if (tag := get_vocabulary(each).named(label))), None)
    with suppress(ValidationError, ObjectDoesNotExist):
        found: Model = rows.get(pk=source.tag_pks([key])[0])
        return found
    raise serializers.ValidationError({name: [_("There is no tag “%(name)s”.") % {"name": label or key}]})


class TagDecisionsMixin(serializers.ModelSerializer):  # type: ignore[misc]
    """For each writable field on a tagged relation, adds `<field>_shown`, and applies only what changed.

    A tag that a worker added since the client read the question stays. One that it left out is a rejection.
    `<field>_confirmed` and `<field>_declined` take the tagger's tags that the person said yes and no to.
    """

    #: Take a request without `<field>_shown` to have seen the question's current tags.
    assume_shown = False

    def get_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = super().get_fields()
        self._tag_fields: dict[str, list[Source]] = {}
        for name, field in list(fields.items()):
            sources = [
                s for s in sources_of(self.Meta.model) if s.relation.accessor == (field.source or name)
            ]
            if sources and not field.read_only:
                self._tag_fields[name], fields[SHOWN.format(name)] = sources, _Keys(name, sources)
                fields |= {
                    key.format(name): _Keys(name, sources, write_only=True) for key in (CONFIRMED, DECLINED)
                }
        return fields

    def to_representation(self, instance: Any) -> Any:
        """Both fields come from one read, or a worker's tag could be in `_shown` and not on the screen."""
        if isinstance(instance, Model) and self.fields:
            prefetch_related_objects([instance], *{s[0].relation.accessor for s in self._tag_fields.values()})
        return super().to_representation(instance)

    def to_internal_value(self, data: Any) -> Any:
        values = super().to_internal_value(data)
        for name, sources in self._tag_fields.items():
            if (
                isinstance(field := self.fields.get(name), serializers.ListSerializer)
                and field.source in values
            ):
                values[field.source] = [_nested_tag(name, sources, row) for row in field.get_value(data)]
        for name, choice in self._choices(values).items():
            is_stored = isinstance(self.instance, Model)
            barred = barred_tags(choice.sources, self.instance, choice.user) if is_stored else []
            if refusals := choice.refusals(barred) + choice.unknown_tags():
                raise serializers.ValidationError({name: [each.messages[0] for each in refusals]})
        return values

    def run_validation(self, *args: Any, **kwargs: Any) -> Any:
        """django-taggit's serializer, where it comes before this one, would set the tags that it finds."""
        values = super().run_validation(*args, **kwargs)
        for name, (source, *_others) in (
            self._tag_fields.items() if hasattr(self, "_pop_tags") and values else ()
        ):
            if source.relation.accessor in values:
                values[CHOSEN.format(name)] = values.pop(source.relation.accessor)
        return values

    def create(self, validated_data: dict[str, Any]) -> Any:
        return self._save(None, validated_data)

    def update(self, instance: Any, validated_data: dict[str, Any]) -> Any:
        return self._save(instance, validated_data)

    def _save(self, instance: Any, values: dict[str, Any]) -> Any:
        choices, is_new = self._choices(values, instance), instance is None
        taken = {
            key
            for name, sources in self._tag_fields.items()
            for key in (
                sources[0].relation.accessor,
                *(k.format(name) for k in (SHOWN, CONFIRMED, DECLINED, CHOSEN)),
            )
        }
        rest = {key: value for key, value in values.items() if key not in taken}
        with transaction.atomic(using=router.db_for_write(self.Meta.model)):
            instance = super().create(rest) if is_new else super().update(instance, rest)
            for choice in choices.values():
                choice.save(instance, is_new=is_new)
        vars(instance).pop("_prefetched_objects_cache", None)
        return instance

    def _choices(self, values: dict[str, Any], instance: Any = None) -> dict[str, Choice]:
        choices, instance = {}, instance or self.instance
        for name, sources in self._tag_fields.items():
            field, shown = self.fields.get(name), values.get(SHOWN.format(name))
            if field is None:
                continue
            chosen = values.get(CHOSEN.format(name), values.get(field.source))
            said = [values.get(key.format(name), set()) for key in (CONFIRMED, DECLINED)]
            linked = partial(linked_keys, sources[0], instance) if isinstance(instance, Model) else set
            if chosen is None and any(said):  # it changes no other tag
                chosen = sources[0].tag_pks(((shown := linked()) | said[0]) - said[1])
            elif shown is None and self.assume_shown:
                shown = linked()
            if chosen is not None:
                choices[name] = Choice(
                    sources, list(chosen), shown, self._user, _offered(field, sources), *said
                )
        return choices

    @cached_property
    def _user(self) -> Any:
        user = getattr(self.context.get("request"), "user", None)
        return user if user and user.is_authenticated else None
