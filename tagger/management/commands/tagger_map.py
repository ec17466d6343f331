from __future__ import annotations

from typing import Any

from tagger.ledger.visibility import Viewer
from tagger.management.vocabulary import VocabularyCommand, public_ids
from tagger.queue import jobs
from tagger.sources import get_source
from tagger.topics.discovery import draw_map
from tagger.topics.map_data import map_of


class Command(VocabularyCommand):
    help = "Lay a sample of the questions out on the admin's map, and print their places."

    def handle(self, *args: Any, **options: Any) -> None:
        source = get_source(options["source"])
        if options["queue"]:
            self.queue(source, jobs.MAP)
            return
        with self.progress_bar("Reading") as progress:
            draw_map(source, progress)
        drawn = map_of(Viewer(source))
        ids = public_ids(source, [point["key"] for point in drawn["points"]])
        rows = [
            {
                "id": ids.get(point["key"]),
                "x": point["x"],
                "y": point["y"],
                "topic": next((drawn["topics"][index]["name"] for index in point["topics"]), None),
                "tags": [drawn["tags"][index]["name"] for index in point["tags"]],
                "keywords": point["keywords"],
            }
            for point in drawn["points"]
        ]
        if options["format"] == "jsonl":
            for row in rows:
                self.line(**row)
        else:
            cells = [[r["id"], r["x"], r["y"], r["topic"] or "", ", ".join(r["keywords"])] for r in rows]
            self.table(["Question", "x", "y", "Topic", "Keywords"], cells)
