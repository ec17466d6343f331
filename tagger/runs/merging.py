"""The steps of merging one tag into another, and of undoing that.

A merge run's `merge` holds what they share:

- "sources": for each source that has both tags, the ids of the old and the new one
- "names": the two tags' names
- "profiles": for each vocabulary, the old tag's mode, and what was added to the new one
- "deleted": the host's row, serialized, once it is deleted
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.core import serializers
from django.core.serializers.base import DeserializationError
from django.db import IntegrityError, OperationalError, transaction
from django.db.models import ForeignObjectRel, Model, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from tagger.ledger import decisions, rules
from tagger.ledger.decisions import Refused
from tagger.ledger.ledger import Ledger
from tagger.ledger.rules import BLANK, CONFLICT, LINKED, NONE, REJECTED, AssignmentState
from tagger.ledger.tag_options import LISTS
from tagger.ledger.vocabulary import VocabularyTag, get_vocabulary
from tagger.models import Assignment, Decision, TagProfile, Topic
from tagger.models.tags import DELETED_KEY, MAX_KEYWORD_LENGTH, MAX_KEYWORDS
from tagger.sources import Source, all_sources
from tagger.sources.texts import site_language

logger = logging.getLogger(__name__)


def sharing(
    source: Source, old: VocabularyTag, new: VocabularyTag
) -> list[tuple[Source, VocabularyTag, VocabularyTag]]:
    """Every source that has both tags, with its own profiles of them."""
    return [
        (other, tags[old.key], tags[new.key])
        for other in all_sources()
        if (other.relation.tag_model, other.db) == (source.relation.tag_model, source.db)
        and {old.key, new.key} <= (tags := get_vocabulary(other).by_key).keys()
    ]


def tag_ids(merge: dict[str, Any] | None) -> set[int]:
    return {tag for pair in (merge or {}).get("sources", {}).values() for tag in pair}


def begin(source: Source, old: VocabularyTag, new: VocabularyTag) -> dict[str, Any]:
    """Turn the old tag off, so that no worker adds it, and give the new one its wording."""
    pairs = sharing(source, old, new)
    for other, _old, _new in pairs:
        decisions.ensure_writable(other)
    by_vocabulary = {other.vocabulary_name: (theirs, ours) for other, theirs, ours in pairs}
    return {
        "sources": {other.name: [theirs.id, ours.id] for other, theirs, ours in pairs},
        "names": [old.name, new.name],
        "profiles": [_join_profiles(source.db, *tags) for tags in by_vocabulary.values()],
    }


def _join_profiles(db: str, old: VocabularyTag, new: VocabularyTag) -> dict[str, Any]:
    profiles = TagProfile.objects.using(db)
    profiles.filter(pk=old.id).update(mode=TagProfile.Mode.OFF, merged_into=new.id)
    profile = profiles.select_for_update().get(pk=new.id)
    record: dict[str, Any] = {"old": old.id, "new": new.id, "key": old.key, "mode": old.mode}
    record["before"] = {"description": profile.description, "negative_keywords": profile.negative_keywords}
    names = [name[:MAX_KEYWORD_LENGTH] for name in old.names]
    # A word that told the two tags apart now speaks for the merged one.
    subject = [*new.names, *profile.keywords, *names, *old.keywords]
    profile.negative_keywords = _without(profile.negative_keywords, subject)
    record["aliases"] = _without(names, new.names)
    record["phrases"] = _without(old.phrases, profile.phrases)
    record["keywords"] = _without(old.keywords, [*new.names, *profile.keywords])
    record["negative_keywords"] = _without(old.negative_keywords, [*subject, *profile.negative_keywords])
    for name in LISTS:
        setattr(profile, name, [*getattr(profile, name), *record[name]][:MAX_KEYWORDS])
    if old.description not in new.description:
        profile.description = "\n".join(filter(None, [new.description, old.description]))
    record["description"] = profile.description
    profile.merged_into = None  # it may once have been merged away, and turned on again
    profile.save(using=db, update_fields=["description", "merged_into", *LISTS])
    return record


def _without(words: Iterable[str], others: Iterable[str]) -> list[str]:
    known = {word.casefold() for word in others}
    return [word for folded, word in {w.casefold(): w for w in words}.items() if folded not in known]


def holders(source: Source, tag: VocabularyTag) -> QuerySet[Any]:
    """The keys of the questions that have the tag or a suggestion of it, even outside the source's."""
    linked = source.relation.linked_to(source.db, tag.pk)
    proposed = Assignment.objects.of(source).filter(tag=tag.id).exclude(state__in=[NONE, REJECTED])
    keys = linked.values_list(Cast(source.relation.question_column, TextField()))
    return keys.union(proposed.values_list("question__key"))


def carry(ledger: Ledger, old: int, new: int) -> dict[str, Any]:
    """Move the old tag's links and acceptances. Returns, by key, what `restore` needs."""
    source, ledger.relink = ledger.source, (old, new)
    columns = source.relation.columns(
        source.db, source.pks(ledger.questions), ledger.vocabulary.by_id[old].pk
    )
    chains, changes, changed = decisions.undoable_decisions(ledger, even_merged=True), dict[str, Any](), []
    for key, question in ledger.questions.items():
        theirs, ours = question.assignment(old), question.assignment(new)
        if theirs.state in (NONE, REJECTED):
            continue
        result = rules.merged(ours, theirs)
        is_moving = rules.takes_over(ours, theirs)
        chain = chains[key, old if is_moving else new]
        changes[key] = {
            "old": theirs.to_json(),
            "new": ours.to_json(),
            "result": result.state,
            "columns": columns.get(key),
            "at": ledger.now.timestamp(),
            "moved" if is_moving else "kept": [decision.pk for decision in chain],
        }
        if chain:  # undoing these must leave what the question would have had without them
            previous = AssignmentState.from_json(changes[key].setdefault("previous", chain[0].previous))
            both = rules.merged(ours, previous) if is_moving else rules.merged(previous, theirs)
            decisions.replay(question, new, both, chain)
            changed += chain
        question.put(new, result)
        question.put(old, rules.vanished(theirs) if theirs.state == CONFLICT else BLANK)
    decisions.save_changes(ledger, changed)
    return changes


def restore(ledger: Ledger, old: int, new: int, changes: dict[str, Any]) -> None:
    """Put both tags back, and make again what people have decided about the new one since."""
    ledger.relink = (new, old) if {old, new} <= ledger.vocabulary.by_id.keys() else None
    ledger.link_columns = {
        key: changes[key]["columns"] for key in ledger.questions if changes[key]["columns"]
    }
    on_new, changed = defaultdict(list), []
    records = [question.id for question in ledger.questions.values()]
    for decision in (
        Decision.objects.using(ledger.source.db).filter(question__in=records, tag=new).order_by("pk")
    ):
        on_new[decision.question_id].append(decision)
    for key, question in ledger.questions.items():
        change, made, now = changes[key], on_new[question.id], question.assignment(new)
        later = [decision for decision in made if decision.decided_at.timestamp() > change["at"]]
        # Otherwise the host, or a run, has had its own say on the new tag since.
        is_as_merged = now.state in rules.HUMAN_STATES or now.state == change["result"]
        is_as_merged |= change["result"] in LINKED and not now.state_before_unlink and now.state != CONFLICT
        for tag, side, ids, since in ((old, "old", "moved", []), (new, "new", "kept", later)):
            if tag in ledger.vocabulary.by_id and (tag == old or is_as_merged):
                chain = [decision for decision in made if decision.pk in change.get(ids, ())]
                start = AssignmentState.from_json(change["previous"] if chain else change[side])
                decisions.replay(question, tag, start, [d for d in chain + since if d.undone_at is None])
                changed += chain + since
    decisions.save_changes(ledger, changed)


def finish(source: Source, merge: dict[str, Any]) -> None:
    """Delete the old tag, unless other data refers to it."""
    db, tags = source.db, source.relation.tag_model._base_manager.using(source.db)
    for record in merge["profiles"]:
        topics = Topic.objects.using(db).filter(tag=record["old"], status__in=Topic.SETTLED)
        record["topics"] = list(topics.values_list("pk", flat=True))
        topics.update(tag=record["new"])
    row = tags.select_for_update().filter(pk=merge["profiles"][0]["key"]).first()
    if row is None or _is_referred_to(row, db):
        return
    parents = [parent._base_manager.using(db).get(pk=row.pk) for parent in row._meta.all_parents]
    try:
        with site_language(), transaction.atomic(using=db):
            stored = serializers.serialize("json", [*reversed(parents), row])
            row.delete(using=db)
    except OperationalError:
        raise
    except Exception:
        logger.exception("The site refused to delete the merged tag %s. It stays turned off.", row)
        return
    merge["deleted"] = stored
    for record in merge["profiles"]:
        TagProfile.objects.using(db).filter(pk=record["old"]).update(key=f"{DELETED_KEY}{record['old']}")


def begin_undo(source: Source, merge: dict[str, Any]) -> None:
    """Bring the old tag back, and take its wording off the new one."""
    profiles, (old_name, _new_name) = TagProfile.objects.using(source.db), merge["names"]
    try:
        _restore_row(source, merge)
    except (DeserializationError, IntegrityError) as error:
        message = _("“%(name)s” can't be restored: another tag has taken its place, or it is gone.")
        raise Refused(message % {"name": old_name}) from error
    for record in merge["profiles"]:
        profiles.filter(pk=record["old"]).update(key=record["key"], mode=record["mode"], merged_into=None)
        Topic.objects.of(source).filter(pk__in=record.get("topics", ())).update(tag=record["old"])
        for profile in profiles.select_for_update().filter(pk=record["new"]):
            added = {"aliases": [old_name], "phrases": []} | record  # for a merge from before there were any
            for name in LISTS:
                kept = _without(getattr(profile, name), added[name])
                setattr(profile, name, list(dict.fromkeys([*record["before"].get(name, ()), *kept])))
            if profile.description == record["description"]:
                profile.description = record["before"]["description"]
            profile.save(using=source.db, update_fields=["description", *LISTS])


def _restore_row(source: Source, merge: dict[str, Any]) -> None:
    db, record = source.db, merge["profiles"][0]
    exists = source.relation.tag_model._base_manager.using(db).filter(pk=record["key"]).exists()
    if exists == ("deleted" in merge) or not TagProfile.objects.using(db).filter(pk=record["old"]).exists():
        raise IntegrityError
    with site_language(), transaction.atomic(using=db):
        for row in serializers.deserialize(
            "json", merge.get("deleted", "[]"), using=db, ignorenonexistent=True
        ):
            row.save(using=db)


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
