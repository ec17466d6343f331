class FileError(Exception):
    """A file can't be read. The message names the place, the cause and, where there is one, the fix."""


class CellError(ValueError):
    """One value can't be read. It becomes a FileError where its place is known."""


def excerpt(value: object, length: int = 80) -> str:
    """A value as an error message quotes it."""
    text = repr(value)
    return text if len(text) <= length else f"{text[:length]}..."
