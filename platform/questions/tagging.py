"""All that the tagger needs to know about this site."""

from django.db.models import QuerySet

import tagger
from questions.models import Question


@tagger.register(Question)
class QuestionTagging(tagger.Source):
    text_fields = ["title", "body"]
    tags_field = "tags"
    modified_field = "modified"
    id_field = "public_id"

    def public_questions(self) -> QuerySet[Question]:
        return self.get_queryset()
