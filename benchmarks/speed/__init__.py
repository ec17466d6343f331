"""Speed, measured side by side. docs/benchmarks.md has the figures."""
