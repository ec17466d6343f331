"""Reads questions and tags from CSV, TSV, JSON, JSON Lines and xlsx files. See docs/files.md."""

from tagger.files.cells import name_key, spreadsheet_cell
from tagger.files.errors import FileError
from tagger.files.options import add_file_arguments, file_options
from tagger.files.rows import QuestionRow, TagRow, read_questions, read_tags

__all__ = [
    "FileError",
    "QuestionRow",
    "TagRow",
    "add_file_arguments",
    "file_options",
    "name_key",
    "read_questions",
    "read_tags",
    "spreadsheet_cell",
]
