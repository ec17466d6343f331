"""The `TAGGER` setting, typed."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.utils import timezone

SHADOW, SUGGEST, AUTOMATIC = MODES = ("shadow", "suggest", "automatic")
#: Begins the name of an encoder or an advisor that is the host's own code.
PYTHON = "python:"
# A model's name may hold an "@". An address with a password, or any query but Azure's, could hold a key.
_ADVISOR = re.compile(
    r"python:\w+(?:\.\w+)+|(?P<model>\S+?)@https?://[^\s@?#/]+(?:/[^\s?#]*)?(?:\?api-version=[\w.-]+)?"
)


def _option(default: Any, expected: str, accepts: Callable[[Any], bool]) -> Any:
    return field(default=default, metadata={"expected": expected, "accepts": accepts})


def _text(default: str | None, expected: str) -> Any:
    return _option(default, expected, lambda value: isinstance(value, str | Path) and value != "")


def _whole(default: int | None, least: int) -> Any:
    return _option(
        default, f"a whole number from {least}", lambda value: type(value) is int and value >= least
    )


def _threshold(default: float | None = None) -> Any:
    return _option(
        default, "a number above 0, up to 1", lambda value: type(value) in (int, float) and 0 < value <= 1
    )


@dataclass(frozen=True)
class Settings:
    MODE: str = _option(AUTOMATIC, f"one of {', '.join(MODES)}", lambda value: value in MODES)
    PRECISION: float = _threshold(0.85)
    APPLY_THRESHOLD: float | None = _threshold()
    SUGGEST_THRESHOLD: float | None = _threshold()
    ENCODER: str | Path | None = _text(None, "a model's name or folder")
    WORD_VECTORS: str | Path | None = _text(None, "a word2vec, GloVe or fastText file")
    MAX_TOKENS: int = _whole(40, 8)
    DEVICE: str = _text("cpu", 'a torch device, such as "cuda"')
    THREADS: int | None = _whole(None, 1)
    CACHE_DIR: str | Path | None = _text(None, "a folder")
    DISPATCH: str | None = _text(None, "the dotted path of a function")
    RETRAIN_AFTER: int = _whole(25, 1)
    SWEEP_SECONDS: int = _whole(10, 1)
    SCAN_PER_SWEEP: int = _whole(2_000, 0)
    RETENTION_DAYS: int = _whole(90, 1)
    API_AUTHENTICATE: str | None = _text(None, "the dotted path of a function")
    API_REQUESTS_PER_MINUTE: int = _whole(300, 1)
    ADVISOR: str | None = _option(
        None,
        '"model@https://host/v1", with no key in it, or "python:dotted.path"',
        lambda value: value == "" or (isinstance(value, str) and _ADVISOR.fullmatch(value) is not None),
    )
    ADVISOR_CALLS_PER_DAY: int = _whole(1_000, 0)
    ADVISOR_PROMPT_TOKENS: int = _whole(3_500, 500)
    ADVISOR_TIMEOUT: int = _whole(60, 1)
    ADVISOR_CONCURRENCY: int = _whole(4, 1)

    @property
    def advisor_name(self) -> str:
        """The model without its address, or the function. Empty where there is no advisor."""
        found = _ADVISOR.fullmatch(self.ADVISOR or "")
        return found["model"] or found[0] if found else ""

    @property
    def has_advisor_server(self) -> bool:
        return bool(self.ADVISOR) and self.advisor_name != self.ADVISOR


def problems() -> list[str]:
    given = getattr(settings, "TAGGER", {})
    if not isinstance(given, Mapping):
        return [f"TAGGER must be a dict, not {type(given).__name__}."]
    options = {option.name: option for option in fields(Settings)}
    found = []
    for key, value in given.items():
        option = options.get(key)
        if option is None:
            close = difflib.get_close_matches(str(key).upper(), options, n=1)
            found.append(
                f"TAGGER has no setting {key!r}." + (f" Did you mean {close[0]!r}?" if close else "")
            )
        elif value is not option.default and not option.metadata["accepts"](value):
            shown = "" if key == "ADVISOR" else f", not {value!r}"  # it may hold a key
            found.append(f"TAGGER[{key!r}] must be {option.metadata['expected']}{shown}.")
    if not found and (given.get("SUGGEST_THRESHOLD") or 0) > (given.get("APPLY_THRESHOLD") or 1):
        found.append("TAGGER['SUGGEST_THRESHOLD'] must not exceed TAGGER['APPLY_THRESHOLD'].")
    return found


@cache
def get_settings() -> Settings:
    if found := problems():
        raise ImproperlyConfigured(" ".join(found))
    configured_at()
    return Settings(**getattr(settings, "TAGGER", {}))


@cache
def configured_at() -> datetime:
    """When this process read its settings."""
    return timezone.now()


@receiver(setting_changed)
def _forget_settings(*, setting: str, **kwargs: Any) -> None:
    if setting == "TAGGER":
        get_settings.cache_clear()
    configured_at.cache_clear()
