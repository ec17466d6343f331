"""Repair what 0.1.0 stored under rules that have changed."""

from typing import Any

from django.conf import settings
from django.db import migrations

STATEMENTS: Any = [
    # A form's decision is a moderator's if that person has also reviewed.
    """UPDATE tagger_decision SET by_moderator = false WHERE via = 'form' AND decided_by NOT IN (
        SELECT DISTINCT decided_by FROM tagger_decision WHERE via <> 'form' AND decided_by <> '')""",
    """UPDATE tagger_decision SET run_id = made.run_id FROM (
        SELECT run_id, id::bigint FROM (
            SELECT b.run_id, jsonb_array_elements_text(c.value) AS id
            FROM tagger_runbatch b JOIN tagger_run r ON r.id = b.run_id AND r.kind IN ('accept', 'reject'),
                jsonb_each(b.changes) AS c) AS ids) AS made
    WHERE tagger_decision.id = made.id""",
    # A link that came back after a rejection was stored as accepted by nobody.
    """UPDATE tagger_assignment a SET state = 'conflict', decided_by = d.decided_by, decided_at = d.decided_at
    FROM (SELECT DISTINCT ON (item_id, tag_id) * FROM tagger_decision WHERE undone_at IS NULL
        ORDER BY item_id, tag_id, id DESC) AS d
    WHERE (a.item_id, a.tag_id) = (d.item_id, d.tag_id)
        AND a.state = 'accepted' AND a.decided_by = '' AND d.state = 'rejected'""",
    """UPDATE tagger_assignment a SET by_moderator = coalesce((
        SELECT by_moderator FROM tagger_decision d
        WHERE (d.item_id, d.tag_id) = (a.item_id, a.tag_id) AND undone_at IS NULL
        ORDER BY id DESC LIMIT 1), true)
    WHERE state IN ('rejected', 'conflict')""",
    """UPDATE tagger_decision SET previous = previous || '{"by_moderator": true}'
    WHERE previous_state = 'rejected'""",
    # A live version that is older than another which went live was a person's choice.
    """UPDATE tagger_modelversion v SET pinned = true WHERE live AND EXISTS (
        SELECT FROM tagger_modelversion WHERE source = v.source AND id > v.id AND went_live)""",
]

# An author's first tags counted against every other tag, even those that the tagger went on to apply. Which
# of those it has withdrawn since is unknown, so such a set now speaks only for its own tags. The model is
# then fitted again, and a run that can be undone retags these questions.
# An author's tags have a name, or were noted with few other questions. An import's or the archive's were not.
AUTHORS_SETS = """
WITH given AS (
    SELECT item_id, source, decided_by, decided_at FROM tagger_assignment WHERE state = 'given'
), bulk AS (
    SELECT decided_at FROM given GROUP BY decided_at HAVING count(DISTINCT item_id) > 5
), applying AS (
    SELECT DISTINCT source FROM tagger_assignment WHERE %s OR state = 'applied'
), repaired AS (
    UPDATE tagger_item SET complete_through = NULL
    WHERE complete_through IS NOT NULL AND NOT archived AND source IN (SELECT source FROM applying)
        AND id IN (SELECT item_id FROM given
            WHERE decided_by <> '' OR decided_at NOT IN (SELECT decided_at FROM bulk))
    RETURNING source, key
), jobs AS (
    INSERT INTO tagger_job (source, kind, options, requested_at, error)
    SELECT DISTINCT source, 'train', '{"force": true}'::jsonb, now(), '' FROM repaired
    ON CONFLICT (source, kind) DO UPDATE SET options = excluded.options, requested_at = now()
), runs AS (
    INSERT INTO tagger_run (source, kind, status, scope, total, started_by, created_at)
    SELECT source, 'retag', 'preparing', 'questions that their authors tagged', count(*), '', now()
    FROM repaired GROUP BY source RETURNING id, source
)
INSERT INTO tagger_runbatch (run_id, keys, size)
SELECT id, jsonb_agg(key), count(*) FROM (
    SELECT runs.id, key, row_number() OVER (PARTITION BY runs.id ORDER BY key) / 1000 AS batch
    FROM repaired JOIN runs USING (source)) AS listed
GROUP BY id, batch"""


def repair_authors_sets(apps: Any, schema_editor: Any) -> None:
    is_automatic = getattr(settings, "TAGGER", {}).get("MODE", "automatic") == "automatic"
    schema_editor.execute(AUTHORS_SETS, [is_automatic])


class Migration(migrations.Migration):
    dependencies = [("tagger", "0005_ownership")]

    operations = [
        migrations.RunSQL(STATEMENTS, migrations.RunSQL.noop),
        migrations.RunPython(repair_authors_sets, migrations.RunPython.noop),
        # 0.1.0's columns can't hold these, and removing the app passes through its schema.
        migrations.RunSQL(
            migrations.RunSQL.noop,
            [
                "DELETE FROM tagger_decision WHERE tag_id IS NULL",
                "UPDATE tagger_run r SET undoes_id = NULL"
                " WHERE EXISTS (SELECT FROM tagger_run WHERE undoes_id = r.undoes_id AND id > r.id)",
            ],
        ),
    ]
