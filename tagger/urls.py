"""The JSON API and monitoring: `path("tagger/", include("tagger.urls"))`. The admin's pages don't need it."""

from django.urls import path

from tagger.views import api, monitoring, openapi

app_name = "tagger"

urlpatterns = [
    path("suggest/", api.suggest, name="suggest"),
    path("suggestions/", api.suggestions, name="suggestions"),
    path("decide/", api.decide, name="decide"),
    path("undo/", api.undo, name="undo"),
    path("tags/", api.tags, name="tags"),
    path("openapi.json", openapi.description, name="openapi"),
    path("health/", monitoring.health, name="health"),
    path("status/", monitoring.status, name="status"),
    path("metrics/", monitoring.metrics, name="metrics"),
]
