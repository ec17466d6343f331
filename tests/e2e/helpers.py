import time

from tagger.ledger.ledger import Ledger
from tagger.ledger.questions import question_keys
from tagger.models import OutboxEntry
from tagger.sources import read_texts

TITLES = {
    "Bitcoin": "Will the price of bitcoin pass {} thousand dollars this year?",
    "Football": "Will the national football team score {} goals at the World Cup?",
    "Volcano": "Will a volcano in Iceland erupt within {} days?",
    "Vaccine": "Will a malaria vaccine reach {} million children?",
    "Election": "Will turnout in the general election exceed {} percent?",
    "Satellite": "Will the rocket put {} satellites into orbit?",
}


def titles(count):
    patterns = list(TITLES.values())
    return [patterns[number % len(patterns)].format(number) for number in range(count)]


def wait_for(condition, seconds=180):
    """The limit only ends a hung test. A first run downloads and compiles the encoder."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def has_ended(run):
    run.refresh_from_db()
    return not run.is_active


def assert_settled(host, *, except_for=()):
    """No question is stale, none is tagged twice, and the ledger matches the links."""
    source, excluded = host.source, [str(question.pk) for question in except_for]
    wait_for(lambda: not OutboxEntry.objects.of(source).exclude(key__in=excluded).exists())
    keys = [key for key in question_keys(source) if key not in excluded]
    ledger = Ledger(source, keys, lock=False)
    assert ledger.changed_keys() == []
    digests = {key: text.digest for key, text in read_texts(source, keys).found.items()}
    assert {key: question_state.scored_digest for key, question_state in ledger.questions.items()} == digests
    links = source.relation.read(source.db, source.pks(keys))
    assert len(links) == len(set(links))
