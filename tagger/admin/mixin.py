"""For the host's own question admin, and its tag admin."""

from __future__ import annotations

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.loader import select_template
from django.utils.translation import gettext as _

from tagger.admin import runs
from tagger.admin.pages import Page, label_of
from tagger.admin.sections import register
from tagger.forms import TagDecisionsMixin
from tagger.pipeline.moderation.cards import question_card
from tagger.pipeline.visibility import may
from tagger.sources import Source, all_sources, sources_of

SHOWN = "tagger_shown"


class _OnSite(admin.ModelAdmin):  # type: ignore[type-arg]
    """Brings the tagger's pages to the admin site that it is on."""

    def __init__(self, model: type[Model], admin_site: admin.AdminSite) -> None:
        super().__init__(model, admin_site)
        register(admin_site)


class TaggingAdminMixin(_OnSite):
    """Adds the review panel and bulk actions, and makes edits of the tag field count as decisions."""

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = kwargs.get("form", self.form)
        bases = (form,) if issubclass(form, TagDecisionsMixin) else (TagDecisionsMixin, form)
        kwargs["form"] = type(form.__name__, bases, {"tagger_user": request.user})
        return super().get_form(request, obj, change, **kwargs)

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
        response: Any = super().render_change_form(request, context, add, change, form_url, obj)
        if obj is not None and may(request.user, "view_assignment"):
            sources = sources_of(self.model)
            pages = [Page(request, self.admin_site, source) for source in sources]
            panels = [
                (page, card, label_of(page.source) if len(sources) > 1 else "")
                for page in pages
                if (card := question_card(page.viewer, str(obj.pk)))
            ]
            # Ours extends whichever template the host would have used.
            names = response.template_name
            base = select_template([names] if isinstance(names, str) else names)
            response.context_data |= {"tagger_base": base, "tagger_panels": panels}
            response.template_name = "tagger/review/host_form.html"
        return response  # type: ignore[no-any-return]

    def get_actions(self, request: HttpRequest, *args: Any, **kwargs: Any) -> dict[str, Any]:
        actions = super().get_actions(request, *args, **kwargs)
        if self.actions is None or "_popup" in request.GET or not may(request.user, "add_run"):
            return actions
        sources = sources_of(self.model)
        for source in sources:
            suffix = f" ({label_of(source)})".replace("%", "%%") if len(sources) > 1 else ""
            for dry_run, label in (
                (True, _("Preview retagging of selected %(verbose_name_plural)s")),
                (False, _("Retag selected %(verbose_name_plural)s")),
            ):
                name = f"tagger_{'preview' if dry_run else 'retag'}:{source.name}"
                actions[name] = (partial(_retag, source, dry_run), name, label + suffix)
        return actions


def _retag(
    source: Source, dry_run: bool, owner: Any, request: HttpRequest, chosen: QuerySet[Any]
) -> HttpResponse:
    page = Page(request, owner.admin_site, source)
    questions = page.viewer.questions().filter(pk__in=chosen.values("pk"))
    return runs.start(page, questions, _("chosen questions"), dry_run=dry_run)


class TagAdminMixin(_OnSite):
    """After a tag is added or edited, offers to look for it in the existing questions."""

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if not may(request.user, "add_run") or not form.has_changed():
            return
        sources = [source for source in all_sources() if isinstance(obj, source.relation.tag_model)]
        for source in sources:
            page = Page(request, self.admin_site, source)
            if tag := page.catalog.by_key.get(str(obj.pk)):
                label = label_of(source) if len(sources) > 1 else ""
                messages.info(request, page.fragment("tags/offer.html", tag=tag, label=label))
