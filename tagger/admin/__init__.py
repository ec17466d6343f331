"""Everything that moderators see."""

from django.contrib import admin

# Each module adds its routes.
from tagger.admin import (
    advisor,  # noqa: F401
    desk,  # noqa: F401
    discovery,  # noqa: F401
    history,  # noqa: F401
    overview,  # noqa: F401
    review,  # noqa: F401
    runs,  # noqa: F401
    start,  # noqa: F401
    tags,  # noqa: F401
    versions,  # noqa: F401
)
from tagger.admin.mixin import TagAdminMixin, TaggingAdminMixin
from tagger.admin.sections import register

__all__ = ["TagAdminMixin", "TaggingAdminMixin", "register"]

register(admin.site)
