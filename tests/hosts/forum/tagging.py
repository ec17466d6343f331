from django.db.models import Q

import tagger
from tagger.ml.encoders.hashing import HashingEncoder

from .models import Note, Paper, Post


class PostTagging(tagger.Source):
    text_fields = ["title", "parts__description"]
    tags_field = "projects"
    modified_field = "edited_at"

    def get_queryset(self):
        return Post.objects.filter(is_deleted=False)

    def public_questions(self):
        return self.get_queryset().filter(is_draft=False).exclude(home__is_private=True)


@tagger.register(Post)
class PostCategories(PostTagging):
    name = vocabulary = "categories"
    tag_filter = Q(type="category")
    max_tags = 3


@tagger.register(Post)
class PostTopics(PostTagging):
    name = vocabulary = "topics"
    tag_filter = Q(type="topic")


@tagger.register(Note)
class NoteTagging(tagger.Source):
    text_fields = ["title", "body"]


class WideEncoder(HashingEncoder):
    identity = "wide hashing"
    dimensions = 3072


@tagger.register(Paper)
class PaperTagging(tagger.Source):
    text_fields = ["title", "abstract"]
    tags_field = "subjects"
    vector_field = "embedding"

    def embed(self, texts):
        return WideEncoder().encode_tags(texts)
