"""Moves tags and questions between files and the site."""
