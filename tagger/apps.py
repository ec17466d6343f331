from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _


class TaggerConfig(AppConfig):
    name = "tagger"
    verbose_name = _("Tagging")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from tagger import (
            checks,  # noqa: F401  (the checks register themselves)
            conf,
            receivers,
        )
        from tagger.embeddings import remote  # noqa: F401  (it tracks web requests)

        if not conf.problems() and not conf.get_settings().DISPATCH:
            from tagger import tasks  # noqa: F401  (also for a Celery app that doesn't autodiscover)
        autodiscover_modules("tagging")
        receivers.connect_all()
        post_migrate.connect(receivers.mark_archives, sender=self)
