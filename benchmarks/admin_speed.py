"""Times the admin's pages, a decision and draft suggestions on a large synthetic site.

    python -m benchmarks.admin_speed [--questions 100000]

The site is the demo, grown by SQL: five suggestions a question over 200 tags of skewed frequency, and on
every second question an applied tag or a person's. Vectors are blends of the demo's real ones. Drafts go
through the real encoder. Requests are timed through Django's whole stack, without a network.
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.speed.scratch import manage, scratch_site, seconds_of

TAGS, SUGGESTIONS_EACH = 200, 5
PAGE_REPEATS, ACTION_REPEATS = 7, 200


def build(total: int) -> None:
    from django.db import connection

    import tagger
    from questions.models import Question, Tag
    from tagger.embeddings import store
    from tagger.embeddings.index import update_indexes
    from tagger.ml.encoders import unit
    from tagger.sources import Text, get_source
    from tagger.tagging.predictor import get_predictor

    manage("demo", "--load-only")
    source, chance = get_source(), np.random.default_rng(0)
    demo = list(Question.objects.order_by("pk").values_list("title", "body"))
    words = sorted(
        {word for title, _ in demo for word in title.lower().split() if len(word) > 6 and word.isalpha()}
    )
    names = [f"{word} news" for word in words[: TAGS - Tag.objects.count()]]
    Tag.objects.bulk_create([Tag(name=name) for name in names])
    tagger.train()
    embedder = get_predictor(source).embedder
    embeddings = embedder.embed([Text.of(*row) for row in demo])
    vectors = store.unpack([embedding.vector for embedding in embeddings])
    first, second = chance.integers(len(demo), size=(2, total - len(demo)))
    texts = [
        Text.of(demo[a][0], f"{demo[a][1]} {demo[b][0]} {n}")
        for n, (a, b) in enumerate(zip(first, second, strict=True))
    ]
    blends = unit(
        vectors[first] + 0.6 * vectors[second] + chance.normal(0, 0.01, (len(texts), vectors.shape[1]))
    )
    stored = zip(texts, first, store.pack(blends), strict=True)
    store.write_questions(
        source.db, embedder.record_id or 0, {t.digest: embeddings[a]._replace(vector=v) for t, a, v in stored}
    )
    with connection.cursor() as cursor:
        cursor.execute("DROP INDEX question_search")  # the demo's text search would take most of the set-up
        cursor.execute(
            _QUESTIONS,
            [*(list(part) for part in zip(*(text[:3] for text in texts), strict=True)), source.name],
        )
        cursor.execute(_LEDGER, {"newest": len(demo), "tags": Tag.objects.count(), "each": SUGGESTIONS_EACH})
        cursor.execute("VACUUM ANALYZE")
    started = time.perf_counter()
    update_indexes(source)
    print(f"Built the index of similar questions in {time.perf_counter() - started:.0f} s.")


_QUESTIONS = """
    WITH given AS (SELECT * FROM unnest(%s::text[], %s::text[], %s::bigint[]) AS t (title, body, digest)),
    added AS (
        INSERT INTO questions_question (public_id, title, body, created, modified)
        SELECT digest, title, body, now() - random() * interval '1000 days', now() FROM given
        RETURNING id, public_id)
    INSERT INTO tagger_questionrecord (source, key, digest, scored_digest, seen, priority)
    SELECT %s, id, public_id::bigint, public_id::bigint, true, random() FROM added"""

_LEDGER = """
    SELECT setseed(0);
    INSERT INTO tagger_assignment (source, question_id, tag_id, state, state_before_unlink, confidence,
        similarity_confidence,
                                   spot_check, decided_by, decided_at)
    SELECT source, id, 1 + (start + 7 * n) %% %(tags)s, state, '', confidence, confidence,
           n = %(each)s AND random() < 0.1, '',
           CASE WHEN state = 'accepted' THEN now() - random() * interval '90 days' END
    FROM (SELECT *, floor(%(tags)s * random() ^ 3)::int AS start
          FROM tagger_questionrecord WHERE key::int > %(newest)s) AS item,
         LATERAL generate_series(0, %(each)s - id %% 2) AS n,
         LATERAL (SELECT CASE WHEN n < %(each)s THEN 'suggested'
                              WHEN id %% 4 = 0 THEN 'applied' ELSE 'accepted' END,
                         0.3 + 0.4 * random() + 0.3 * (n = %(each)s)::int) AS entry (state, confidence);
    INSERT INTO questions_question_tags (question_id, tag_id)
    SELECT item.key::int, tag.key::int FROM tagger_assignment
    JOIN tagger_questionrecord item ON item.id = question_id JOIN tagger_tagprofile tag ON tag.id = tag_id
    WHERE state IN ('applied', 'accepted') ON CONFLICT DO NOTHING;
    INSERT INTO tagger_decision (question_id, tag_id, state, via, previous_state, confidence, previous,
                                 decided_by, decided_at, undone_by)
    SELECT question_id, tag_id, state, 'review', 'suggested', confidence, '{}', 'admin', decided_at, ''
    FROM tagger_assignment WHERE state = 'accepted' ORDER BY decided_at"""


def measure(label: str, requests: Iterable[Callable[[], Any]]) -> None:
    """The first request warms the caches and the second counts queries. The rest are timed."""
    from django.db import connection

    queries: list[str] = []
    milliseconds = []

    def count(execute: Any, sql: str, *rest: Any) -> Any:
        queries.append(sql)
        return execute(sql, *rest)

    warm, counted, *timed = requests
    warm()
    with connection.execute_wrapper(count):
        counted()
    for request in timed:
        started = time.perf_counter()
        response = request()
        milliseconds.append(1000 * (time.perf_counter() - started))
        if getattr(response, "status_code", 200) != 200:
            raise SystemExit(f"{label} answered {response.status_code}.")
    median, p95 = statistics.median(milliseconds), np.percentile(milliseconds, 95)
    print(f"{label:<44}{median:>10.0f}{p95:>10.0f}{len(queries):>10}", flush=True)


def measure_all(run_id: int) -> None:
    from django.contrib.auth.models import User
    from django.db.models import Count
    from django.test import Client
    from django.urls import reverse

    from questions.models import Question
    from tagger.ledger.visibility import Viewer
    from tagger.models import TagProfile, Topic
    from tagger.sources import get_source

    client = Client(headers={"host": "localhost"})
    client.force_login(user := User.objects.get(username="admin"))
    viewer = Viewer(get_source(), user)
    waiting = viewer.assignments().filter(state="suggested")
    tag = TagProfile.objects.get(pk=waiting.values("tag").annotate(n=Count("*")).order_by("-n")[0]["tag"])
    pairs = list(waiting.order_by("?").values_list("question__key", "tag")[: 2 * ACTION_REPEATS])
    key = pairs[0][0]

    def url(name: str, *args: Any) -> str:
        return reverse(f"admin:tagger_{name}", args=[get_source().name, *args])

    def get(name: str, *args: Any, **query: Any) -> Callable[[], Any]:
        return partial(client.get, url(name, *args), query)

    def post(address: str, **data: Any) -> Callable[[], Any]:
        return partial(client.post, address, data, content_type="application/json")

    edit = {"keywords": "ceasefire, treaty", "mode": "automatic"}
    pages: dict[str, Callable[[], Any]] = {
        "Overview": get("overview"),
        "Review": get("review"),
        "  its next 20 questions": post(url("cards")),
        "  the same, for the commonest tag": post(f"{url('cards')}?tag={tag.name}"),
        "  the same, when nothing matches": post(f"{url('cards')}?least=99"),
        "  the same, spot checks": post(f"{url('cards')}?state=spot_check"),
        "By tag: all tags": get("review_by_tag"),
        "By tag: the commonest": get("review_by_tag", tag=tag.name),
        "By tag: a late page": get("review_by_tag", tag=tag.name, below=0.31, after=0),
        "One question": get("question", key=key),
        "The host's question page": partial(
            client.get, reverse("admin:questions_question_change", args=[key])
        ),
        "History": get("history"),
        "Tags": get("tags"),
        "The commonest tag": get("tag", tag.pk),
        "  the preview of an edit": partial(client.post, url("tag_preview", tag.pk), edit),
        "Bulk runs": get("runs"),
        "The report of a run over everything": get("run", run_id),
        "Model versions": get("versions"),
        "Topics": get("topics"),
        "  the first of them": get("topic", Topic.objects.earliest("pk").pk),
        "The map's points": get("topic_map_points"),
        "Audit": get("audit"),
    }
    print(f"\nA moderator who sees {viewer.questions().count():,} questions, {waiting.count():,} suggestions")
    print(f"{'':<44}{'median ms':>10}{'p95 ms':>10}{'queries':>10}")
    for label, request in pages.items():
        measure(label, [request] * (PAGE_REPEATS + 2))
    measure("A tag's reasons", [get("why", key=key, tag=tag) for key, tag in pairs[:ACTION_REPEATS]])
    measure(
        "A decision",
        [
            post(url("decide"), key=key, tag=tag, seen="suggested", state=["accepted", "rejected"][turn % 2])
            for turn, (key, tag) in enumerate(pairs[ACTION_REPEATS:])
        ],
    )
    drafts = Question.objects.order_by("pk").values_list("title", "body")[:ACTION_REPEATS]
    measure(
        "A draft's tags and similar questions",
        [post(reverse("tagger:suggest"), title=f"Draft: {title}", body=body) for title, body in drafts],
    )


def measure_recall() -> None:
    """How many of the five nearest questions the index finds. A slice of items is searched exactly."""
    from tagger.embeddings import store
    from tagger.embeddings.search import nearest, serving_encoder_id
    from tagger.models import QuestionRecord
    from tagger.sources import get_source

    source, records = get_source(), QuestionRecord.objects.all()
    encoder_id = serving_encoder_id(source) or 0
    digests = [question.digest or 0 for question in records.order_by("digest")[:40]]
    found = 0
    for digest, embedding in store.read_questions(source.db, encoder_id, digests).items():
        others, (vector,) = records.exclude(digest=digest), store.unpack([embedding.vector])
        found += len(
            {*nearest(others, encoder_id, vector, 5)} & {*nearest(others[: 10**9], encoder_id, vector, 5)}
        )
    print(f"The index finds {found / len(digests) / 5:.0%} of the five nearest questions.")


def measure_both() -> None:
    """As a moderator who sees everything, and as one from whom the host's hook hides a tenth."""
    from django.utils import timezone

    import tagger
    from tagger.sources import get_source

    source, oldest = get_source(), timezone.now() - timedelta(days=900)
    for command in ("tagger_topics", "tagger_map", "tagger_audit"):
        manage(command)
    run = tagger.retag(dry_run=True, inline=True, user="admin")
    measure_all(run.pk)
    with patch.object(source, "visible_to", lambda user: source.questions().filter(created__gt=oldest)):
        measure_all(run.pk)


def first_guess(cases: list[Any]) -> list[dict[str, float]]:
    """An advisor that takes no time, which leaves the tagger's own share."""
    return [dict.fromkeys(list(case.guesses)[:1], 0.9) for case in cases]


def measure_with_advisor() -> None:
    from django.contrib.auth.models import User
    from django.test import Client, override_settings
    from django.urls import reverse

    import tagger
    from questions.models import Question
    from tagger.advisor import saves, teaching
    from tagger.sources import get_source

    source, client = get_source(), Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(username="admin"))
    questions = list(Question.objects.order_by("-pk").prefetch_related("tags")[:100])
    tags = list(source.tags()[:2])

    def save_and_ask(title: str) -> None:
        Question.objects.create(title=title)
        tagger.drain()
        saves.answer_saves(source)
        tagger.drain()

    print()
    with override_settings(TAGGER={"ADVISOR": "python:benchmarks.admin_speed.first_guess"}):
        tagger.train()
        seconds = seconds_of(lambda: teaching.ask_to_learn(source, 200))
        print(f"Choosing 200 questions and storing their answers took {seconds:.1f} s.")
        print(f"Training with them took {seconds_of(tagger.train):.1f} s.")
        for ask in (0, 500):
            seconds = seconds_of(partial(tagger.retag, dry_run=True, inline=True, ask=ask))
            print(f"A dry run that would ask about {ask} took {seconds:.1f} s.")
        tagger.sweep()
        tagger.drain()
        measure(
            "A save, its answer and its retag", [partial(save_and_ask, f"{q.title}?") for q in questions[:30]]
        )
        measure("set_tags", [partial(tagger.set_tags, q, tags, shown=q.tags.all()) for q in questions[:50]])
        measure("copy_tags", [partial(tagger.copy_tags, questions[0], q) for q in questions[50:]])
        measure("tags/", [partial(client.get, reverse("tagger:tags"), {"question": q.pk}) for q in questions])
        pages = {f"{name}/": reverse(f"tagger:{name}") for name in ("health", "status", "metrics")}
        for label, url in (
            pages | {"Overview": reverse("admin:tagger_overview", args=[source.name])}
        ).items():
            tagger.sweep()
            measure(label, [partial(client.get, url)] * (PAGE_REPEATS + 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--questions", type=int, default=100_000)
    total = parser.parse_args().questions
    with scratch_site():
        build(total)
        measure_recall()
        measure_both()
        measure_with_advisor()


if __name__ == "__main__":
    main()
