"""Everything that moderators see."""

from django.contrib import admin

from tagger.admin import overview  # noqa: F401  (each module adds its routes)
from tagger.admin.mixin import TaggingAdminMixin
from tagger.admin.sections import register

__all__ = ["TaggingAdminMixin", "register"]

register(admin.site)
