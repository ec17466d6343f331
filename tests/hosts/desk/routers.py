class DeskRouter:
    def db_for_write(self, model, **hints):
        return "desk" if model._meta.app_label == "desk" else None

    db_for_read = db_for_write

    def allow_migrate(self, db, app_label, **hints):
        return app_label == "tagger" or (db == "desk") == (app_label == "desk")
