from tagger.ledger.visibility import Viewer
from tagger.models import QuestionRecord
from tagger.review.filters import SPOT_CHECK, Filter
from tagger.review.queue import BATCH, next_cards
from tests.admin.moderators import ask, spot_check


def waiting(host, title, priority):
    question = ask(host, title, {"Volcano": "suggested"})
    QuestionRecord.objects.filter(key=question.pk).update(priority=priority)
    return question


def titles(host, wanted=None, skip=()):
    return [card.title for card in next_cards(Viewer(host.source), wanted or Filter(), skip)]


def test_what_teaches_most_comes_first_and_nothing_is_left_out(site):
    waiting(site, "Nothing", 0)
    waiting(site, "Little", 0.01)
    best = waiting(site, "Much", 0.9)
    assert titles(site) == ["Much", "Little", "Nothing"]
    assert titles(site, skip=[str(best.pk)]) == ["Little", "Nothing"]


def test_templated_questions_do_not_fill_the_queue(site):
    for number in range(2 * BATCH):
        waiting(site, f"Will the price of gold close above the record on day {number}", 0.5)
    others = [
        "Penguins migrate",
        "Senate filibuster",
        "Quantum computers",
        "Opera premiere",
        "Drought relief",
    ]
    for title in others:
        waiting(site, title, 0.35)
    assert set(others) <= set(titles(site))


def test_a_few_spot_checks_are_mixed_in(site):
    for number in range(12):
        waiting(site, f"Open {number}", 0.5)
        ask(site, f"Applied {number}", {"Bitcoin": spot_check(), "Football": "applied"})
    cards = next_cards(Viewer(site.source), Filter())
    asked = [(row.tag.name, row.asked) for card in cards for row in card.rows if row.asked]
    assert sorted(asked) == [("Bitcoin", SPOT_CHECK)] * 2 + [("Volcano", "suggested")] * 12
    assert len({tuple(titles(site, Filter(SPOT_CHECK))) for _ in range(3)}) > 1


def test_spot_checks_alone_leave_the_queue_clear(site):
    ask(site, "Applied", {"Bitcoin": spot_check()})
    assert (titles(site), titles(site, Filter(SPOT_CHECK))) == ([], ["Applied"])


def test_a_spot_checked_question_brings_its_suggestions_along(site, monkeypatch):
    monkeypatch.setattr("tagger.review.queue.BATCH", 1)
    waiting(site, "Much", 1000)
    ask(site, "Both", {"Bitcoin": spot_check(), "Football": "suggested"})
    _, mixed = next_cards(Viewer(site.source), Filter())
    assert [row.asked for row in mixed.rows] == [SPOT_CHECK, "suggested"]
