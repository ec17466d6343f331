"""The real protocol against llama.cpp's server, with a model too small to be judged on its answers."""

import shutil
import socket
import subprocess
from urllib.request import urlopen

import pytest

from tagger.advisor.cases import sample_case
from tagger.advisor.protocol import Fault
from tagger.advisor.server import Server
from tagger.models import Advice
from tagger.testing import settle
from tests.e2e.helpers import TITLES, wait_for

pytestmark = [pytest.mark.e2e, pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp")]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    from tests.e2e import small_model

    small_model.write(model := tmp_path_factory.mktemp("llama") / "small.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--port", str(port), "--ctx-size", "1536", "--parallel", "1", "--api-key", "sk-right"]
    server = subprocess.Popen(["llama-server", "--model", model, "--host", "127.0.0.1", *options])

    def is_ready():
        assert server.poll() is None
        try:
            return urlopen(f"http://127.0.0.1:{port}/health").status == 200
        except OSError:
            return False

    try:
        wait_for(is_ready)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def test_a_save_is_answered_in_the_schema(site, url, configure, monkeypatch):
    monkeypatch.setenv("TAGGER_ADVISOR_KEY", "sk-right")
    configure(ADVISOR=f"small@{url}", ADVISOR_TIMEOUT=180)
    site.ask(TITLES["Volcano"].format(30))
    settle()
    row = Advice.objects.get()
    assert (row.state, row.error, row.tokens > 200) == (Advice.State.ANSWERED, "", True)


@pytest.mark.parametrize(("key", "said"), [("sk-right", "too long"), ("sk-wrong", "refused the key")])
def test_its_refusals_are_told_apart(url, monkeypatch, key, said):
    monkeypatch.setenv("TAGGER_ADVISOR_KEY", key)
    fault = Server("small", url, 180, 3_500).complete(sample_case(3_000).prompt)
    assert isinstance(fault, Fault)
    assert said in str(fault)
