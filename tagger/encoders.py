"""What a site needs to write an encoder of its own. docs/encoders.md describes it."""

from tagger.ml.encoders import Encoded, Encoder, EncoderError, unit

__all__ = ["Encoded", "Encoder", "EncoderError", "unit"]
