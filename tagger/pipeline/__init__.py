"""The one road that a question travels: read, encode, score, decide, write."""
