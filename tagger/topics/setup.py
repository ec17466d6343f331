"""Propose parents and aliases for the whole vocabulary, and with an advisor descriptions and keywords."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from django.db import transaction

from tagger.advisor import structuring
from tagger.conf import get_settings
from tagger.embeddings.loading import configured_encoder
from tagger.files.cells import name_key
from tagger.ledger.tag_options import Change
from tagger.ledger.vocabulary import Vocabulary, VocabularyTag, get_vocabulary
from tagger.ml.discovery import new_names, parents
from tagger.ml.structure import MAX_ANCESTORS, Ancestors
from tagger.models import TagProposal
from tagger.queue import jobs
from tagger.sources import Source
from tagger.topics import corpus, results
from tagger.training import dataset

Origin = TagProposal.Origin
_ABBREVIATED = re.compile(r"(.+?) \(([A-Z][A-Z&.]{1,6}s?)\)")


def propose(source: Source, ask: bool = False) -> None:
    """Replaces the earlier proposals. Those of the advisor stay unless it is asked again."""
    dataset.catch_up(source)
    vocabulary, language = get_vocabulary(source), configured_encoder(source).language
    tags, texts = vocabulary.tags, list(corpus.recent_texts(source).values())
    given = corpus.given_tags(source, vocabulary, dataset.labelled_keys(source)).tocsc()
    common = parents.common_stems((text for pair in texts for text in pair), language)

    def as_changes(pairs: dict[int, int]) -> list[Change]:
        return [Change(tags[child].id, "parent", tags[parent].id) for child, parent in pairs.items()]

    earlier = TagProposal.objects.of(source)
    advised, error = (
        [Change(*row) for row in earlier.filter(origin=Origin.ADVISOR).values_list("tag", "option", "value")],
        "",
    )
    if ask and get_settings().has_advisor_server:
        most_used = [tags[column] for column in (-given.getnnz(axis=0)).argsort(kind="stable")]
        answers, error = structuring.propose(vocabulary, [tag for tag in most_used if not tag.is_merged])
        answered = {change.tag for change in answers}
        advised = answers + [change for change in advised if change.tag not in answered]
    # Where two origins disagree, the earlier one stands.
    by_origin = {
        Origin.NAME: [
            *as_changes(parents.from_names([t.name for t in tags], language, common)),
            *_abbreviations(tags),
        ],
        Origin.ADVISOR: advised,
        Origin.LABELS: as_changes(parents.from_labels(given.tocsr())),
        Origin.TITLES: list(_spellings(vocabulary, new_names.find(texts, language))),
    }
    columns, rows = {tag.id: column for column, tag in enumerate(tags)}, []
    for origin, (tag, option, value, _) in _consistent(vocabulary, by_origin):
        rows.append(
            row := TagProposal(source=source.name, tag_id=tag, option=option, value=value, origin=origin)
        )
        if option == "parent":
            ours, theirs = (given.indices[slice(*given.indptr[columns[each] :][:2])] for each in (tag, value))
            row.uses, row.together = len(ours), len(set(ours).intersection(theirs))
    with transaction.atomic(using=source.db):
        results.replacing(source, jobs.SETUP)
        unticked = set(earlier.filter(is_ticked=False).values_list("tag", "option", "value"))
        for row in rows:
            row.is_ticked = (row.tag_id, row.option, row.value) not in unticked
        earlier.delete()
        earlier.bulk_create(rows, 2_000)
        results.note_setup(source, error)


def _abbreviations(tags: Iterable[VocabularyTag]) -> Iterator[Change]:
    """Both parts of "Artificial intelligence (AI)", where the second is the first's initials."""
    for tag in tags:
        if (match := _ABBREVIATED.fullmatch(tag.name)) and match[1][0].upper() == match[2][0]:
            yield from (Change(tag.id, "aliases", part) for part in match.groups())


def _spellings(vocabulary: Vocabulary, names: Iterable[new_names.Name]) -> Iterator[Change]:
    for name in names:
        for tag in list(filter(None, map(vocabulary.named, name.spellings)))[:1]:
            yield from (Change(tag.id, "aliases", spelling) for spelling in name.spellings)


def _consistent(
    vocabulary: Vocabulary, by_origin: dict[Origin, list[Change]]
) -> Iterator[tuple[str, Change]]:
    """Those that fill a gap and can all be approved: with no cycle, and no alias for two tags."""
    parent_of, seen = dict(vocabulary.ancestors.parents), set[object]()
    for origin, change in ((origin, change) for origin, own in by_origin.items() for change in own):
        tag, option, value = vocabulary.by_id.get(change.tag), change.option, change.value
        if tag is None or tag.is_merged or not value:
            continue
        if option == "parent":
            above = (value, *Ancestors(parent_of)[value])
            if (
                tag.id in parent_of
                or tag.id in above
                or value not in vocabulary.by_id
                or len(above) > MAX_ANCESTORS // 2
            ):
                continue
            parent_of[tag.id] = value
        else:
            key = name_key(value) if option == "aliases" else (tag.id, option, name_key(value))
            is_taken = tag.description if option == "description" else vocabulary.named(value)
            if is_taken or key in seen:
                continue
            seen.add(key)
        yield origin, change
