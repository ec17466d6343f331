import io
import json

import pytest
from django.core.management import call_command

from questions.models import Tag


@pytest.fixture
def run(db, tmp_path):
    """Run an import command on a file with this content, and return what it printed."""

    def run_command(command, content, *arguments, name="rows.jsonl"):
        path = tmp_path / name
        text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
        path.write_bytes(text.encode())
        output = io.StringIO()
        call_command(command, path, *arguments, stdout=output, stderr=io.StringIO())
        return output.getvalue()

    return run_command


@pytest.fixture
def tags(db):
    return {name: Tag.objects.create(name=name) for name in ("Space", "Elections", "Football", "Inflation")}


@pytest.fixture
def author(django_user_model):
    return django_user_model.objects.create_user("author")
