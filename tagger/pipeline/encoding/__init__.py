"""Which encoder serves a source, and its stored vectors."""
