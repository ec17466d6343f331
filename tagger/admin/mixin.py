"""For the host's own question admin."""

from __future__ import annotations

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from tagger.forms import TagDecisionsMixin

SHOWN = "tagger_shown"


class TaggingAdminMixin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Makes edits of the tag field count as decisions."""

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
