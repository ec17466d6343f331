"""Measures predictions against people's labels, and reports the result. See docs/evaluating.md."""
