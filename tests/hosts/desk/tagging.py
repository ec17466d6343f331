import os
import time
from pathlib import Path

import tagger

from .models import Article, Ticket


@tagger.register(Ticket)
class TicketLabels(tagger.Source):
    text_fields = ["subject", "details"]
    tags_field = "labels"
    tag_name_field = "text"
    through_defaults = {"weight": 7}


@tagger.register(Ticket)
class TicketTeams(tagger.Source):
    text_fields = ["subject", "details"]
    tags_field = "teams"


@tagger.register(Article)
class ArticleLabels(tagger.Source):
    """Its content can tell `get_text` to misbehave."""

    tags_field = "labels"
    tag_name_field = "text"

    def get_text(self, article):
        command, _, argument = article.content.partition(" ")
        if command == "RAISE":
            raise ValueError("this text can't be built")
        if command == "QUERY":
            list(Article.objects.raw("SELECT no_such_column FROM desk_article"))
        if command == "CRASH":
            os._exit(1)
        if command == "PAUSE" and not Path(argument, "go").exists():
            Path(argument, "paused").write_text(str(os.getpid()))
            while not Path(argument, "go").exists():
                time.sleep(0.02)
        if command == "HUGE":
            return f"{article.heading}\0", "Nothing\0 more. " * 700_000
        return article.heading, "" if command == "PAUSE" else article.content
