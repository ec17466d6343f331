"""Reads questions and tags from CSV, TSV, JSON, JSON Lines and xlsx files. See docs/files.md."""

from tagger.files.cells import names_cell, spreadsheet_cell
from tagger.files.errors import FileError
from tagger.files.options import add_file_arguments, file_options
from tagger.files.rows import QuestionRow, TagRow, read_questions, read_tags
from tagger.files.vocabulary import Vocabulary

__all__ = [
    "FileError",
    "QuestionRow",
    "TagRow",
    "Vocabulary",
    "add_file_arguments",
    "file_options",
    "names_cell",
    "read_questions",
    "read_tags",
    "spreadsheet_cell",
]
