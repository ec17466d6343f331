"""`make demo` as a new user meets it: real services, worker, encoder, web server and browser."""

import os
import re
import signal
import subprocess
import sys
from itertools import takewhile

import pytest
from playwright.sync_api import expect

from config.datadir import CHECKOUT

pytestmark = [pytest.mark.e2e, pytest.mark.browser]

OWN_SETTINGS = ("DATABASE_URL", "CELERY_BROKER_URL", "DJANGO_SETTINGS_MODULE", "PLATFORM_LANGUAGE")


@pytest.fixture
def demo(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name not in OWN_SETTINGS}
    environment["PLATFORM_DATA_DIR"] = str(tmp_path)
    command = [sys.executable, CHECKOUT / "manage.py", "demo", "--port", "0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.terminate()


def test_a_question_asked_on_the_demo_gets_its_tag(demo, browser, tmp_path):
    banner = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
    url, password = re.search(r"Site: +(\S+).*password (\S+)", banner, re.DOTALL).groups()
    page = browser.new_page(base_url=url)
    page.goto("/ask/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Question", exact=True).fill(
        "Will NASA launch a rocket to the Moon from a space station?"
    )
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator("#tags .chip.machine", has_text="Space")).to_be_visible(timeout=90_000)
    page.close()

    sockets = (tmp_path / "services" / "sockets").readlink()
    demo.send_signal(signal.SIGINT)
    demo.communicate(timeout=60)  # returns only once no process of the demo holds the pipe
    assert demo.returncode == 0
    assert not sockets.exists()
