"""Change tags' options: for the host's code, a tag's page, or a run that can be undone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Model
from django.utils.translation import gettext as _

from tagger.files.cells import name_key
from tagger.ledger.vocabulary import Vocabulary, VocabularyTag, get_vocabulary
from tagger.ml.structure import MAX_ANCESTORS
from tagger.models import TagProfile
from tagger.models.tags import MAX_KEYWORDS
from tagger.sources import Source, SourceRef, all_sources, get_source, sources_of
from tagger.sql import lock_name

LISTS = ("aliases", "phrases", "keywords", "negative_keywords")
OPTIONS = ("parent", "description", *LISTS, "mode", "apply_threshold", "suggest_threshold")
#: By tag id and option. A parent is a tag's id, or None.
Options = Mapping[int, Mapping[str, Any]]


class Change(NamedTuple):
    tag: int
    option: str
    #: For a list, one more entry.
    value: Any
    #: What it replaced, once it has been made.
    before: Any = None


def configure_tag(tag: Model, source: SourceRef = None, **options: Any) -> None:
    """Set any of a tag's `OPTIONS`. The parent is a tag, its name, or None."""
    configure_tags({tag: options}, source)


def configure_tags(options: Mapping[Model, Mapping[str, Any]], source: SourceRef = None) -> None:
    """The same for many tags: all of them, or none."""
    if unknown := {name for own in options.values() for name in own}.difference(OPTIONS):
        raise TypeError(f"A tag has no option {min(unknown)!r}. It has: {', '.join(OPTIONS)}.")
    owned: dict[Source, list[Model]] = {}
    for owner in sources_of(source) if source else all_sources():
        ours = {tag.pk: tag for tag in options if isinstance(tag, owner.relation.tag_model)}
        if tags := [ours[pk] for pk in owner.tags().filter(pk__in=ours).values_list("pk", flat=True)]:
            owned[owner] = tags
    for tag in set(options).difference(*owned.values()):
        raise LookupError(f"{tag} is in no registered vocabulary.")
    for owner, tags in owned.items():
        with transaction.atomic(using=owner.db):
            ids = _profile_ids(owner, tags)
            wanted = {ids[str(tag.pk)]: dict(options[tag]) for tag in tags}
            if children := [own for own in wanted.values() if "parent" in own]:
                vocabulary = get_vocabulary(owner)
                for own in children:
                    own["parent"] = None if own["parent"] in (None, "") else vocabulary.find(own["parent"]).id
            store(owner, wanted)


def tag_aliases(source: SourceRef = None) -> dict[str, Any]:
    """Every alias, with the primary key of the tag that it stands for."""
    vocabulary = get_vocabulary(get_source(source), store=False)
    return {alias: (vocabulary.named(alias) or tag).pk for tag in vocabulary.tags for alias in tag.aliases}


def lock(source: Source) -> None:
    """Until the transaction ends, no other changes options. Two edits could otherwise close a cycle."""
    lock_name(source.db, f"options {source.vocabulary_name}")


def store(source: Source, options: Options) -> None:
    """Raises ValidationError, and then changes nothing."""
    names = {name for own in options.values() for name in own}
    with transaction.atomic(using=source.db):
        lock(source)
        profiles = list(TagProfile.objects.of(source).filter(pk__in=options).select_for_update(no_key=True))
        new_aliases = {}
        for profile in profiles:
            try:
                new_aliases[profile.pk] = assign(profile, options[profile.pk])
            except ValidationError as error:
                raise ValidationError(
                    {f: f"{profile}: {' '.join(texts)}" for f, texts in error.message_dict.items()}
                ) from None
        if names:
            TagProfile.objects.using(source.db).bulk_create(
                profiles, 2_000, update_conflicts=True, unique_fields=["id"], update_fields=names
            )
        if names & {"parent", "aliases"}:
            children = [tag for tag, own in options.items() if own.get("parent")]
            check(get_vocabulary(source), children, new_aliases)


def assign(profile: TagProfile, options: Mapping[str, Any]) -> set[str]:
    """Set and validate, without saving. Returns the aliases that are new."""
    aliases = set(profile.aliases)
    for name, value in options.items():
        setattr(profile, _column(name), list(value) if isinstance(value, tuple) else value)
    unchecked = [
        field.name for field in TagProfile._meta.fields if field.name not in options or field.is_relation
    ]
    profile.full_clean(exclude=unchecked, validate_unique=False, validate_constraints=False)
    return set(profile.aliases) - aliases


def check(vocabulary: Vocabulary, children: Collection[int], aliases: Mapping[int, Iterable[str]]) -> None:
    """Of a vocabulary in which these tags have just got a parent, or these aliases."""
    for tag in filter(None, map(vocabulary.by_id.get, children)):
        if cycle := cycle_through(vocabulary, tag):
            raise ValidationError(
                {"parent": _("The parents would form a cycle: %(path)s.") % {"path": cycle}}
            )
    for tag in vocabulary.tags if children else ():
        if vocabulary.path(tag)[0].parent and len(vocabulary.ancestors[tag.id]) == MAX_ANCESTORS:
            message = _("“%(name)s” would have more than %(most)d ancestors.")
            raise ValidationError({"parent": message % {"name": tag.name, "most": MAX_ANCESTORS}})
    owners = defaultdict(list)
    for tag in vocabulary.tags if any(aliases.values()) else ():
        for name in () if tag.is_merged else tag.names:
            owners[name_key(name)].append(tag)
    for own, names in aliases.items():
        for name in names:
            if other := next((tag for tag in owners[name_key(name)] if tag.id != own), None):
                message = _("“%(alias)s” already names the tag “%(name)s”.")
                raise ValidationError({"aliases": message % {"alias": name, "name": other.name}})


def cycle_through(vocabulary: Vocabulary, tag: VocabularyTag) -> str:
    """The names around the cycle of parents that the tag is in. Empty if there is none."""
    path = vocabulary.path(tag)
    return " → ".join(each.name for each in (*path[::-1], tag)) if path[0].parent == tag.key else ""


def edited(vocabulary: Vocabulary, options: Options) -> Vocabulary:
    """The vocabulary as it would be, for a preview."""

    def value_of(name: str, value: Any) -> Any:
        if name == "parent":
            return vocabulary.by_id[value].key if value in vocabulary.by_id else ""
        return tuple(value) if name in LISTS else value

    def edit(tag: VocabularyTag) -> VocabularyTag:
        return tag._replace(**{name: value_of(name, value) for name, value in options[tag.id].items()})

    return Vocabulary(tuple(edit(tag) if tag.id in options else tag for tag in vocabulary.tags))


def planned(source: Source, changes: Iterable[Change]) -> tuple[Options, list[Change]]:
    """The options that these changes come to, and those of them that change anything."""
    changes, made = list(changes), []
    stored, options = _stored(source, changes), defaultdict[int, dict[str, Any]](dict)
    for tag, option, value, _before in changes:
        if tag not in stored or (option == "parent" and value not in stored):
            continue
        now = options[tag].get(option, getattr(stored[tag], _column(option)))
        if option not in LISTS and value != now:
            options[tag][option] = value
            made.append(Change(tag, option, value, now))
        elif option in LISTS and _is_new(value, [stored[tag].name, *now]):
            options[tag][option] = [*now, value]
            made.append(Change(tag, option, value))
    return options, made


def make(source: Source, changes: Iterable[Change]) -> list[Change]:
    """Returns what `revert` needs. Raises ValidationError, and then changes nothing."""
    with transaction.atomic(using=source.db):
        lock(source)
        options, made = planned(source, changes)
        store(source, options)
    return made


def revert(source: Source, made: Collection[Change]) -> None:
    """Except where someone has changed the option since."""
    with transaction.atomic(using=source.db):
        lock(source)
        stored, options = _stored(source, made), defaultdict[int, dict[str, Any]](dict)
        for tag, option, value, before in (change for change in made if change.tag in stored):
            now = options[tag].get(option, getattr(stored[tag], _column(option)))
            if option in LISTS:
                options[tag][option] = [word for word in now if word != value]
            elif now == value:
                options[tag][option] = None if option == "parent" and before not in stored else before
        store(source, options)


def _is_new(word: str, known: list[str]) -> bool:
    return len(known) <= MAX_KEYWORDS and name_key(word) not in map(name_key, known)


def _stored(source: Source, changes: Iterable[Change]) -> dict[int, TagProfile]:
    ids = {
        tag
        for change in changes
        for tag in (change.tag, *((change.value, change.before) if change.option == "parent" else ()))
    }
    return TagProfile.objects.of(source).in_bulk(ids - {None})


def _profile_ids(source: Source, tags: Collection[Model]) -> dict[str, int]:
    """By key. Reading the whole vocabulary for each tag would make a loop over them slow."""
    names = {str(tag.pk): str(getattr(tag, source.tag_name_field)) for tag in tags}
    rows = TagProfile.objects.of(source).filter(key__in=names)
    missing = names.keys() - set(rows.values_list("key", flat=True))
    new = [TagProfile(vocabulary=source.vocabulary_name, key=k, name=names[k]) for k in names if k in missing]
    rows.bulk_create(new, 2_000, ignore_conflicts=True)
    return dict(rows.values_list("key", "pk"))


def _column(option: str) -> str:
    return "parent_id" if option == "parent" else option
