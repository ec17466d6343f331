"""For the tagger's own admin templates."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

from django import template
from django.utils import timezone
from django.utils.formats import number_format
from django.utils.timesince import timesince
from django.utils.translation import gettext as _

register = template.Library()


@register.simple_tag(takes_context=True)
def page_url(context: template.Context, name: str, /, *args: Any, **query: Any) -> str:
    """The address of one of the tagger's pages, for the current source."""
    return str(context["page"].url(name, *args, **query))


@register.simple_tag(takes_context=True)
def host_url(context: template.Context, key: str) -> str:
    """A question's page in the host's own admin, if there is one."""
    page = context["page"]
    return str(page.host_url(page.source.model, "change", key))


@register.filter
def may(page: Any, permission: str) -> bool:
    return bool(page.may(permission))


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


@register.filter
def chance(confidence: float | None) -> str:
    """Rounded down, so that it never seems to reach a threshold that it missed, or to be certain."""
    return percent(confidence and min(int(confidence * 100 + 1e-6), 99) / 100)


@register.filter
def ago(when: datetime) -> str:
    is_recent = timezone.now() - when < timedelta(minutes=1)
    return _("just now") if is_recent else _("%(time)s ago") % {"time": timesince(when, depth=1)}


@register.filter
def grouped(count: int | None) -> str:
    return number_format(count or 0, use_l10n=True, force_grouping=True)
