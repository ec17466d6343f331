"""Follows docs/quick-start.md, block by block, in a new project."""

import os
import re
import signal
import subprocess
from pathlib import Path

from localservices import attach

ROOT = Path(__file__).parents[1]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def follow(folder, programs, install, more_settings=""):
    """`programs` is an environment's bin folder, and `install` is given the page's pip command."""
    project = folder / "project"
    project.mkdir()
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("DJANGO_", "PYTHONPATH"))
    }
    with attach(folder) as services:
        environment = kept | {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "DATABASE_URL": services.database_url,
            "CELERY_BROKER_URL": services.broker_url,
        }
        options = {"cwd": project, "env": environment, "text": True}
        worker = printed = None
        try:
            for language, code in blocks("docs/quick-start.md"):
                if code.startswith("pip "):
                    install(code, environment)
                elif code.startswith("celery "):
                    worker = subprocess.Popen(code, shell=True, start_new_session=True, **options)
                elif language == "sh":
                    subprocess.run(["sh", "-ec", code], check=True, **options)
                elif code.startswith("# "):
                    with (project / code.split()[1]).open("a") as file:
                        file.write(code + more_settings * code.startswith("# mysite/settings.py"))
                elif language == "python":
                    shell = ["python", "manage.py", "shell", "--no-imports", "-c", code]
                    printed = subprocess.check_output(shell, timeout=600, **options)
                else:
                    assert printed == code
            subprocess.run(["python", "manage.py", "check", "--fail-level", "WARNING"], check=True, **options)
            subprocess.run(["python", "manage.py", "shell", "-c", ADMIN_WORKS], check=True, **options)
        finally:
            if worker:
                os.killpg(worker.pid, signal.SIGKILL)
                worker.wait()
    return printed


ADMIN_WORKS = """
from django.contrib.staticfiles import finders
from django.test import Client
import re
client = Client(headers={"host": "localhost"})
client.force_login(User.objects.create_superuser("admin"))
index = client.get("/admin/").text
pages = {*re.findall(r'href="(/admin/tagger/[^"]*)"', index), "/admin/questions/question/1/change/"}
assert len(pages) > 2, pages
for page in pages:
    response = client.get(page, follow=True)
    assert response.status_code == 200, page
    assert all(map(finders.find, re.findall(r'"/static/(tagger/[^"]*)"', response.text))), page
"""
