import gzip
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import tagger
from tagger.embeddings import loading
from tagger.embeddings.store import dump_arrays, load_arrays
from tagger.ml.encoders import EncoderError
from tagger.ml.encoders.trained import TRAINED
from tagger.ml.encoders.wordvectors import WordVectorEncoder
from tagger.models import EncoderRecord, Job, ModelVersion, OutboxEntry
from tagger.tagging import predictor
from tagger.testing import settle
from tagger.training.trainer import train
from tests.discovery.conftest import command, stock
from tests.discovery.subjects import ENCODER, WORDS, site_texts
from tests.extras import needs_gensim
from tests.hosts.drivers import HOSTS

pytestmark = needs_gensim

SUBJECTS, PAIRS, _ = site_texts(20)
TEXTS = [title for title, _ in PAIRS]


@pytest.fixture
def glove(tmp_path):
    """Each word lies near its subject."""
    words = {word.lower(): subject for subject, own in WORDS.items() for word in [subject, *own]}
    vectors = ENCODER.encode_tags([f"{word} {subject}" for word, subject in words.items()])
    file = tmp_path / "glove.txt"
    file.write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in zip(words, vectors, strict=True)))
    return file


def assert_tells_subjects_apart(encoder):
    encoded = encoder.encode_questions([*TEXTS, "Quokkas juggle marmalade"])
    nearest = (encoded.vectors[:-1] @ encoder.encode_tags(list(WORDS)).T).argmax(axis=1)
    assert [list(WORDS)[index] for index in nearest] == SUBJECTS
    assert encoded.readable.tolist() == [True] * len(TEXTS) + [False]


@pytest.mark.parametrize("name", TRAINED)
def test_a_trained_encoder_gives_the_same_vectors_in_any_order_and_process(name, tmp_path):
    encoder = TRAINED[name].fit(TEXTS, "en")
    assert_tells_subjects_apart(encoder)
    vectors = encoder.encode_tags(TEXTS)
    loaded = TRAINED[name](load_arrays(dump_arrays(encoder.arrays)), "en")
    assert loaded.identity == encoder.identity != TRAINED[name].fit(TEXTS[1:], "en").identity
    assert (loaded.encode_tags(TEXTS[::-1])[::-1] == vectors).all()

    (tmp_path / "arrays.npz").write_bytes(dump_arrays(encoder.arrays))
    script = (
        "import sys, numpy; from tagger.ml.encoders.trained import TRAINED;"
        "encoder = TRAINED[sys.argv[1]](dict(numpy.load(sys.argv[2])), 'en');"
        "sys.stdout.buffer.write(encoder.encode_tags(sys.argv[3:]).tobytes())"
    )
    arguments = [sys.executable, "-c", script, name, tmp_path / "arrays.npz", TEXTS[5]]
    assert (
        subprocess.check_output(arguments, env={**os.environ, "PYTHONHASHSEED": "7"}) == vectors[5].tobytes()
    )


@pytest.mark.parametrize("name", TRAINED)
@pytest.mark.parametrize("texts", [[], ["the"], ["lava"], ["", "火山が噴火する", "火山"]])
def test_a_trained_encoder_fits_on_next_to_nothing(name, texts):
    vectors = TRAINED[name].fit(texts, "ja").encode_tags(["lava", "火山", ""])
    assert np.isfinite(vectors).all()
    assert vectors.any(axis=1).tolist() == ["lava" in texts, "火山" in texts, False]


def test_every_format_of_word_vectors_reads_alike(glove):
    from gensim.models import KeyedVectors

    keyed = KeyedVectors.load_word2vec_format(glove, no_header=True)
    keyed.save_word2vec_format(str(glove.with_name("a.vec")))
    keyed.save_word2vec_format(str(glove.with_name("b.bin")), binary=True)
    glove.with_name("c.bin.gz").write_bytes(gzip.compress(glove.with_name("b.bin").read_bytes()))
    loaded = [WordVectorEncoder(file, "en") for file in glove.parent.iterdir()]
    assert_tells_subjects_apart(loaded[0])
    assert (len(loaded), len({encoder.identity for encoder in loaded})) == (4, 1)


def test_a_fasttext_model_reads(tmp_path):
    from gensim.models.fasttext import FastText, save_facebook_model

    model = FastText([["lava", "crater"]], vector_size=8, min_count=1, bucket=10, workers=1)
    save_facebook_model(model, str(tmp_path / "model.bin"))
    assert WordVectorEncoder(tmp_path / "model.bin", "en").encode_questions(["Lava"]).readable.all()


@pytest.mark.parametrize(
    "content", [b"", b"just some words\nand more", pickle.dumps([1]), b"a nan 1\n", b"5 2\na 1 2\n"]
)
def test_other_files_are_refused_by_name(tmp_path, content):
    (tmp_path / "odd.txt").write_bytes(content)
    with pytest.raises(EncoderError, match=r"odd\.txt is not a word2vec"):
        WordVectorEncoder(tmp_path / "odd.txt", "en")


@pytest.mark.parametrize("name", [*TRAINED, "word-vectors"])
def test_they_only_suggest_until_labels_have_calibrated_them(site, configure, glove, name):
    configure(ENCODER=f"{name}:{glove}" if name == "word-vectors" else name)
    asked = stock(site, 30)
    tags = {subject: site.make_tag(subject) for subject in WORDS}
    early = site.ask("Volcano eruption with lava")
    settle()
    assert site.states(early)["Volcano"] == "suggested"
    assert not site.names(early)

    for subject, questions in asked.items():
        for question in questions:
            question.tags.add(tags[subject])
    settle()
    train(site.source)
    loading._loaded.clear()  # as in another process
    predictor._predictors.clear()
    late = site.ask("Volcano eruption with magma and lava")
    settle()
    assert site.names(late) == {"Volcano"}


@pytest.mark.parametrize("name", TRAINED)
def test_a_save_before_the_first_fit_is_tagged_after_it_and_growth_refits(site, configure, name):
    configure(ENCODER=name)
    stock(site, 10, tagged=["Volcano", "Bitcoin"], subjects=["Volcano", "Bitcoin"])
    question = site.ask("Eruption, lava and magma")
    tagger.drain()
    assert not OutboxEntry.objects.exists()
    assert site.states(question) == {}
    settle()
    assert site.states(question) == {"Volcano": "suggested"}

    first = ModelVersion.objects.live(site.source).encoder_id
    train(site.source)
    assert ModelVersion.objects.live(site.source).encoder_id == first
    stock(site, 10, subjects=["Football", "Vaccine"])
    assert {topic["name"] for topic in command(site, "tagger_topics")} == {"Football", "Vaccine"}
    assert ModelVersion.objects.live(site.source).encoder_id != first


def test_sources_over_the_same_questions_keep_their_own_encoders(db, configure):
    configure(ENCODER="lsi")
    for title in TEXTS[:5]:
        HOSTS["through"].ask(title)
    settle()
    assert not Job.objects.using("desk").exclude(error="")
    models = EncoderRecord.objects.using("desk").filter(versions__live=True).values_list("model", flat=True)
    assert sorted(models) == ["lsi:desk.ticket.labels", "lsi:desk.ticket.teams"]
