"""A source's vocabulary as it is now: the host's tags joined to their profiles."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Model, QuerySet, Value
from django.utils.translation import get_language, override

from tagger import sql
from tagger.files.cells import name_key
from tagger.models import TagProfile
from tagger.sources import Source, SourceRef, all_sources, sources_of
from tagger.sources.texts import site_language, site_languages

OPTIONS = ("description", "keywords", "negative_keywords", "mode", "apply_threshold", "suggest_threshold")


class VocabularyTag(NamedTuple):
    #: The profile's id, or 0 where a caller that stores nothing found none.
    id: int
    pk: Any
    name: str
    description: str = ""
    keywords: tuple[str, ...] = ()
    negative_keywords: tuple[str, ...] = ()
    mode: str = TagProfile.Mode.AUTOMATIC.value
    apply_threshold: float | None = None
    suggest_threshold: float | None = None
    paused: bool = False
    #: It was merged into another tag, and is only here because other data refers to it.
    is_merged: bool = False
    #: The host's name for it in each of the site's other languages, where that differs.
    translations: tuple[tuple[str, str], ...] = ()

    @property
    def label(self) -> str:
        """Its name in the reader's language."""
        if not self.translations:
            return self.name
        names, language = dict(self.translations), (get_language() or "").lower()
        return names.get(language) or names.get(language.split("-")[0]) or self.name

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.name, *(name for _, name in self.translations)]))

    @property
    def key(self) -> str:
        return str(self.pk)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    #: Oldest first.
    tags: tuple[VocabularyTag, ...]
    fingerprint: tuple[Any, ...] = ()
    is_stored: bool = True

    @cached_property
    def by_id(self) -> dict[int, VocabularyTag]:
        return {tag.id: tag for tag in self.tags}

    @cached_property
    def by_key(self) -> dict[str, VocabularyTag]:
        return {tag.key: tag for tag in self.tags}

    @property
    def newest_id(self) -> int:
        return self.tags[-1].id if self.tags else 0

    def find(self, tag: object) -> VocabularyTag:
        """By the host's tag object, its profile, or its name in any case or language. Text is a name."""
        if isinstance(tag, VocabularyTag | TagProfile):
            found = self.by_key.get(tag.key)
        elif isinstance(tag, str):
            found = self.named(tag)
        else:
            found = self.by_key.get(str(tag.pk if isinstance(tag, Model) else tag))
        if found is None:
            raise LookupError(f"The vocabulary has no tag {str(tag)!r}.")
        return found

    def named(self, name: object) -> VocabularyTag | None:
        return self._by_name.get(name) or self._by_name.get(name_key(name)) if isinstance(name, str) else None

    @cached_property
    def _by_name(self) -> dict[str, VocabularyTag]:
        translated = {name_key(name): tag for tag in self.tags for _, name in tag.translations}
        return translated | {name_key(t.name): t for t in self.tags} | {t.name: t for t in self.tags}


_vocabularies: dict[str, Vocabulary] = {}


def get_vocabulary(source: Source, *, store: bool = True) -> Vocabulary:
    """Costs one query while nothing has changed. With `store`, new tags get their profiles."""
    with site_language():
        host = [(language, _host_rows(source, language)) for language in site_languages()]
        # Hashing in the database notices every change, made by any means.
        profiles = TagProfile.objects.of(source).values_list()
        fingerprint = sql.hash_rows(source.db, [*(rows for _, rows in host), profiles])
        vocabulary = _vocabularies.get(source.name)
        if vocabulary is None or vocabulary.fingerprint != fingerprint:
            vocabulary = _vocabularies[source.name] = _read(source, host, fingerprint)
        if store and not vocabulary.is_stored:
            _store_profiles(source, vocabulary.tags)
            return get_vocabulary(source)
    return vocabulary


def configure_tag(tag: Model, source: SourceRef = None, **options: Any) -> None:
    """Set a tag's description, keywords, negative_keywords, mode, apply_threshold or suggest_threshold."""
    if unknown := options.keys() - OPTIONS:
        raise TypeError(f"A tag has no option {min(unknown)!r}. It has: {', '.join(OPTIONS)}.")
    candidates = sources_of(source) if source else all_sources()
    owners = [s for s in candidates if isinstance(tag, s.relation.tag_model) and s.tags().filter(pk=tag.pk)]
    if not owners:
        raise LookupError(f"{tag} is in no registered vocabulary.")
    for owner in owners:
        profile, _ = TagProfile.objects.of(owner).get_or_create(
            {"name": getattr(tag, owner.tag_name_field)}, vocabulary=owner.vocabulary_name, key=str(tag.pk)
        )
        for name, value in options.items():
            setattr(profile, name, list(value) if isinstance(value, tuple) else value)
        profile.full_clean(exclude=["name"], validate_unique=False, validate_constraints=False)
        profile.save(using=owner.db, update_fields=options)


def _host_rows(source: Source, language: str) -> QuerySet[Any]:
    fields = {field.name for field in source.relation.tag_model._meta.fields}
    description: Any = source.tag_description_field if source.tag_description_field in fields else Value("")
    with override(language):
        return source.tags().order_by().values_list("pk", source.tag_name_field, description)


def _read(source: Source, host: list[tuple[str, QuerySet[Any]]], fingerprint: tuple[Any, ...]) -> Vocabulary:
    profiles = {row.key: row for row in TagProfile.objects.of(source).values_list(named=True)}
    (_, own), *others = host
    translated = {}
    for language, rows in others:
        with override(language):
            translated[language] = {pk: str(name) for pk, name, _ in rows if name}
    tags, is_stored = [], True
    for pk, name, description in own.order_by("pk").distinct():
        names = tuple((code, each[pk]) for code, each in translated.items() if each.get(pk, name) != name)
        tag = VocabularyTag(0, pk, str(name or ""), description or "", translations=names)
        profile: Any = profiles.get(tag.key)
        is_stored = is_stored and profile is not None and profile.name == tag.name
        if profile is not None:
            tag = tag._replace(
                id=profile.id,
                description=profile.description or tag.description,
                keywords=tuple(profile.keywords),
                negative_keywords=tuple(profile.negative_keywords),
                mode=profile.mode,
                apply_threshold=profile.apply_threshold,
                suggest_threshold=profile.suggest_threshold,
                paused=profile.paused,
                is_merged=profile.merged_into_id is not None and profile.mode == TagProfile.Mode.OFF,
            )
        tags.append(tag)
    return Vocabulary(tuple(sorted(tags, key=lambda tag: tag.id or float("inf"))), fingerprint, is_stored)


def _store_profiles(source: Source, tags: Iterable[VocabularyTag]) -> None:
    stored = set(TagProfile.objects.of(source).values_list("key", "name"))
    TagProfile.objects.using(source.db).bulk_create(
        [
            TagProfile(vocabulary=source.vocabulary_name, key=tag.key, name=tag.name)
            for tag in tags
            if (tag.key, tag.name) not in stored
        ],
        batch_size=2_000,
        update_conflicts=True,
        unique_fields=["vocabulary", "key"],
        update_fields=["name"],
    )
