"""Everything that moderators see."""

from tagger.admin.mixin import TaggingAdminMixin

__all__ = ["TaggingAdminMixin"]
