"""Text as the encoder and the scorer read it."""
