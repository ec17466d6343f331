"""Whether this code is answering a web request, where nothing slow may be loaded."""

import threading
from typing import Any

from django.core.signals import request_finished, request_started
from django.dispatch import receiver

# Under ASGI a receiver shares a thread with the request's synchronous code, but not a context.
_state = threading.local()


def in_request() -> bool:
    return getattr(_state, "in_request", False)


@receiver([request_started, request_finished])
def _track(*, signal: Any, **kwargs: Any) -> None:
    _state.in_request = signal is request_started
