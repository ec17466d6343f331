"""A Django REST framework mixin that turns a person's edit of the tags into decisions."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db import router, transaction
from django.db.models import Model, QuerySet, prefetch_related_objects
from rest_framework import serializers

from tagger.ledger.edits import keys_of
from tagger.ledger.host_edits import Choice, barred_tags, linked_keys, vocabulary_rows
from tagger.sources import Source, sources_of

SHOWN = "{}_shown"
MOST_SHOWN = 10_000


class _Shown(serializers.ListField):  # type: ignore[misc]
    """The keys of the tags that a response held, which the next request sends back."""

    def __init__(self, name: str, sources: list[Source]) -> None:
        super().__init__(child=serializers.CharField(), required=False, max_length=MOST_SHOWN)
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


class TagDecisionsMixin(serializers.ModelSerializer):  # type: ignore[misc]
    """For each writable field on a tagged relation, adds `<field>_shown`, and applies only what changed.

    A tag that a worker added since the client read the question stays. One that it left out is a rejection.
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
                self._tag_fields[name], fields[SHOWN.format(name)] = sources, _Shown(name, sources)
        return fields

    def to_representation(self, instance: Any) -> Any:
        """Both fields come from one read, or a worker's tag could be in `_shown` and not on the screen."""
        if isinstance(instance, Model) and self.fields:
            prefetch_related_objects([instance], *{s[0].relation.accessor for s in self._tag_fields.values()})
        return super().to_representation(instance)

    def to_internal_value(self, data: Any) -> Any:
        values = super().to_internal_value(data)
        for name, choice in self._choices(values).items():
            is_stored = isinstance(self.instance, Model)
            barred = barred_tags(choice.sources, self.instance, choice.user) if is_stored else []
            if refusals := choice.refusals(barred) + choice.unknown_tags():
                raise serializers.ValidationError({name: [each.messages[0] for each in refusals]})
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
            for key in (sources[0].relation.accessor, SHOWN.format(name))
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
            if field is not None and field.source in values:
                if shown is None and self.assume_shown and isinstance(instance, Model):
                    shown = linked_keys(sources[0], instance)
                offered = _offered(field, sources)
                choices[name] = Choice(sources, list(values[field.source]), shown, self._user, offered)
        return choices

    @cached_property
    def _user(self) -> Any:
        user = getattr(self.context.get("request"), "user", None)
        return user if user and user.is_authenticated else None
