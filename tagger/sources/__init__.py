"""How a host's questions and tags are read and written."""

from tagger.sources.base import Source
from tagger.sources.registry import SourceRef, all_sources, get_source, register, sources_of
from tagger.sources.texts import Text, read_texts

__all__ = ["Source", "SourceRef", "Text", "all_sources", "get_source", "read_texts", "register", "sources_of"]
