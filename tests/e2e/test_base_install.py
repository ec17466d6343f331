"""A compiled folder, in processes that have no torch, no network and no home."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from django.db import connections

from tagger.compile import main as compile_folder
from tagger.ml import encoders
from tagger.ml.encoders import EncoderSpec, NotCompiled, legibility, loading
from tests.e2e.conftest import ROOT
from tests.e2e.helpers import TITLES
from tests.hosts.drivers import HOSTS, stocked

pytestmark = pytest.mark.e2e

WITHOUT_EXTRAS = """
import sys, django.core.management
sys.modules.update(dict.fromkeys(["torch", "transformers", "onnx", "gensim", "httpx2", "sklearn"]))
django.core.management.execute_from_command_line(["manage.py", *sys.argv[1:]])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    compile_folder([str(made := tmp_path_factory.mktemp("compiled"))])
    return made


def test_it_tags_from_the_folder_also_in_an_ascii_locale(transactional_db, folder, tmp_path):
    site = stocked(HOSTS["demo"])
    site.make_tag("Café culture")
    keys = ("ENGINE", "NAME", "USER", "PASSWORD", "HOST", "PORT", "OPTIONS")
    environment = {
        "HOME": str(tmp_path / "missing"),
        "HF_HUB_OFFLINE": "1",
        "LC_ALL": "C",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
        "DJANGO_SETTINGS_MODULE": "tests.settings",
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "platform")]),
        "PLATFORM_DATA_DIR": str(tmp_path),
        "TEST_DATABASES": json.dumps(
            {db.alias: {k: db.settings_dict[k] for k in keys} for db in connections.all()}
        ),
        "TEST_TAGGER": json.dumps({"ENCODER": str(folder), "DISPATCH": "tagger.testing.ignore"}),
    }

    def manage(*arguments):
        command = [sys.executable, "-c", WITHOUT_EXTRAS, *arguments]
        return subprocess.check_output(command, env=environment, encoding="utf-8")

    question = site.ask(TITLES["Volcano"].format(30))
    manage("check", "--fail-level=WARNING")
    manage("tagger_retag", "--inline", f"--source={site.source.name}")
    assert site.names(question) == {"Volcano"}
    for command in ("tagger_keywords", "tagger_audit", "tagger_status"):
        manage(command, f"--source={site.source.name}")
    printed = manage("tagger_suggest", "--text=Is café culture dying?", f"--source={site.source.name}")
    assert printed.count("afé culture") == 2
    assert not (tmp_path / "missing").exists()


def test_the_folder_is_the_same_encoder_as_its_model(folder):
    by_name, by_folder = (
        encoders.load(EncoderSpec(str(m), 40)) for m in (encoders.default_model("en"), folder)
    )
    assert by_name.identity == by_folder.identity


def test_a_damaged_folder_is_named_and_another_is_never_overwritten(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "model.onnx").write_bytes(b"")
    with pytest.raises(encoders.EncoderError, match="Compile it again"):
        encoders.load(EncoderSpec(str(copy), 40))
    with pytest.raises(SystemExit, match="holds other files"):
        compile_folder([str(tmp_path)])


def test_a_web_process_without_the_folder_or_a_home_leaves_it_to_a_worker(tmp_path, monkeypatch):
    def no_home():
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(loading.Path, "home", no_home)
    for model in (tmp_path / "missing", encoders.default_model("en")):
        with pytest.raises(NotCompiled):
            encoders.load(EncoderSpec(str(model), 40), allow_compile=False)


def test_downloads_go_to_the_cache_folder(tmp_path, monkeypatch):
    for name in ("HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "missing"))
    encoders.load(EncoderSpec(encoders.default_model("en"), 40), cache=tmp_path / "cache")
    assert list((tmp_path / "cache" / "downloads").rglob("model.safetensors"))
    assert not (tmp_path / "missing").exists()


def test_two_downloads_of_a_folder_are_one_revision(tmp_path):
    from tagger.ml.encoders.compiler import _resolve_revision

    for name, weights in (("a", "1"), ("b", "1"), ("c", "2")):
        (records := tmp_path / name / ".cache" / "huggingface").mkdir(parents=True)
        (records / "model.safetensors.metadata").write_text(name)
        (tmp_path / name / "README.md").write_text(name)
        (tmp_path / name / "model.safetensors").write_text(weights)
    first, second, other = (_resolve_revision(str(tmp_path / name), None) for name in "abc")
    assert first == second != other


def test_telling_a_foreign_text_needs_no_temporary_folder(folder, monkeypatch):
    legibility._identifier.cache_clear()
    monkeypatch.setattr("tempfile.tempdir", "/nonexistent")
    texts = ["Will it rain?", "Wird es morgen in München regnen oder schneien?"]
    assert encoders.load(EncoderSpec(str(folder), 40)).encode_questions(texts).readable.tolist() == [
        True,
        False,
    ]
