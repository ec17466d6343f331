"""What the tagger adds to a host's tag."""

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from tagger.models.managers import ByVocabulary

MAX_KEYWORDS, MAX_KEYWORD_LENGTH = 200, 100
#: Begins the key of a merged tag's profile once the host's row is deleted, so a new tag can have the old key.
DELETED_KEY = "(merged) "
_THRESHOLD = [MinValueValidator(0.01), MaxValueValidator(1)]


def validate_keywords(keywords: object) -> None:
    if not isinstance(keywords, list) or not all(isinstance(word, str) for word in keywords):
        raise ValidationError(_("This must be a list of words or phrases."))
    if len(keywords) > MAX_KEYWORDS or any(len(word) > MAX_KEYWORD_LENGTH for word in keywords):
        raise ValidationError(
            _("A tag takes up to %(count)d keywords, aliases or phrases, of up to %(length)d characters."),
            params={"count": MAX_KEYWORDS, "length": MAX_KEYWORD_LENGTH},
        )


class TagProfile(models.Model):
    """Ids rise with time, which tells the tags that existed when a question's set was chosen."""

    class Mode(models.TextChoices):
        OFF = "off", _("Off")
        SUGGEST = "suggest", _("Suggest only")
        AUTOMATIC = "automatic", _("Automatic")

    id = models.AutoField(primary_key=True)
    vocabulary = models.CharField(_("vocabulary"), max_length=200)
    key = models.TextField()
    #: A copy of the host's, for lists and searches.
    name = models.TextField(_("name"))
    description = models.TextField(
        _("description"), blank=True, help_text=_("What the tag is for. Replaces the site's own description.")
    )
    keywords = models.JSONField(_("keywords"), default=list, blank=True, validators=[validate_keywords])
    negative_keywords = models.JSONField(
        _("negative keywords"), default=list, blank=True, validators=[validate_keywords]
    )
    aliases = models.JSONField(
        _("aliases"), default=list, db_default=[], blank=True, validators=[validate_keywords]
    )
    #: A title that holds one of these always gets the tag.
    phrases = models.JSONField(
        _("phrases"), default=list, db_default=[], blank=True, validators=[validate_keywords]
    )
    parent = models.ForeignKey("self", models.SET_NULL, "+", null=True, blank=True, verbose_name=_("parent"))
    mode = models.CharField(_("mode"), max_length=10, choices=Mode, default=Mode.AUTOMATIC)
    apply_threshold = models.FloatField(_("apply threshold"), null=True, blank=True, validators=_THRESHOLD)
    suggest_threshold = models.FloatField(
        _("suggest threshold"), null=True, blank=True, validators=_THRESHOLD
    )
    #: People keep rejecting it, so it is only suggested.
    paused = models.BooleanField(_("paused"), default=False)
    #: Rejections before this time no longer count toward a pause.
    resumed_at = models.DateTimeField(null=True, blank=True)
    #: The profile outlives a merge, so that the merge can be undone and its name is not proposed again.
    merged_into = models.ForeignKey("self", models.SET_NULL, "+", null=True, blank=True)

    objects = ByVocabulary["TagProfile"]()

    class Meta:
        verbose_name = _("tag")
        verbose_name_plural = _("tags")
        constraints = [models.UniqueConstraint(fields=["vocabulary", "key"], name="tagger_tag_key")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if (self.suggest_threshold or 0) > (self.apply_threshold or 1):
            raise ValidationError({"suggest_threshold": _("This must not exceed the apply threshold.")})
