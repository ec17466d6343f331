from django.db import ProgrammingError, connection
from django.db.migrations.executor import MigrationExecutor
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin


class UnmigratedDatabase(MiddlewareMixin):
    """Says what to do, where a page fails for a missing table or column."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, ProgrammingError):
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                text = "The database is not set up yet. Run `manage.py migrate`, or `make demo`.\n"
                return HttpResponse(text, content_type="text/plain", status=503)
        return None
