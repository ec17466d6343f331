"""For the host's own question admin, and its tag admin."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from tagger.admin import runs
from tagger.admin.pages import Page, label_of
from tagger.admin.sections import register
from tagger.admin.submissions import once
from tagger.forms import TagDecisionsMixin
from tagger.ledger.visibility import may
from tagger.review.cards import question_card
from tagger.sources import Source, all_sources, sources_of

logger = logging.getLogger(__name__)

SHOWN = "tagger_shown"


class _OnSite(admin.ModelAdmin):  # type: ignore[type-arg]
    """Brings the tagger's pages to the admin site that it is on."""

    def __init__(self, model: type[Model], admin_site: admin.AdminSite) -> None:
        super().__init__(model, admin_site)
        register(admin_site)

    def _pages(self, request: HttpRequest, sources: list[Source]) -> list[tuple[Page, str]]:
        """Each with a label, where there are several to tell apart."""
        return [(Page(request, self.admin_site, s), label_of(s) if len(sources) > 1 else "") for s in sources]


class TaggingAdminMixin(_OnSite):
    """Adds the review panel and bulk actions, and makes edits of the tag field count as decisions."""

    def __init__(self, model: type[Model], admin_site: admin.AdminSite) -> None:
        super().__init__(model, admin_site)
        if self.actions is not None:
            self.actions = [*self.actions, "tagger_preview", "tagger_retag"]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = kwargs.get("form") or self.form
        bases = (form,) if issubclass(form, TagDecisionsMixin) else (TagDecisionsMixin, form)
        kwargs["form"] = type(form.__name__, bases, {"tagger_user": request.user})
        return super().get_form(request, obj, change=change, **kwargs)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        fieldsets: Any = [
            (name, {**options, "fields": [field for field in options["fields"] if field != SHOWN]})
            for name, options in super().get_fieldsets(request, obj)
        ]
        if fieldsets and (obj is None or self.has_change_permission(request, obj)):
            fieldsets[-1][1]["fields"].append(SHOWN)
        return fieldsets

    def render_change_form(
        self,
        request: HttpRequest,
        context: dict[str, Any],
        add: bool = False,
        change: bool = False,
        form_url: str = "",
        obj: Any = None,
    ) -> HttpResponse:
        response: Any = super().render_change_form(
            request, context, add=add, change=change, form_url=form_url, obj=obj
        )
        if obj is None or not may(request.user, "view_assignment"):
            return response  # type: ignore[no-any-return]
        panels = []
        for page, label in self._pages(request, sources_of(self.model)):
            with log_errors_in_savepoint(page):
                if card := question_card(page.viewer, str(obj.pk)):
                    panels.append((page, card, label))
        # Ours extends whichever template the host would have used.
        base = response.resolve_template(response.template_name)
        response.context_data |= {"tagger_base": base, "tagger_panels": panels}
        response.template_name = "tagger/review/host_form.html"
        return response  # type: ignore[no-any-return]

    def has_tagger_run_permission(self, request: HttpRequest) -> bool:
        return may(request.user, "add_run")

    @admin.action(
        description=_("Preview retagging of selected %(verbose_name_plural)s"), permissions=["tagger_run"]
    )
    def tagger_preview(self, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse | None:
        return self._retag(request, chosen, dry_run=True)

    @admin.action(description=_("Retag selected %(verbose_name_plural)s"), permissions=["tagger_run"])
    def tagger_retag(self, request: HttpRequest, chosen: QuerySet[Any]) -> HttpResponse | None:
        return self._retag(request, chosen, dry_run=False)

    def _retag(self, request: HttpRequest, chosen: QuerySet[Any], *, dry_run: bool) -> HttpResponse | None:
        """Go to the run's page, or with a run for each of several sources, link to them."""
        db = sources_of(self.model)[0].db
        return once(request, db, lambda: self._start_runs(request, chosen, dry_run=dry_run))

    def _start_runs(self, request: HttpRequest, chosen: QuerySet[Any], *, dry_run: bool) -> HttpResponse:
        for page, label in self._pages(request, sources_of(self.model)):
            questions = page.viewer.questions().filter(pk__in=chosen.values("pk"))
            response = runs.start(page, questions, str(_("chosen questions")), dry_run=dry_run)
            if not label:
                return response
            link = format_html('{} <a href="{}">{}</a>', _("A run has started:"), response["Location"], label)
            messages.info(request, link)
        return HttpResponseRedirect(request.get_full_path())


class TagAdminMixin(_OnSite):
    """After a tag is added or edited, offers to look for it in the existing questions."""

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if not may(request.user, "add_run") or not form.has_changed():
            return
        sources = [source for source in all_sources() if isinstance(obj, source.relation.tag_model)]
        for page, label in self._pages(request, sources):
            with log_errors_in_savepoint(page):
                if tag := page.vocabulary.by_key.get(str(obj.pk)):
                    messages.info(request, page.fragment("tags/offer.html", tag=tag, label=label))


@contextmanager
def log_errors_in_savepoint(page: Page) -> Iterator[None]:
    """The host's page and its save go on without the tagger's part."""
    try:
        with transaction.atomic(using=page.source.db):
            yield
    except Exception:
        logger.exception("Could not add the tagger's part to %s.", page.request.path)
