import pytest

from tagger.files import FileError, read_questions


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def read(write):
    return lambda name, content, **options: list(read_questions(write(name, content), **options))


@pytest.fixture
def refusal(read):
    def message(name, content, **options):
        with pytest.raises(FileError) as caught:
            read(name, content, **options)
        return str(caught.value)

    return message
