"""Merge one tag into another, with its links, its decisions and its name."""

from __future__ import annotations

from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import ForeignObjectRel, Model
from django.utils.translation import gettext as _

from tagger import signals
from tagger.models import Assignment, Decision, TagProfile
from tagger.models.tags import MAX_KEYWORD_LENGTH, MAX_KEYWORDS
from tagger.pipeline.catalog import Tag, get_catalog, profiles_of
from tagger.pipeline.decisions import Refused, ensure_writable
from tagger.pipeline.ledger import open_ledger
from tagger.pipeline.queue import jobs
from tagger.pipeline.rules import ACCEPTED, APPLIED, BLANK, GIVEN, LINKED, NONE, REJECTED, SUGGESTED, Entry
from tagger.pipeline.slices import slices
from tagger.sources import Source, SourceRef, all_sources, get_source

QUESTIONS_AT_ONCE = 500
# The merged tag covers both subjects, so a person's yes to either outranks a no to the other.
_RANK = [NONE, SUGGESTED, APPLIED, REJECTED, ACCEPTED, GIVEN]


def merge_tags(old: object, into: object, *, source: SourceRef = None) -> bool:
    """Returns whether the old tag was deleted. It is only turned off if other data refers to it.

    Every source that has both tags takes part. If it is interrupted, calling it again finishes it.
    """
    source = get_source(source)
    catalog = get_catalog(source)
    loser, winner = catalog.find(old), catalog.find(into)
    if loser.id == winner.id:
        raise Refused(_("A tag can't be merged into itself."))
    tag_model, db = source.relation.tag_model, source.db
    sharing = [
        (other, tags[loser.key], tags[winner.key])
        for other in all_sources()
        if (other.relation.tag_model, other.db) == (tag_model, db)
        and {loser.key, winner.key} <= (tags := get_catalog(other).by_key).keys()
    ]
    for other, _old, _new in sharing:
        ensure_writable(other)
    for other, old_tag, new_tag in sharing:
        _merge_profiles(other, old_tag, new_tag)
        for keys in slices(_keys_with(other, old_tag), QUESTIONS_AT_ONCE):
            _carry(other, keys, old_tag, new_tag)
        jobs.request(other, jobs.TRAIN, force=True)
    with transaction.atomic(using=db):
        row = tag_model._base_manager.using(db).select_for_update().get(pk=loser.pk)
        if _is_referred_to(row, db):
            return False
        row.delete(using=db)
        TagProfile.objects.using(db).filter(pk__in=[old_tag.id for _, old_tag, _new in sharing]).delete()
    return True


def _merge_profiles(source: Source, old: Tag, new: Tag) -> None:
    """The old tag goes off first, so that no worker adds it while its links move."""
    keywords = {
        word.casefold(): word for word in (*new.keywords, old.name[:MAX_KEYWORD_LENGTH], *old.keywords)
    }
    keywords.pop(new.name.casefold(), None)
    profiles_of(source).filter(pk=old.id).update(mode=TagProfile.Mode.OFF)
    profiles_of(source).filter(pk=new.id).update(keywords=list(keywords.values())[:MAX_KEYWORDS])


def _keys_with(source: Source, tag: Tag) -> list[str]:
    relation = source.relation
    links = relation.links(source.db).filter(**{relation.tag_column: tag.pk})
    linked = source.questions().filter(pk__in=links.values(relation.question_column))
    entries = Assignment.objects.using(source.db).filter(source=source.name, tag=tag.id)
    return sorted(
        {*map(str, linked.values_list("pk", flat=True)), *entries.values_list("item__key", flat=True)}
    )


def _carry(source: Source, keys: list[str], old: Tag, new: Tag) -> None:
    relation, db = source.relation, source.db
    with open_ledger(source, keys, "decision") as ledger:
        relinked, carried = [], []
        for key, sheet in ledger.sheets.items():
            theirs, ours = sheet.entry(old.id), sheet.entry(new.id)
            merged = max(ours, theirs, key=_rank)
            if merged is theirs:
                carried.append(sheet.id)
                # It was drawn to measure the old tag's precision.
                merged = merged._replace(spot_check=False)
            if theirs.state in LINKED and merged.state in LINKED and ours.state not in LINKED:
                relinked.append(key)
            sheet.put(old.id, BLANK)
            sheet.put(new.id, merged)
        # Pointing a link at the new tag keeps the other columns of a custom through model.
        pks = source.pks(relinked)
        links = relation.links(db).filter(
            **{relation.tag_column: old.pk, f"{relation.question_column}__in": pks}
        )
        links.update(**{relation.tag_column: new.pk})
        ledger.read_links()
        Decision.objects.using(db).filter(item__in=carried, tag=old.id).update(tag=new.id)
        transaction.on_commit(partial(_announce, source, pks, old, new), using=db)


def _rank(entry: Entry) -> tuple[float, float]:
    # A link that vanished is never applied again, so it outranks what the machine did.
    rank = _RANK.index(APPLIED) + 0.5 if entry.lost else _RANK.index(entry.state)
    return rank, entry.confidence or 0


def _announce(source: Source, questions: list[Any], old: Tag, new: Tag) -> None:
    for pk in questions:
        for signal, tag in ((signals.tags_withdrawn, old), (signals.tags_applied, new)):
            signal.send_robust(
                source.model, source=source, question_pk=pk, tag_pks=[tag.pk], cause="decision"
            )


def _is_referred_to(row: Model, db: str) -> bool:
    """Hidden fields include the through tables of every many-to-many."""
    for field in row._meta.get_fields(include_hidden=True):
        if isinstance(field, ForeignObjectRel) and not field.many_to_many:
            key = field.field
            if key.concrete and key.model._base_manager.using(db).filter(**{key.name: row}).exists():
                return True
        elif hasattr(field, "bulk_related_objects") and field.bulk_related_objects([row], db).exists():
            return True
    return False
