"""The queue of questions to look at."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import Model, QuerySet
from django.db.models.functions import Now

from tagger.models import OutboxEntry
from tagger.models.sql import array, describe, execute
from tagger.pipeline.queue.nudge import DRAIN, nudge
from tagger.sources import Source, sources_of

LEASE_SECONDS = 15
LONGEST_WAIT_SECONDS = 900


class Claim(NamedTuple):
    id: int
    key: str
    rescore: bool
    attempts: int
    edit: str | None


def enqueue(
    sources: Sequence[Source],
    keys: Iterable[Any],
    *,
    background: bool = False,
    rescore: bool = False,
    edit: dict[str, Any] | None = None,
) -> None:
    """One INSERT, in the caller's transaction. The sources share a model."""
    if keys := [sources[0].key(key) for key in keys]:
        db = sources[0].db
        execute(
            db,
            "INSERT INTO tagger_outboxentry (source, key, background, rescore, edit)"
            " SELECT source, key, %s, %s, %s::jsonb FROM unnest(%s::text[]) source, unnest(%s::text[]) key",
            [background, rescore, edit and json.dumps(edit), [source.name for source in sources], keys],
        )
        nudge(DRAIN, db)


def entries_of(source: Source) -> QuerySet[OutboxEntry]:
    return OutboxEntry.objects.using(source.db).filter(source=source.name)


def is_pending(question: Model) -> bool:
    """Whether a worker has yet to look at the question's last save."""
    return any(
        entries_of(source).filter(key=source.key(question.pk), error="").exists()
        for source in sources_of(question)
    )


def has_due(source: Source, *, background: bool) -> bool:
    return entries_of(source).filter(background=background, due_at__lte=Now()).exists()


def claim(source: Source, limit: int, *, background: bool) -> list[Claim]:
    rows = execute(
        source.db,
        """WITH due AS MATERIALIZED (
            SELECT id FROM tagger_outboxentry
            WHERE source = %s AND background = %s AND due_at <= clock_timestamp()
            ORDER BY due_at LIMIT %s FOR UPDATE SKIP LOCKED)
        UPDATE tagger_outboxentry
        SET attempts = attempts + 1,
            due_at = clock_timestamp() + %s * least(attempts + 1, 60) * interval '1 s'
        WHERE id = ANY(ARRAY(SELECT id FROM due)) RETURNING id, key, rescore, attempts, edit::text""",
        [source.name, background, limit, LEASE_SECONDS],
    )
    return [Claim(*row) for row in rows]


def complete(source: Source, claims: Sequence[Claim]) -> None:
    """Delete exactly the claimed rows, since a row with a lower id may have committed late."""
    ids = array(claim.id for claim in claims)
    execute(source.db, "DELETE FROM tagger_outboxentry WHERE id = ANY(%s::bigint[])", [ids])
    # Their earlier failures are probably cured too.
    retry(source, [claim.key for claim in claims])


def postpone(source: Source, claims: Sequence[Claim], error: BaseException) -> None:
    """Keep one row for a question that failed, and try it again ever more rarely."""
    newest = max(claims)
    execute(
        source.db,
        """WITH dropped AS (
            DELETE FROM tagger_outboxentry
            WHERE source = %s AND key = %s AND id <> %s AND (error <> '' OR id = ANY(%s::bigint[]))
                AND edit IS NULL
            RETURNING rescore)
        UPDATE tagger_outboxentry
        SET error = %s, rescore = rescore OR EXISTS (SELECT FROM dropped WHERE rescore),
            due_at = clock_timestamp() + least(2 ^ least(attempts, 20), %s) * interval '1 s'
        WHERE id = %s""",
        [
            *(source.name, newest.key, newest.id, array(claim.id for claim in claims)),
            *(describe(error), LONGEST_WAIT_SECONDS, newest.id),
        ],
    )


def retry(source: Source, keys: Sequence[str] | None = None) -> int:
    """Try failed questions again now."""
    failed = entries_of(source).exclude(error="")
    count = (failed if keys is None else failed.filter(key__in=keys)).update(due_at=Now())
    if count:
        nudge(DRAIN, source.db)
    return count
