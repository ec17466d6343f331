"""What every admin page shares: its address, its permission, its source and the tabs above it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

import django
from django.contrib import admin, messages
from django.contrib.admin.utils import quote
from django.contrib.auth import get_permission_codename
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import NoReverseMatch, reverse
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from tagger.admin.submissions import once
from tagger.conf import SHADOW
from tagger.ledger.decisions import Refused
from tagger.ledger.visibility import NotFound, Viewer, may
from tagger.ledger.vocabulary import Vocabulary, VocabularyTag, get_vocabulary
from tagger.sources import Source, all_sources, sources_of

View = TypeVar("View", bound=Callable[..., Any])


class Route(NamedTuple):
    #: The model whose entry in the admin's menu the page belongs to.
    section: type[Model]
    path: str
    name: str
    permission: str
    methods: tuple[str, ...]
    view: Callable[..., Any]
    tab: Any
    order: int


routes: dict[str, Route] = {}
#: Each is called with the page and the tag, and returns safe HTML for the form on a tag's page.
tag_sections: list[Callable[[Page, VocabularyTag], str]] = []


def route(
    section: type[Model],
    path: str,
    permission: str,
    *,
    methods: tuple[str, ...] = ("GET",),
    tab: Any = None,
    order: int = 0,
) -> Callable[[View], View]:
    """Serve `view(page, **path_arguments)` under the function's name, to those who have the permission."""

    def add(view: View) -> View:
        routes[view.__name__] = Route(section, path, view.__name__, permission, methods, view, tab, order)
        return view

    return add


@dataclass
class Page:
    request: HttpRequest
    site: admin.AdminSite
    source: Source
    route: Route | None = None

    @cached_property
    def viewer(self) -> Viewer:
        return Viewer(self.source, self.request.user)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return get_vocabulary(self.source)

    @property
    def is_shadow(self) -> bool:
        return self.source.effective_mode == SHADOW

    @property
    def may_decide(self) -> bool:
        return self.may("change_assignment") and not self.is_shadow

    def may(self, permission: str) -> bool:
        return may(self.request.user, permission)

    def may_on_tags(self, action: str) -> bool:
        """The host's own permission to "add" or "delete" its tags."""
        options = self.source.relation.tag_model._meta
        return self.request.user.has_perm(f"{options.app_label}.{get_permission_codename(action, options)}")

    @property
    def may_merge(self) -> bool:
        return self.may("delete_tagprofile") and self.may_on_tags("delete")

    def require(self, permission: str) -> None:
        if not self.may(permission):
            raise PermissionDenied

    def tag(self, tag_id: int) -> VocabularyTag:
        if tag_id not in self.vocabulary.by_id:
            raise NotFound(_("There is no such tag."))
        return self.vocabulary.by_id[tag_id]

    def url(self, name: str, /, *args: Any, **query: Any) -> str:
        path = reverse(f"{self.site.name}:tagger_{name}", args=[self.source.name, *args])
        return f"{path}?{urlencode(query, doseq=True)}" if query else path

    def host_url(self, model: type[Model], action: str, *keys: str) -> str:
        """A page of the host's own admin, or empty if it has none or the user may not open it."""
        name = f"{model._meta.app_label}_{model._meta.model_name}_{action}"
        try:
            url = reverse(f"{self.site.name}:{name}", args=[quote(key) for key in keys])
        except NoReverseMatch:
            return ""
        allowed = self.site.get_model_admin(model).get_model_perms(self.request)
        return url if allowed.get(action) else ""

    def redirect(self, name: str, /, *args: Any, message: str = "", **query: Any) -> HttpResponse:
        if message:
            messages.success(self.request, message)
        return HttpResponseRedirect(self.url(name, *args, **query))

    def fragment(self, template: str, /, **context: Any) -> str:
        return render_to_string(f"tagger/{template}", {"page": self, **context}, self.request)

    def render(self, template: str, title: Any, /, *, tab: str = "", **context: Any) -> TemplateResponse:
        """`tab` names the tab that a page without one of its own sits under."""
        current = routes[tab] if tab else self.route
        self.request.current_app = self.site.name
        shared = {
            "page": self,
            "title": title,
            "breadcrumbs_are_a_list": django.VERSION >= (6, 1),
            "tabs": [(r.tab, self.url(r.name), r is current) for r in self.tabs()],
            "parent": current and tab and (current.tab, self.url(tab)),
            "switcher": current and self._switcher(current),
        }
        context = self.site.each_context(self.request) | shared | context
        return TemplateResponse(self.request, f"tagger/{template}", context)

    def tabs(self) -> list[Route]:
        return sorted((r for r in routes.values() if r.tab and self.may(r.permission)), key=lambda r: r.order)

    def _switcher(self, tab: Route) -> list[tuple[str, str, bool]]:
        sources = all_sources()
        return [
            (label_of(source), Page(self.request, self.site, source).url(tab.name), source is self.source)
            for source in (sources if len(sources) > 1 else [])
        ]


def label_of(source: Source) -> str:
    vocabulary = source.vocabulary or source.relation.tag_model._meta.verbose_name_plural
    return f"{capfirst(source.model._meta.verbose_name_plural)}: {vocabulary}"


def serve(site: admin.AdminSite, route: Route, request: HttpRequest, source: str, **arguments: Any) -> Any:
    if not sources_of(source):
        raise Http404
    if request.method not in route.methods:
        return HttpResponseNotAllowed(route.methods)
    page = Page(request, site, sources_of(source)[0], route)
    if route.permission:
        page.require(route.permission)
    return once(request, page.source.db, lambda: _answer(page, route, arguments))


def _answer(page: Page, route: Route, arguments: dict[str, Any]) -> Any:
    try:
        return route.view(page, **arguments)
    except NotFound as error:
        raise Http404(str(error)) from error
    except Refused as refusal:
        messages.error(page.request, str(refusal))
        return HttpResponseRedirect(page.url(home_of(route.section).name))


def home_of(section: type[Model]) -> Route:
    return next(route for route in routes.values() if route.section is section and not route.path)
