"""A source's vocabulary as it is now: the host's tags joined to their profiles."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Model, QuerySet, Value
from django.utils.translation import get_language, override

from tagger import sql
from tagger.files.cells import name_key
from tagger.ml.structure import Ancestors
from tagger.models import TagProfile
from tagger.sources import Source
from tagger.sources.texts import site_language, site_languages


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
    aliases: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    #: Its parent's key, or empty.
    parent: str = ""

    @property
    def label(self) -> str:
        """Its name in the reader's language."""
        if not self.translations:
            return self.name
        names, language = dict(self.translations), (get_language() or "").lower()
        return names.get(language) or names.get(language.split("-")[0]) or self.name

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.name, *(name for _, name in self.translations), *self.aliases]))

    @property
    def is_automatic(self) -> bool:
        return self.mode == TagProfile.Mode.AUTOMATIC and not self.paused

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
        return {self.ids[tag.key]: tag for tag in self.tags}

    @cached_property
    def by_key(self) -> dict[str, VocabularyTag]:
        return {tag.key: tag for tag in self.tags}

    @cached_property
    def ids(self) -> dict[str, int]:
        """By key. A tag without a stored profile gets a negative one."""
        return {tag.key: tag.id or -place for place, tag in enumerate(self.tags, 1)}

    @cached_property
    def ancestors(self) -> Ancestors:
        return Ancestors({self.ids[tag.key]: self.ids[tag.parent] for tag in self.tags if tag.parent})

    def path(self, tag: VocabularyTag) -> list[VocabularyTag]:
        """From its topmost ancestor down to it."""
        return [*(self.by_id[each] for each in self.ancestors[tag.id][::-1] if each in self.by_id), tag]

    @cached_property
    def places(self) -> dict[int, int]:
        """By id, each tag's line in a tree whose levels are in the order of the alphabet."""
        ordered = sorted(
            self.tags, key=lambda tag: [(each.name.casefold(), each.id) for each in self.path(tag)]
        )
        return {tag.id: place for place, tag in enumerate(ordered)}

    @property
    def newest_id(self) -> int:
        return self.tags[-1].id if self.tags else 0

    def find(self, tag: object) -> VocabularyTag:
        """By the host's tag object, its profile, or any of its names, in any case. Text is a name."""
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

    def search(self, typed: str) -> list[VocabularyTag]:
        """The tags that have this in one of their names."""
        wanted = name_key(typed)
        return [tag for tag, names in zip(self.tags, self._names, strict=True) if wanted in names]

    @cached_property
    def _names(self) -> list[str]:
        return ["\n".join(map(name_key, tag.names)) for tag in self.tags]

    @cached_property
    def _by_name(self) -> dict[str, VocabularyTag]:
        """A tag's own name comes before another's alias, unless it has been merged into that one."""
        current = [tag for tag in self.tags if not tag.is_merged]
        merged = {name_key(tag.name): tag for tag in self.tags if tag.is_merged}
        others = {name_key(name): tag for tag in current for name in tag.names[1:]}
        return merged | others | {name_key(t.name): t for t in current} | {t.name: t for t in current}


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


def _host_rows(source: Source, language: str) -> QuerySet[Any]:
    fields = {field.name for field in source.relation.tag_model._meta.fields}
    description: Any = source.tag_description_field if source.tag_description_field in fields else Value("")
    parent: Any = source.tag_parent_field or Value("")
    with override(language):
        return source.tags().order_by().values_list("pk", source.tag_name_field, description, parent)


def _read(source: Source, host: list[tuple[str, QuerySet[Any]]], fingerprint: tuple[Any, ...]) -> Vocabulary:
    profiles = {row.key: row for row in TagProfile.objects.of(source).values_list(named=True)}
    (_, own), *others = host
    translated = {}
    for language, rows in others:
        with override(language):
            translated[language] = {pk: str(name) for pk, name, *_ in rows if name}
    tags, is_stored = [], True
    keys = {profile.id: key for key, profile in profiles.items()}
    parents = {key: keys.get(profile.parent_id or 0, "") for key, profile in profiles.items()}
    for pk, name, description, parent in own.order_by("pk").distinct():
        names = tuple((code, each[pk]) for code, each in translated.items() if each.get(pk, name) != name)
        tag = VocabularyTag(0, pk, str(name or ""), description or "", translations=names)
        profile: Any = profiles.get(tag.key)
        parents[tag.key] = parents.get(tag.key) or ("" if parent is None else str(parent))
        is_stored = is_stored and profile is not None and profile.name == tag.name
        if profile is not None:
            tag = tag._replace(
                id=profile.id,
                description=profile.description or tag.description,
                keywords=tuple(profile.keywords),
                negative_keywords=tuple(profile.negative_keywords),
                aliases=tuple(profile.aliases),
                phrases=tuple(profile.phrases),
                mode=profile.mode,
                apply_threshold=profile.apply_threshold,
                suggest_threshold=profile.suggest_threshold,
                paused=profile.paused,
                is_merged=profile.merged_into_id is not None and profile.mode == TagProfile.Mode.OFF,
            )
        tags.append(tag)
    if any(parents.values()):
        merged = {
            key: keys[profile.merged_into_id]
            for key, profile in profiles.items()
            if profile.merged_into_id in keys and profile.mode == TagProfile.Mode.OFF
        }
        present = {tag.key for tag in tags}
        found = ((tag, _parent_of(tag.key, parents, merged)) for tag in tags)
        tags = [tag._replace(parent=parent) if parent in present else tag for tag, parent in found]
    return Vocabulary(tuple(sorted(tags, key=lambda tag: tag.id or float("inf"))), fingerprint, is_stored)


def _parent_of(key: str, parents: Mapping[str, str], merged: Mapping[str, str]) -> str:
    """A merged tag's children go to the tag that took its place, or up a level if that is among them."""
    parent, seen = parents[key], set()
    while parent in merged and parent not in seen:
        seen.add(parent)
        above = [merged[parent]]
        while above[-1] and above[-1] not in above[:-1]:
            above.append(parents.get(above[-1], ""))
        parent = parents[parent] if key in above else merged[parent]
    return parent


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
