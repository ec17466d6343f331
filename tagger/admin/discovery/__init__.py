"""The pages that grow and clean a vocabulary."""

from tagger.admin.discovery import audit, keywords, topics, work  # noqa: F401  (each module adds its routes)
