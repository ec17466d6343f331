from django.contrib import admin
from django.db.models import CharField, QuerySet
from django.forms import TextInput
from django.http import HttpRequest

from questions.browsing import search
from questions.models import Question, Tag
from tagger.admin import TagAdminMixin, TaggingAdminMixin


@admin.register(Question)
class QuestionAdmin(TaggingAdminMixin, admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = ["title", "closes", "created"]
    ordering = ["-created", "-id"]
    search_fields = ["title"]
    autocomplete_fields = ["tags", "author"]
    readonly_fields = ["public_id"]
    show_full_result_count = False
    formfield_overrides = {CharField: {"widget": TextInput({"class": "vLargeTextField"})}}

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Question], search_term: str
    ) -> tuple[QuerySet[Question], bool]:
        return search(queryset, search_term), False


@admin.register(Tag)
class TagAdmin(TagAdminMixin, admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = ["name", "description"]
    search_fields = ["name"]
