"""Hosts of every supported shape."""
