"""Whether this code is answering a web request, where nothing slow may be loaded."""

from typing import Any

from asgiref.local import Local
from django.core.signals import request_finished, request_started
from django.dispatch import receiver

_state = Local()


def in_request() -> bool:
    return getattr(_state, "in_request", False)


@receiver([request_started, request_finished])
def _track(*, signal: Any, **kwargs: Any) -> None:
    _state.in_request = signal is request_started
