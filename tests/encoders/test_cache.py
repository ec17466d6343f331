"""The folder of a compiled model, when things go wrong with it."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tagger.ml import encoders
from tagger.ml.encoders import EncoderSpec, NotCompiled, loading
from tagger.ml.encoders.hub import hub_environment
from tagger.ml.encoders.manifest import GRAPH, Manifest, checksums
from tagger.ml.encoders.transformer import CompiledEncoder, TorchEncoder

pytestmark = pytest.mark.e2e

SPEC = EncoderSpec(encoders.default_model("en"), 64)


@pytest.fixture
def compiler(monkeypatch):
    """Stands in for the compiler's process with a copy of its real output. Set `fails` to lose the export."""
    encoders.load(SPEC)
    compiled = loading._folder(loading.default_cache(), SPEC.model, None)

    def run(command, **options):
        run.calls += 1
        folder = shutil.copytree(compiled, Path(command[-1]), dirs_exist_ok=True)
        if run.fails:
            (folder / GRAPH).unlink()
            replace(Manifest.read(folder), precision="torch", checksums=checksums(folder)).write(folder)
        return subprocess.CompletedProcess(command, 0, "", "")

    run.calls, run.fails = 0, False
    monkeypatch.setattr(loading.subprocess, "run", run)
    return run


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "manifest.json"])
def test_a_damaged_folder_is_compiled_again(tmp_path, compiler, name):
    expected = encoders.load(SPEC, cache=tmp_path).encode_tags(["Oil"])
    [path] = tmp_path.glob(f"*/{name}")
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"\xff" * 8)
    with pytest.raises(NotCompiled):
        encoders.load(SPEC, cache=tmp_path, allow_compile=False)
    assert (encoders.load(SPEC, cache=tmp_path).encode_tags(["Oil"]) == expected).all()


def test_a_failed_export_is_tried_again_but_not_at_every_start(tmp_path, compiler, monkeypatch):
    compiler.fails = True
    for _ in range(loading.EXPORT_ATTEMPTS + 1):
        assert isinstance(encoders.load(SPEC, cache=tmp_path), TorchEncoder)
    assert compiler.calls == loading.EXPORT_ATTEMPTS
    compiler.fails = False
    monkeypatch.setattr(loading, "SECONDS_A_DAY", 0)
    assert isinstance(encoders.load(SPEC, cache=tmp_path), CompiledEncoder)


def test_a_wait_without_limit_is_bounded_for_the_hubs_client(monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "9" * 10)
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "30")
    assert {
        "HF_HUB_ETAG_TIMEOUT": "1800",
        "HF_HUB_DOWNLOAD_TIMEOUT": "30",
    }.items() <= hub_environment().items()
