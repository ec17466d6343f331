"""Bulk runs: retagging, deciding, merging and undoing."""
