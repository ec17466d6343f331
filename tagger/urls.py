"""The JSON API: `path("tagger/", include("tagger.urls"))`. The admin's pages don't need it."""

from django.urls import path

from tagger.views import api

app_name = "tagger"

urlpatterns = [
    path("suggest/", api.suggest, name="suggest"),
    path("suggestions/", api.suggestions, name="suggestions"),
    path("decide/", api.decide, name="decide"),
    path("undo/", api.undo, name="undo"),
]
