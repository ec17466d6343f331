import sys
from pathlib import Path

import pytest

from tests.quick_start import ROOT, blocks, follow


@pytest.mark.e2e
def test_the_quick_start_tags_a_question(tmp_path):
    def use_the_checkout(command, environment):
        environment["PYTHONPATH"] = str(ROOT)

    assert "Space" in follow(tmp_path, Path(sys.executable).parent, use_the_checkout)


def test_the_readmes_code_is_the_quick_starts():
    in_the_readme = [block for block in blocks("README.md") if block[0] == "python"]
    assert in_the_readme
    assert set(in_the_readme) <= set(blocks("docs/quick-start.md"))
