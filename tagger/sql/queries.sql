-- Every raw statement of the tagger, by name. `sql.run` fills in each %s with a parameter, and each name in
-- braces with SQL that the tagger itself has built.

-- name: swap_settings
SELECT name, current_setting(name, true), set_config(name, value, true)
FROM unnest(%s::text[], %s::text[]) AS setting (name, value)

-- name: lock_name
SELECT pg_advisory_xact_lock(hashtext(%s))

-- name: unnest_ids
SELECT unnest(%s::bigint[])

-- name: hold_rows
{rows} FOR KEY SHARE {nowait}

-- name: insert_links
INSERT INTO {table} ({columns}) SELECT * FROM unnest({arrays})

-- name: count_request
INSERT INTO tagger_requestcount AS old ("user", minute, count) VALUES (%s, %s, 1)
ON CONFLICT ("user") DO UPDATE
SET count = CASE WHEN old.minute = excluded.minute THEN old.count + 1 ELSE 1 END, minute = excluded.minute
RETURNING count

-- The outbox

-- name: enqueue
INSERT INTO tagger_outboxentry (source, key, background, rescore, edit)
SELECT source, key, %s, %s, %s::jsonb FROM unnest(%s::text[]) source, unnest(%s::text[]) key

-- name: sources_with_work
SELECT name FROM unnest(%s::text[]) AS name
WHERE (SELECT true FROM tagger_outboxentry
    WHERE source = name AND background = %s AND due_at <= statement_timestamp() ORDER BY due_at LIMIT 1)
OR (NOT %s AND EXISTS (SELECT FROM tagger_encodingrequest WHERE source = name AND vectors IS NULL))

-- name: complete
WITH done AS (DELETE FROM tagger_outboxentry WHERE id = ANY(%s::bigint[])
    RETURNING background, extract(epoch FROM clock_timestamp() - created_at)::float8 AS seconds)
INSERT INTO tagger_latencybucket AS old (source, bucket, count, seconds)
SELECT %s, width_bucket(seconds, %s::float8[]), count(*), sum(seconds) FROM done WHERE NOT background
GROUP BY 2 ORDER BY 2
ON CONFLICT (source, bucket) DO UPDATE SET count = old.count + excluded.count, seconds = old.seconds + excluded.seconds

-- The ledger

-- name: hash_rows
(SELECT sum(hash_record_extended(t, 0)) FROM ({rows}) t)

-- name: select
SELECT {columns}

-- name: row_version
hashtidextended({table}.ctid, {table}.xmin::text::bigint)

-- name: tables_with_row_versions
SELECT name FROM unnest(%s::text[]) AS name JOIN pg_class ON pg_class.oid = to_regclass(name)
WHERE relkind IN ('r', 'p') AND has_table_privilege(pg_class.oid, 'SELECT')

-- name: add_missing_records
INSERT INTO tagger_questionrecord (source, key, archived)
SELECT %s, pk::text, %s FROM ({questions}) AS question (pk)
WHERE NOT EXISTS (SELECT FROM tagger_questionrecord WHERE source = %s AND key = pk::text)
ORDER BY pk ON CONFLICT DO NOTHING

-- name: add_records
INSERT INTO tagger_questionrecord (source, key) SELECT %s, unnest(%s::text[]) ON CONFLICT DO NOTHING

-- name: read_records
SELECT key, {columns} FROM tagger_questionrecord WHERE source = %s AND key = ANY(%s::text[]) {lock}

-- name: update_records
UPDATE tagger_questionrecord AS old SET {updates} FROM unnest({arrays}) AS new ({columns})
WHERE old.id = new.id AND old.id = ANY(%s::bigint[])

-- name: note_digests
WITH unread AS (
    SELECT id, new.digest FROM tagger_questionrecord AS old
    JOIN unnest(%s::text[], %s::bigint[]) AS new (key, digest) USING (key)
    WHERE source = %s AND old.digest IS NULL FOR UPDATE OF old SKIP LOCKED)
UPDATE tagger_questionrecord SET digest = unread.digest FROM unread WHERE tagger_questionrecord.id = unread.id

-- name: read_assignments
SELECT question_id, tag_id, {columns} FROM tagger_assignment WHERE question_id = ANY(%s::bigint[])

-- name: write_assignments
INSERT INTO tagger_assignment (source, question_id, tag_id, {columns}) SELECT %s, * FROM unnest({arrays})
ON CONFLICT (question_id, tag_id) DO UPDATE SET {updates}

-- name: delete_assignments
DELETE FROM tagger_assignment
WHERE question_id = ANY(%s::bigint[]) AND (question_id, tag_id) IN (SELECT * FROM unnest({arrays}))

-- Runs. Their questions are listed inside the database, so a run's scope and total never shift.

-- name: add_batches
WITH added AS (INSERT INTO tagger_runbatch (run_id, source, keys, size, pairs, reverts)
    SELECT %s, * FROM ({batches}) AS batch RETURNING size)
SELECT coalesce(sum(size), 0) FROM added

-- name: batches_of_questions
SELECT %s, jsonb_agg(key ORDER BY place), count(*), NULL::jsonb, NULL::bigint FROM (
    SELECT pk::text AS key, row_number() OVER (ORDER BY pk) - 1 AS place,
        least(%s, greatest(%s, count(*) OVER () / %s)) AS size
    FROM ({questions}) AS question (pk)) AS listed
GROUP BY place / size ORDER BY place / size

-- name: batches_of_assignments
SELECT '', jsonb_agg(key), count(*), jsonb_object_agg(key, tags), NULL::bigint FROM (
    SELECT key, jsonb_agg(tag) AS tags, (row_number() OVER (ORDER BY key) - 1) / %s AS batch
    FROM ({assignments}) AS assignment (key, tag) GROUP BY key) AS listed
GROUP BY batch ORDER BY batch

-- name: batches_repeated
SELECT source, keys, size, pairs, reverts FROM tagger_runbatch WHERE run_id = %s ORDER BY id

-- name: batches_reverted
SELECT source, changed, jsonb_array_length(changed), NULL::jsonb, id FROM tagger_runbatch,
    LATERAL (SELECT jsonb_agg(key) AS changed FROM jsonb_object_keys(changes) AS key) AS listed
WHERE run_id = %s AND changed IS NOT NULL ORDER BY id

-- name: hold_running_run
SELECT 1 FROM tagger_run WHERE id = %s AND status = 'running' FOR SHARE

-- Vectors. halfvec_send gives the binary form, which is ten times as fast as the ORM's text.

-- name: write_question_vectors
INSERT INTO tagger_questionvector (encoder_id, digest, vector, terms, readable, sentences)
SELECT %s, * FROM unnest(%s::bigint[], %s::halfvec[], %s::bytea[], %s::bool[], %s::bytea[]) ON CONFLICT DO NOTHING

-- name: write_tag_vectors
INSERT INTO tagger_tagvector (encoder_id, digest, vector)
SELECT %s, * FROM unnest(%s::bigint[], %s::halfvec[]) ON CONFLICT DO NOTHING

-- name: hidden_vector_schema
SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector' AND to_regtype('vector') IS NULL

-- name: set_statement_timeout
SELECT current_setting('statement_timeout'), set_config('statement_timeout', %s, false)

-- name: read_question_vectors
SELECT digest, halfvec_send(vector), terms, readable, sentences FROM tagger_questionvector
WHERE encoder_id = %s AND digest = ANY(%s::bigint[])

-- name: read_tag_vectors
SELECT digest, halfvec_send(vector) FROM tagger_tagvector WHERE encoder_id = %s AND digest = ANY(%s::bigint[])

-- name: nearest
SELECT key, halfvec_send(vector) FROM (
    SELECT key, vector FROM (
        SELECT digest, vector FROM tagger_questionvector v WHERE encoder_id = {encoder:d} {by_index}) AS v
    JOIN ({among}) AS record (key, digest) USING (digest)
    ORDER BY vector <#> %s::halfvec LIMIT %s) AS nearest

-- name: nearest_by_index
AND EXISTS (SELECT FROM ({among}) AS record (key, digest) WHERE record.digest = v.digest)
ORDER BY ({bits}) <~> (SELECT ({bits}) FROM (SELECT %s::halfvec AS vector) AS target) LIMIT {count:d}

-- name: index_expression
SELECT pg_get_expr(indexprs, indrelid) FROM pg_index WHERE indexrelid = to_regclass(%s) AND indisvalid

-- name: list_indexes
SELECT relname, indisvalid FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
WHERE indrelid = 'tagger_questionvector'::regclass AND starts_with(relname, %s)

-- name: index_being_built
SELECT 1 FROM pg_stat_progress_create_index
WHERE datname = current_database() AND relid = 'tagger_questionvector'::regclass

-- name: mean_vector
SELECT avg(part)::text, max(vector_dims(part)) FROM (
    SELECT subvector(vector, 1, %s) AS part FROM tagger_questionvector
    WHERE encoder_id = %s ORDER BY digest LIMIT %s) AS sample

-- name: create_index
CREATE INDEX {concurrently} IF NOT EXISTS {index} ON tagger_questionvector USING hnsw (
    (binary_quantize(subvector(vector, 1, {bits:d}) - '{mean}'::halfvec)::bit({bits:d})) bit_hamming_ops
) WHERE encoder_id = {encoder:d}

-- name: drop_index
DROP INDEX {concurrently} IF EXISTS {index}

-- Topics

-- name: add_topic_members
INSERT INTO tagger_topicmember (topic_id, question_id, closeness, asked)
SELECT %s, * FROM unnest(%s::bigint[], %s::float8[], %s::date[])
