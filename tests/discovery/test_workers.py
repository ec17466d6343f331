"""Discovery on a real prefork worker, with the real encoder."""

import pytest

from tagger.models import Job, KeywordProposal, MapPoint, Topic
from tagger.queue import jobs
from tagger.topics import results
from tests.admin.moderators import tag_id
from tests.e2e.conftest import broker, start_worker  # noqa: F401
from tests.e2e.helpers import wait_for
from tests.hosts.drivers import HOSTS

pytestmark = pytest.mark.e2e

FORMS = {
    "Will {} release a new AI model this year?": "OpenAI Google Meta Anthropic Mistral Apple",
    "Will a chatbot from {} pass a hard reasoning benchmark?": "OpenAI Google Meta Amazon Baidu Microsoft",
    "Will {} erupt and send lava to a town?": "Etna Vesuvius Kilauea Fuji Stromboli Merapi",
    "Will volcanic ash from {} close an airport?": "Etna Hekla Krakatoa Taal Katla Pinatubo",
}


def test_a_worker_proposes_only_the_subject_without_a_tag(start_worker):  # noqa: F811
    site = HOSTS["demo"]
    source = site.source
    site.make_tag("Artificial Intelligence")
    site.ask_silently([form.format(name) for form, names in FORMS.items() for name in names.split()])
    start_worker()
    results.ask_for_keywords(source, tag_id(site, "Artificial Intelligence"), [])
    kinds = jobs.TOPICS, jobs.MAP, jobs.KEYWORDS, jobs.AUDIT
    for kind in kinds:
        jobs.request(source, kind)
    failed = Job.objects.exclude(error="").values_list("error")
    wait_for(lambda: failed.all() or not any(jobs.pending(source, kind) for kind in kinds))
    assert not failed.all()

    proposed = Topic.objects.of(source).filter(status=Topic.Status.PROPOSED)
    keywords = " ".join(word for topic in proposed for word in topic.keywords)
    assert "lava" in keywords
    assert "chatbot" not in keywords
    assert "AI" not in keywords
    assert MapPoint.objects.of(source).count() == 24
    first = KeywordProposal.objects.of(source).get().keywords[0]
    assert first in " ".join(f"{form} {names}" for form, names in list(FORMS.items())[:2])
