"""Loaded encoders, stored vectors, and the search for similar ones."""
