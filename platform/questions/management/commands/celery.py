from typing import Any

from django.core.management.base import BaseCommand

from config.celery import app


class Command(BaseCommand):
    help = "Run Celery on the site's database and broker, as in `manage.py celery worker --beat`."

    def run_from_argv(self, argv: list[str]) -> None:
        self.handle(*argv[2:])  # the options are Celery's to parse

    def handle(self, *arguments: str, **options: Any) -> None:
        raise SystemExit(app.start(list(arguments)))
