"""The dashboard."""

from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from tagger.admin.pages import Page, route
from tagger.models import Overview


@route(Overview, "", "view_assignment", tab=_("Overview"), order=10)
def overview(page: Page) -> HttpResponse:
    return page.render("base.html", _("Overview"))
