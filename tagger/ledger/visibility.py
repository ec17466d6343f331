"""What one user may see of a source, asked of the host at the time of the request."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Case, Exists, Model, OuterRef, QuerySet, When
from django.db.models.functions import Cast
from django.db.models.lookups import Exact
from django.utils.translation import gettext as _

from tagger.ledger.vocabulary import Vocabulary, get_vocabulary
from tagger.ml.text.cleanup import clean, clean_title
from tagger.models import Assignment, Decision, Finding, OutboxEntry, QuestionRecord, Run, TagProfile
from tagger.sources import Source, read_texts, sources_of

Row = TypeVar("Row", bound=Model)


class NotFound(LookupError):
    """It is missing or hidden, and the two look alike."""


def may(user: Any, permission: str) -> bool:
    """One of the tagger's permissions. Who may change or add may also view."""
    names = {permission.replace("view_", action) for action in ("view_", "change_", "add_")}
    return hasattr(user, "has_perm") and any(user.has_perm(f"tagger.{name}") for name in names)


class Viewer:
    """The source's rows, narrowed to the questions that `user` may see. None is the site's own code."""

    def __init__(self, source: Source, user: Any = None) -> None:
        self.source, self.user = source, user

    @cached_property
    def sees_all(self) -> bool:
        if self._is_unrestricted:
            return True
        return (
            not self.source.questions().filter(~Exists(self.questions().filter(pk=OuterRef("pk")))).exists()
        )

    @cached_property
    def _is_unrestricted(self) -> bool:
        """That spares every query a join."""
        return self.source.shows_all_to(self.user)

    @cached_property
    def _allowed(self) -> QuerySet[Any]:
        return self.source.visible_to(self.user).using(self.source.db)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return get_vocabulary(self.source, store=False)

    @cached_property
    def former_tags(self) -> set[int]:
        """The ids of tags that have left the vocabulary, whose assignments stay in the ledger."""
        return (
            set(TagProfile.objects.of(self.source).values_list("pk", flat=True))
            - self.vocabulary.by_id.keys()
        )

    def questions(self) -> QuerySet[Any]:
        questions = self.source.questions()
        return questions if self._is_unrestricted else questions.filter(pk__in=self._allowed.values("pk"))

    def narrow(self, rows: QuerySet[Row], via: str = "question__") -> QuerySet[Row]:
        """Keep the rows whose `source` and `key`, found under the prefix `via`, name a visible question."""
        rows = rows.using(self.source.db)
        if self._is_unrestricted and self.source.covers_table:
            return rows
        # Another source's keys may not be of this type, so the cast must never meet them.
        ours = Exact(OuterRef(f"{via}source"), self.source.name)
        pk = Case(When(ours, then=Cast(OuterRef(f"{via}key"), self.source.model._meta.pk)))
        return rows.filter(Exists(self.questions().filter(pk=pk)))

    def records(self) -> QuerySet[QuestionRecord]:
        return self.narrow(QuestionRecord.objects.filter(source=self.source.name), "")

    def assignments(self) -> QuerySet[Assignment]:
        return self.narrow(Assignment.objects.filter(source=self.source.name)).exclude(
            tag__in=self.former_tags
        )

    def decisions(self) -> QuerySet[Decision]:
        return self.narrow(Decision.objects.filter(question__source=self.source.name)).exclude(
            tag__in=self.former_tags
        )

    def findings(self) -> QuerySet[Finding]:
        """The audit's open ones, the most doubtful first."""
        return self.narrow(Finding.objects.open(self.source)).exclude(tag__in=self.former_tags)

    def queued(self) -> QuerySet[OutboxEntry]:
        return self.narrow(OutboxEntry.objects.filter(source=self.source.name), "")

    def runs(self) -> QuerySet[Run]:
        """Another person's run counts questions that this one may not see."""
        runs = Run.objects.using(self.source.db).filter(source=self.source.name)
        return runs if self.sees_all else runs.filter(started_by=self.user.get_username())

    def may_count(self, run: Run) -> bool:
        """A merge also moves the tags of questions that its author can't see."""
        names = (run.merge or {}).get("sources", ())
        return all(Viewer(source, self.user).sees_all for name in names for source in sources_of(name))

    def visible(self, keys: Iterable[str]) -> list[str]:
        """Those of `keys` that name a visible question, in their order."""
        keys = [key for key in dict.fromkeys(keys) if self._is_key(key)]
        rows = self.questions().filter(pk__in=self.source.pks(keys)).order_by()
        found = set(map(str, rows.values_list("pk", flat=True)))
        return [key for key in keys if key in found]

    def require(self, key: str) -> None:
        if not self.visible([key]):
            raise NotFound(_("There is no such question."))

    def decision(self, pk: int) -> Decision:
        if decision := self.decisions().filter(pk=pk).first():
            return decision
        raise NotFound(_("There is no such decision."))

    def texts(self, keys: Iterable[str]) -> dict[str, tuple[str, str]]:
        """The title and body of each visible question, as the tagger reads them. Blank if that fails."""
        keys = self.visible(keys)
        found = read_texts(self.source, keys).found
        return {
            key: (clean_title(text.title), clean(text.body)) if (text := found.get(key)) else ("", "")
            for key in keys
        }

    def titles(self, keys: Iterable[str]) -> dict[str, str]:
        keys = self.visible(keys)
        found = read_texts(self.source, keys).found
        return {key: (key in found and clean_title(found[key].title)) or f"#{key}" for key in keys}

    def _is_key(self, key: str) -> bool:
        try:
            return key.isprintable() and str(self.source.pks([key])[0]) == key
        except ValidationError:
            return False


class AdvisorViewer(Viewer):
    """What may be sent to the advisor."""

    _is_unrestricted = False

    @cached_property
    def _allowed(self) -> QuerySet[Any]:
        return self.source.advisor_questions().using(self.source.db)


class TeachingViewer(Viewer):
    """What the model may learn from."""

    @cached_property
    def _is_unrestricted(self) -> bool:
        return not (self.source.overrides("teaching_questions") or self.source.overrides("public_questions"))

    @cached_property
    def _allowed(self) -> QuerySet[Any]:
        return self.source.teaching_questions().using(self.source.db)
