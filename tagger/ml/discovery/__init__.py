"""Finds what a vocabulary lacks and what is wrong with it. docs/vocabulary.md describes the methods."""
