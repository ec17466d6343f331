"""For the tagger's own admin templates."""

from __future__ import annotations

from typing import Any

from django import template
from django.utils.formats import number_format

register = template.Library()


@register.simple_tag(takes_context=True)
def page_url(context: template.Context, name: str, /, *args: Any, **query: Any) -> str:
    """The address of one of the tagger's pages, for the current source."""
    return str(context["page"].url(name, *args, **query))


@register.filter
def may(page: Any, permission: str) -> bool:
    return bool(page.may(permission))


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


@register.filter
def chance(confidence: float | None) -> str:
    """An estimate is never shown as certain."""
    return percent(confidence and min(confidence, 0.99))


@register.filter
def grouped(count: int | None) -> str:
    return number_format(count or 0, force_grouping=True)
