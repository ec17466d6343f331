"""Compile an encoder into a folder, for TAGGER["ENCODER"]. It needs no settings and no database."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from tagger.ml.encoders import EncoderError, default_model
from tagger.ml.encoders.loading import compile_into


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m tagger.compile", description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--model", help="a sentence-transformers model, by name or folder")
    which.add_argument("--language", default="en", help="take the default model for this language (en)")
    options = parser.parse_args(arguments)
    try:
        manifest = compile_into(options.folder, options.model or default_model(options.language))
    except EncoderError as error:
        sys.exit(str(error))
    print(f"{manifest.model} is compiled, as {manifest.precision}, in {options.folder.absolute()}")


if __name__ == "__main__":
    main()
