"""Everything that moderators see."""

from django.contrib import admin

# Each module adds its routes.
from tagger.admin import actions, discovery, history, overview, review, runs, tags, versions  # noqa: F401
from tagger.admin.mixin import TagAdminMixin, TaggingAdminMixin
from tagger.admin.sections import register

__all__ = ["TagAdminMixin", "TaggingAdminMixin", "register"]

register(admin.site)
