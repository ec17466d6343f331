"""Text as people write it, through the commands and the real encoders."""

import sys
from io import StringIO
from pathlib import Path
from types import ModuleType

import pytest
from django.core.management import call_command

import questions
import tagger
from questions.models import Question, Tag
from tagger.models import TagFinding
from tests.quick_start import blocks

pytestmark = [pytest.mark.e2e, pytest.mark.django_db]

PROGRAMMING = (
    "C C++ C# .NET R Go Java JavaScript Python Node.js Rust SQL HTML CSS Networking Git Docker Regex"
)
NOTICE = (
    "Disclaimer: this question is for entertainment only and is not financial, legal or investment advice. "
    "By taking part you accept our terms of service and our privacy policy. We use cookies to store your "
    "data and protect your account from hacks. Moderators may edit or annul any question, and their rulings "
    "are final and cannot be appealed in court. "
)


@pytest.fixture
def tags_of(configure):
    """Imports the texts, and gives each one's offered tags with their actions."""
    configure(ENCODER=None)

    def tags_of(texts, names=(), *, demo=False):
        if demo:
            for kind in ("tags", "questions"):
                call_command(
                    f"import_{kind}", Path(questions.__file__).with_name("demo") / f"{kind}.csv", verbosity=0
                )
        for name in names:
            name, _, description = name.partition(": ")
            Tag.objects.create(name=name, description=description)
        pairs = [text.partition("\n")[::2] for text in texts]
        Question.objects.bulk_create(Question(title=title, body=body) for title, body in pairs)
        tagger.train(Question)
        return [{s.name: s.action for s in tagger.suggest(*pair, source=Question)} for pair in pairs]

    return tags_of


def test_a_word_is_not_the_acronym_that_is_spelt_alike(tags_of):
    acronyms = {
        "WHO": "The World Health Organization",
        "ICE": "US Immigration and Customs Enforcement",
        "US": "The United States",
        "IT": "Information technology",
    }
    words = [
        "Who will host the next Olympics?",
        "Who will be the next pope?",
        "WHO WILL WIN THE NEXT WORLD CUP?",
        "Will Arctic sea ice hit a record low?",
        "Will aliens contact us by 2040?",
        "Will it rain on Christmas Day?",
    ]
    named = ["Will the WHO declare a pandemic?", "Will ICE deport a million immigrants?"]
    *others, who, ice = tags_of([*words, *named], [f"{a}: {b}" for a, b in acronyms.items()], demo=True)
    assert [found.keys() & acronyms for found in others] == [set()] * len(words)
    assert ("WHO" in who, "ICE" in ice) == (True, True)


def test_names_with_symbols(tags_of):
    names = [*PROGRAMMING.split(), "AT&T", "Shopping"]
    versioned, shop, script, code = tags_of(
        [
            "Concepts in C++20 give a confusing error",
            "At what time does the T-shirt shop open?",
            "Why is my page blank?\nI added a <script> next to a </div>. The rest is written in JavaScript.",
            "What is the difference between `<div>` and `<span>`?",
        ],
        names,
    )
    assert (versioned["C++"], versioned.get("C") == "apply") == ("apply", False)
    assert "AT&T" not in shop
    assert "JavaScript" in script
    assert code.keys() & {"HTML", "CSS"}


def test_boilerplate_quotes_and_foreign_sentences_do_not_speak_for_a_question(tags_of):
    coin, rocket, quoting, mixed, terse = tags_of(
        [
            f"Will it happen?\n{NOTICE}Resolves yes if Bitcoin, the cryptocurrency, trades over $200,000.",
            f"Will it work this time?\n{NOTICE}The rocket must reach orbit and land on the Moon.",
            "Will the measles outbreak get worse?\n[quote=a]Cryptocurrency will double.[/quote]"
            "Vaccination keeps falling.",
            "Will Bitcoin hit a record?\n比特币会在今年年底之前创下历史新高吗？",
            "US GDP up in Q3?",
        ],
        demo=True,
    )
    assert (coin["Cryptocurrency"], rocket["Space"]) == ("apply", "apply")
    assert "Cybersecurity" not in coin | rocket
    assert ("Public health" in quoting, "Cryptocurrency" in quoting) == (True, False)
    assert ("Cryptocurrency" in mixed, "Economy" in terse) == (True, True)


def test_a_name_in_another_sense_or_in_a_denial_is_not_applied(tags_of):
    cases = {
        "Is there enough disk space on my laptop?": "Space",
        "Is bone china safe in a dishwasher?": "China",
        "Will the Lakers trade their star player?": "Trade",
        "Will wheat prices rise next year?\nThis has nothing to do with cryptocurrency.": "Cryptocurrency",
        "Will any country other than China land people on the Moon?": "China",
    }
    found = dict(zip(cases, tags_of(list(cases), demo=True), strict=True))
    assert [text for text, name in cases.items() if found[text].get(name) == "apply"] == []


def applied(found):
    return {name for name, action in found.items() if action == "apply"}


def test_a_word_in_someone_elses_name_does_not_apply_its_tag(tags_of):
    others = {
        "Will Paris Hilton launch a new perfume?": "Paris",
        "Will Denzel Washington win a third Oscar?": "Washington",
        "Will a Whitney Houston song return to the charts?": "Houston",
        "Will Michael Jordan buy another team?": "Jordan",
        "Will Steve Smith score a century in the Ashes?": "Will Smith",
    }
    own = {
        "Will Paris ban cars from its centre?": "Paris",
        "Will the Paris Olympics make a profit?": "Paris",
        "Will Joe Biden publish a memoir?": "Biden",
        "Is Will Smith making another film?": "Will Smith",
    }
    cases = others | own
    found = tags_of(list(cases), [*dict.fromkeys(cases.values()), "Weather", "Music", "Travel", "Science"])
    assert [text for text, each in zip(cases, found, strict=True) if cases[text] in applied(each)] == list(
        own
    )


def test_a_status_is_not_applied_because_the_text_holds_its_word(tags_of):
    names = ["duplicate: This already exists", "invalid", "blocked", "stale", "documentation", "Security"]
    texts = ["Remove duplicate rows", "An invalid state", "Blocked by the firewall", "A stale cache entry"]
    *statuses, topic = tags_of([*texts, "The documentation is out of date"], names)
    assert (set().union(*map(applied, statuses)) - {"Security"}, applied(topic)) == (set(), {"documentation"})


def test_a_form_tags_by_its_ticked_box(tags_of):
    def form(title, ticked):
        areas = ["Cryptocurrency", "Elections", "Football", "Space", "Music"]
        return "\n".join([title, "### Area", *(f"- [{'x' if a == ticked else ' '}] {a}" for a in areas)])

    found = tags_of([form("Will the band reunite?", "Music"), form("Will wheat prices rise?", "")], demo=True)
    assert list(map(applied, found)) == [{"Music", "Culture"}, {"Food and farming"}]


def test_a_broad_tag_is_not_crowded_out_by_a_narrow_one(tags_of):
    names = "Sports NFL NBA Crypto Bitcoin Ethereum Politics Elections Science Business Music Health".split()
    cases = {
        "Who wins Sunday night's NFL game?": {"NFL", "Sports"},
        "Will an NFL quarterback throw for 6,000 yards?": {"NFL", "Sports"},
        "Will the Lakers make the NBA playoffs?": {"NBA", "Sports"},
        "Will Bitcoin pass $200k?": {"Bitcoin", "Crypto"},
        "Will Ethereum fees fall?": {"Ethereum", "Crypto"},
        "Who wins the next presidential election?": {"Elections", "Politics"},
    }
    found = list(zip(cases.values(), tags_of(list(cases), names), strict=True))
    assert all(wanted <= each.keys() for wanted, each in found)
    assert sum(wanted == applied(each) for wanted, each in found) >= 4


@pytest.mark.parametrize("keywords", [[], ["Brazil"]])
def test_a_new_tag_is_applied_where_a_title_names_it_and_junk_gets_nothing(tags_of, keywords):
    junk = ["asdf qwer zxcv", "test test test", "Happy birthday to my aunt", "How do I knit a sock?", "???"]
    assert not set().union(*map(applied, tags_of(junk, demo=True)))
    tagger.configure_tag(Tag.objects.create(name="Brazil"), keywords=keywords)
    endings = ["cut its interest rate", "win the World Cup", "elect a new president", "end deforestation"]
    for ending in endings:
        found = tagger.suggest(f"Will Brazil {ending} by 2031?", source=Question)
        assert "Brazil" in {suggestion.name for suggestion in found if suggestion.action == "apply"}


def test_emoji_as_names(tags_of):
    emoji = ["🚀", "⚽", "🍕", "📚"]
    texts = ["Happy birthday 🎂", "To the moon 🚀", "Will a rocket reach Mars?"]
    cake, moon, mars = tags_of(texts, [*emoji, "Music", "Money", "Health", "Travel"])
    assert not cake.keys() & emoji
    assert next(iter(moon)) == next(iter(mars)) == "🚀"
    call_command("tagger_audit", source="questions.question.tags", verbosity=0, stdout=StringIO())
    assert not TagFinding.objects.filter(kind="duplicate")


def test_turkish_capitals(tags_of, settings):
    settings.LANGUAGE_CODE = "tr"
    names = ["İklim", "Işık kirliliği", "İstanbul", "Irak", "İran", "Ekonomi", "Futbol", "Sağlık", "Uzay"]
    shouted = ["IŞIK KİRLİLİĞİ ARTACAK MI?", "SAĞLIK HARCAMALARI ARTACAK MI?"]
    *found, light, health = tags_of(
        [*shouted, "Işık kirliliği artacak mı?", "Sağlık harcamaları artacak mı?"], names
    )
    assert found == [light, health]
    assert [[name for name in each if each[name] == "apply"] for each in found] == [
        ["Işık kirliliği"],
        ["Sağlık"],
    ]


def test_a_site_with_several_languages_is_tagged_in_all(tags_of, settings):
    settings.LANGUAGES = [("en", "English"), ("es", "Spanish"), ("ru", "Russian")]
    texts = ["Will a rocket reach Mars?", "¿Llegará un cohete a Marte?", "Долетит ли ракета до Марса?"]
    assert [found.get("Space") for found in tags_of(texts, demo=True)] == ["apply"] * 3


def test_the_documented_encoder_tags(site, configure, monkeypatch):
    (code,) = (code for _, code in blocks("docs/encoders.md") if "LetterEncoder" in code)
    exec(code, vars(module := ModuleType("letters")))
    monkeypatch.setitem(sys.modules, "letters", module)
    configure(ENCODER="python:letters.LetterEncoder")
    question = site.ask("Volcano")
    tagger.drain()
    assert site.states(question)["Volcano"] == "suggested"
