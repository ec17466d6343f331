"""Put the tagger's pages in an admin site's menu."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path

from tagger.admin.pages import Page, home_of, routes, serve
from tagger.ledger.visibility import may
from tagger.sources import all_sources, sources_of
from tagger.views.protocol import non_atomic


class Section(admin.ModelAdmin):  # type: ignore[type-arg]
    """A menu entry and its pages. Rows are per database and per viewer, so Django's own lists are unused."""

    def get_urls(self) -> list[URLPattern]:
        site = self.admin_site
        return [
            path("", site.admin_view(self.changelist_view), name=f"tagger_{self.opts.model_name}_changelist"),
            *(
                path(
                    f"<str:source>/{r.path}",
                    non_atomic(site.admin_view(partial(serve, site, r))),
                    name=f"tagger_{r.name}",
                )
                for r in routes.values()
                if r.section is self.model
            ),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not all_sources():
            raise Http404("No model is registered. Add a tagging.py with @tagger.register(YourModel).")
        return Page(request, self.admin_site, all_sources()[0]).redirect(home_of(self.model).name)

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        return {"view": may(request.user, home_of(self.model).permission)}


def register(site: admin.AdminSite) -> None:
    """Add the tagger's pages to an admin site. `TaggingAdminMixin` does this for the site that it is on."""
    sections = [
        model for model in dict.fromkeys(r.section for r in routes.values()) if not site.is_registered(model)
    ]
    if sections:
        site.register(sections, Section)
        site.get_app_list = partial(_app_list, site, site.get_app_list)  # type: ignore[method-assign]


def _app_list(
    site: admin.AdminSite, original: Callable[..., Any], request: HttpRequest, *args: Any, **kwargs: Any
) -> Any:
    """The menu lists the tabs, in their order, in place of the models that they belong to."""
    apps = original(request, *args, **kwargs)
    named = sources_of(request.resolver_match.kwargs.get("source", "")) if request.resolver_match else []
    for app in apps:
        if app["app_label"] == "tagger" and all_sources():
            page = Page(request, site, (named or all_sources())[0])
            urls = {page.url(tab.name): tab for tab in page.tabs()}
            # Django marks each entry whose address begins the page's. A "?" leaves only the longest so.
            current = max((url for url in urls if request.path.startswith(url)), key=len, default="")
            app["models"] = [
                {
                    "name": tab.tab,
                    "object_name": f"tab-{tab.name}",
                    "view_only": True,
                    "admin_url": url + "?" * (url != current),
                }
                for url, tab in urls.items()
            ]
    return apps
