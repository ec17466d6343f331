"""The pages that grow and clean a vocabulary."""

from tagger.admin.discovery import (
    audit,  # noqa: F401  (each module adds its routes)
    keywords,  # noqa: F401
    setup,  # noqa: F401  (each module adds its routes)
    topics,  # noqa: F401  (each module adds its routes)
    work,  # noqa: F401  (each module adds its routes)
)
