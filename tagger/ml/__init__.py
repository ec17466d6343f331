"""Text, encoders, scoring, discovery and evaluation. Nothing here knows Django."""
