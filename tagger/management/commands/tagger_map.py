from __future__ import annotations

from typing import Any

from tagger.management.vocabulary import VocabularyCommand, public_ids
from tagger.pipeline.visibility import Viewer
from tagger.pipeline.vocabulary.charting import map_of
from tagger.pipeline.vocabulary.discovering import draw_map
from tagger.pipeline.vocabulary.records import MAP
from tagger.sources import get_source


class Command(VocabularyCommand):
    help = "Lay a sample of the questions out on the admin's map, and print their places."

    def handle(self, *args: Any, **options: Any) -> None:
        source = get_source(options["source"])
        if options["queue"]:
            self.queue(source, MAP)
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
