"""Encode on a worker, for a web request, which must not wait for a model to be downloaded or compiled."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from django.core.signals import request_finished, request_started
from django.db import connections, transaction
from django.dispatch import receiver

from tagger.ml.encoders import Encoded, Encoder, EncoderError
from tagger.ml.encoders.base import Vectors
from tagger.models import EncodingRequest
from tagger.queue.wake import SAVES, wake_worker
from tagger.sources import Source

# Under ASGI a receiver shares a thread with the request's synchronous code, but not a context.
_state = threading.local()


def in_request() -> bool:
    return getattr(_state, "in_request", False)


@receiver([request_started, request_finished])
def _track(*, signal: Any, **kwargs: Any) -> None:
    _state.in_request = signal is request_started


TIMEOUT_SECONDS = 3
POLL_SECONDS = 0.01


class RemoteEncoder(Encoder):
    def __init__(self, source: Source) -> None:
        self.identity = "remote"
        self._source = source

    def encode_questions(self, texts: Sequence[str]) -> Encoded:
        return self._ask(texts, as_tags=False)

    def encode_tags(self, texts: Sequence[str]) -> Vectors:
        return self._ask(texts, as_tags=True).vectors

    def _ask(self, texts: Sequence[str], *, as_tags: bool) -> Encoded:
        # Another thread has another connection, whose row the worker sees even in an atomic request.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(self._exchange, texts, as_tags).result()

    def _exchange(self, texts: Sequence[str], as_tags: bool) -> Encoded:
        db = self._source.db
        requests = EncodingRequest.objects.using(db)
        request = requests.create(source=self._source.name, texts=list(texts), as_tags=as_tags)
        try:
            wake_worker(SAVES, db)
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
                for answer in requests.filter(pk=request.pk, vectors__isnull=False).defer("texts"):
                    vectors = np.frombuffer(answer.vectors or b"", np.float32).reshape(len(texts), -1)
                    return Encoded(vectors, np.array(answer.readable, dtype=bool))
            raise EncoderError(f"No worker answered within {TIMEOUT_SECONDS} seconds.")
        finally:
            request.delete(using=db)
            connections[db].close()


def has_requests(source: Source) -> bool:
    return EncodingRequest.objects.using(source.db).filter(source=source.name, vectors=None).exists()


def answer_requests(source: Source, encoder: Encoder) -> None:
    waiting = EncodingRequest.objects.using(source.db).filter(source=source.name, vectors=None)
    with transaction.atomic(using=source.db):
        for request in waiting.select_for_update(skip_locked=True):
            if request.as_tags:
                vectors, readable = encoder.encode_tags(request.texts), np.array([])
            else:
                vectors, readable = encoder.encode_questions(request.texts)
            waiting.filter(pk=request.pk).update(vectors=vectors.tobytes(), readable=readable.tolist())
