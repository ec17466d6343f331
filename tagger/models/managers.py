"""Every table is shared by all sources, and lives in the database of each source's questions."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from django.db import models

if TYPE_CHECKING:
    from tagger.sources import Source

M = TypeVar("M", bound=models.Model)


class BySource(models.Manager[M]):
    """For a model with a `source` column."""

    def of(self, source: Source) -> models.QuerySet[M]:
        return self.using(source.db).filter(source=source.name)


class ByQuestion(models.Manager[M]):
    """For a model that belongs to a source through its `question`."""

    def of(self, source: Source) -> models.QuerySet[M]:
        return self.using(source.db).filter(question__source=source.name)


class ByVocabulary(models.Manager[M]):
    def of(self, source: Source) -> models.QuerySet[M]:
        return self.using(source.db).filter(vocabulary=source.vocabulary_name)
