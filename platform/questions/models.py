"""The site's own tables. Nothing here knows about the tagger."""

import uuid

from django.conf import settings
from django.contrib.auth.models import AbstractBaseUser, AnonymousUser, PermissionsMixin
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVector
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Func, Value
from django.db.models.functions import Left, Lower
from django.urls import reverse
from django.utils import timezone

# In the C locale, PostgreSQL takes each of these for a letter of the word beside it.
TYPOGRAPHY = "“”„«»‘’–—―…¿¡·•\u00a0"
PLAIN = '"""""' + "''" + " " * 9
# A tsvector holds 1 MB at most, so only the start of a very long body is searched.
SEARCHED_TEXT = SearchVector(
    *(
        Func(text, Value(TYPOGRAPHY), Value(PLAIN), function="translate", output_field=models.TextField())
        for text in ("title", Left("body", 20_000))
    ),
    config="english",
)


def new_public_id() -> str:
    return uuid.uuid4().hex


class Tag(models.Model):
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)

    class Meta:
        ordering = [Lower("name")]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="tag_name_unique", violation_error_message="That tag exists already."
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"{reverse('questions:list')}?tag={self.pk}"


class Question(models.Model):
    public_id = models.CharField(
        max_length=255,
        unique=True,
        default=new_public_id,
        editable=False,
        help_text="The id in imported and exported files.",
    )
    title = models.CharField(max_length=2000)
    body = models.TextField(blank=True)
    closes = models.DateField("close date", null=True, blank=True)
    tags = models.ManyToManyField(Tag, blank=True, related_name="questions")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    created = models.DateTimeField(default=timezone.now, editable=False)
    modified = models.DateTimeField(auto_now=True, db_index=True)

    class Meta:
        indexes = [
            models.Index(fields=["-created", "-id"], name="question_newest"),
            GinIndex(SEARCHED_TEXT, name="question_search"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("questions:detail", args=[self.pk])

    @property
    def is_closed(self) -> bool:
        return self.closes is not None and self.closes < timezone.localdate()

    def is_editable_by(self, user: AbstractBaseUser | AnonymousUser) -> bool:
        may_change = isinstance(user, PermissionsMixin) and user.has_perm("questions.change_question")
        return user.is_authenticated and (may_change or user.pk == self.author_id)


class Forecast(models.Model):
    """A person's latest probability for a question."""

    question = models.ForeignKey(Question, models.CASCADE, related_name="forecasts")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    percent = models.PositiveSmallIntegerField(validators=[MinValueValidator(1), MaxValueValidator(99)])
    modified = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["question", "user"], name="one_forecast_each"),
            models.CheckConstraint(condition=models.Q(percent__range=(1, 99)), name="forecast_in_range"),
        ]

    def __str__(self) -> str:
        return f"{self.percent}%"
