import threading

import pytest

import tagger
from tagger.models import Advice
from tests.advisor.stand_in import StandIn, completion, listing, title_in
from tests.e2e.helpers import TITLES, wait_for
from tests.hosts.drivers import HOSTS, stocked

pytestmark = pytest.mark.e2e


def test_a_lone_worker_keeps_tagging_saves_while_the_advisor_thinks(start_worker):
    site, may_answer = stocked(HOSTS["demo"]), threading.Event()

    def respond(request):
        may_answer.wait(120)
        return completion(listing({"Satellite" if "volcano" in title_in(request) else "Bitcoin": 0.98}))

    with StandIn() as server:
        server.respond = respond
        start_worker(ADVISOR=server.setting, ADVISOR_TIMEOUT=120)
        first = site.ask(TITLES["Volcano"].format(30))
        wait_for(lambda: server.requests)
        second = site.ask(TITLES["Bitcoin"].format(200))
        assert wait_for(lambda: site.names(second)) == {"Bitcoin"}
        assert site.names(first) == {"Volcano"}
        may_answer.set()
        wait_for(lambda: not tagger.is_pending(first))
        assert Advice.objects.answered(site.source).filter(key=first.pk).exists()
        server.shutdown()
