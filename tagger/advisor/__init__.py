"""Asking a language model: about saved questions, to teach the scorer, and for the vocabulary."""
