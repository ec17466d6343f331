"""The real default encoders, and small models saved to a folder."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from django.core.management import call_command
from sentence_transformers import SentenceTransformer

import questions
import tagger
from tagger.ml import encoders
from tagger.ml.encoders import EncoderError, EncoderSpec, NotCompiled
from tagger.ml.encoders.transformer import TorchEncoder
from tests.hosts.drivers import HOSTS, stocked

pytestmark = pytest.mark.e2e

ENGLISH = EncoderSpec(encoders.default_model("en-gb"), 64)
TEXTS = [
    "Oil",
    "How long can cooked rice stay in the fridge?",
    "WILL THE GOVERNMENT CALL AN EARLY ELECTION?",
    "Will unemployment exceed 6% in 2030?\n" + "It resolves on the first figure that is published. " * 9,
]


@pytest.fixture(scope="module")
def english():
    return encoders.load(ENGLISH, threads=2)


def test_the_compiled_model_matches_the_original(english):
    original = SentenceTransformer(ENGLISH.model, device="cpu").float()
    original.max_seq_length = ENGLISH.max_tokens
    texts = [text.replace("\n", " ") for text in TEXTS]  # a title is read as it is
    cosines = (encoders.unit(original.encode(texts)) * english.encode_questions(texts).vectors).sum(axis=1)
    assert english.manifest.precision == "int8"
    assert cosines.min() >= 0.99


def test_a_vector_does_not_depend_on_its_batch(english):
    alone = [english.encode_questions([text]).vectors[0] for text in TEXTS]
    assert np.array_equal(alone, english.encode_questions(TEXTS).vectors)


def test_other_languages_and_gibberish_are_unreadable(english):
    unreadable = [
        "明年的粮食产量会超过今年吗？",
        "Вырастет ли цена нефти в следующем году?",
        "Est-ce que le prix du pétrole dépassera les 100 dollars avant la fin de l'année ?",
        "xkqj vbnrt zzgh qwpl mnbv",
    ]
    terse = [
        "La Liga: El Clasico winner 2027?",
        "US GDP up in Q3?",
        "BTC > 200k?",
        "Serie A: Inter vs Juventus",
    ]
    assert english.encode_questions([*TEXTS, *terse]).readable.all()
    mixed = english.encode_questions(
        ["Will oil rise?", "Will oil rise?\nВырастет ли цена нефти в этом году?"]
    )
    assert mixed.readable.all()
    assert np.array_equal(*mixed.vectors)
    assert not english.encode_questions(unreadable).readable.any()


def test_a_compiled_model_starts_without_torch(english):
    code = (
        "import os, sys; from tagger.ml.encoders import *;"
        f"load({ENGLISH!r}, allow_compile=False).encode_tags(['a']);"
        "print('torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=Path(tagger.__file__).parents[1], text=True
    )
    assert output.split() == ["False", "1"]


def test_a_folder_with_prompts_runs_alike_compiled_and_on_torch(tmp_path):
    folder = tmp_path / "my model"
    original = SentenceTransformer(
        ENGLISH.model, device="cpu", prompts={"query": "find: ", "document": "text: "}
    )
    original.float().save(str(folder))
    spec = EncoderSpec(str(folder), 64)
    with pytest.raises(NotCompiled):
        encoders.load(spec, cache=tmp_path, allow_compile=False)
    compiled = encoders.load(spec, cache=tmp_path)
    plain = encoders.load(spec, cache=tmp_path, device="cpu:0")
    assert isinstance(plain, TorchEncoder)
    assert compiled.identity == plain.identity
    query, document = encoders.unit([original.encode_query("Oil"), original.encode_document("Oil")])
    for encoder in (compiled, plain):
        as_tag, as_question = encoder.encode_tags(["Oil"])[0], encoder.encode_questions(["Oil"]).vectors[0]
        assert as_tag @ query > max(0.99, as_tag @ document)
        assert as_question @ document > max(0.99, as_question @ query)


def test_a_missing_folder_is_named():
    with pytest.raises(EncoderError, match="/no/such/model does not exist"):
        encoders.load(EncoderSpec("/no/such/model", 64))


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("title", "body", "applied"),
    [
        (
            "Will Mount Etna erupt again this year?",
            "Lava from the volcano must reach the surface.",
            ["Volcano"],
        ),
        (
            "Will it happen?",
            "![](https://example.com/" + "a/" * 400 + ") <b>A volcano</b> erupts with lava.",
            None,
        ),
        ("How do I get a wine stain out of a wool carpet?", "", []),
        ("sdkfj weoiru xcmvn qpwoei", "", []),
        ("比特币明年会涨到二十万美元吗？", "", []),
    ],
)
def test_day_one_with_the_real_encoder(configure, title, body, applied):
    configure(ENCODER=None)
    suggestions = tagger.suggest(title, body, source=stocked(HOSTS["demo"]).source)
    if applied is None:
        assert suggestions[0].name == "Volcano"
    else:
        assert [suggestion.name for suggestion in suggestions if suggestion.action == "apply"] == applied


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("language", "title"), [("zh-hans", "富士山火山明年会喷发吗？"), ("ja", "桜島の火山は来年噴火しますか？")]
)
def test_other_languages_get_the_multilingual_model(configure, settings, language, title):
    configure(ENCODER=None)
    settings.LANGUAGE_CODE = language
    assert tagger.suggest(title, source=stocked(HOSTS["demo"]).source)[0].name == "Volcano"


@pytest.fixture
def demo(db, configure):
    configure(ENCODER=None)
    folder = Path(questions.__file__).with_name("demo")
    call_command("import_tags", folder / "tags.csv", verbosity=0)
    call_command("import_questions", folder / "questions.csv", verbosity=0)
    tagger.train(HOSTS["demo"].source)
    return HOSTS["demo"]


def test_a_subject_without_a_tag_is_not_forced_into_the_nearest(demo):
    tagger.retag(demo.source, inline=True)
    eruptions = demo.source.questions().filter(title__icontains="erupt")
    assert len(eruptions) >= 3
    assert sum(bool(demo.names(question)) for question in eruptions) <= len(eruptions) / 4


def test_negative_keywords_work_by_meaning_and_an_unrelated_one_changes_nothing(demo):
    def confidence(name, title):
        return {s.name: s.confidence for s in tagger.suggest(title, source=demo.source, top=30)}[name]

    cases = [
        ("Climate", "Will 2030 be the hottest year on record?"),
        ("Python", "What does a ball python eat?"),
    ]
    python = demo.make_tag("Python")
    before = [confidence(*case) for case in cases]
    tagger.configure_tag(demo.tag("Climate"), negative_keywords=["pizza"])
    tagger.configure_tag(python, negative_keywords=["snake"])
    after = [confidence(*case) for case in cases]
    assert after[0] == pytest.approx(before[0], abs=0.05)
    assert after[1] < before[1] / 4
