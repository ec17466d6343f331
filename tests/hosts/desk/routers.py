import sys
from pathlib import Path

import tagger

PLUGIN, TESTS = str(Path(tagger.__file__).parent), str(Path(__file__).parents[2])


class DeskRouter:
    """Also fails any query of the plugin's that leaves its database to a router, which may name a replica."""

    def db_for_write(self, model, **hints):
        frame = sys._getframe(1)
        while model._meta.app_label == "tagger" and frame and not frame.f_code.co_filename.startswith(TESTS):
            if frame.f_code.co_name == "__set__":  # assigning a related object, which sends no query
                break
            assert not frame.f_code.co_filename.startswith(PLUGIN), f"{model.__name__} was left to the router"
            frame = frame.f_back
        return "desk" if model._meta.app_label == "desk" else None

    db_for_read = db_for_write

    def allow_migrate(self, db, app_label, **hints):
        return app_label == "tagger" or (db == "desk") == (app_label == "desk")
