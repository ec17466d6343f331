"""Text to unit vectors. Importing this package loads no runtime."""

from tagger.ml.encoders.base import (
    MAX_TOKENS,
    Encoded,
    Encoder,
    EncoderError,
    EncoderSpec,
    NotCompiled,
    default_model,
    unit,
)
from tagger.ml.encoders.loading import load

__all__ = [
    "MAX_TOKENS",
    "Encoded",
    "Encoder",
    "EncoderError",
    "EncoderSpec",
    "NotCompiled",
    "default_model",
    "load",
    "unit",
]
