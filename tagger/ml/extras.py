"""The parts of the package that are installed on request."""

from importlib.util import find_spec

MODULES = {
    "compile": ("onnx", "sentence_transformers", "torch"),
    "discovery": ("sklearn",),
    "gensim": ("gensim",),
    "advisor": ("httpx2",),
}


def is_installed(extra: str) -> bool:
    return all(map(find_spec, MODULES[extra]))


def how_to_install(extra: str) -> str:
    return f'Install the tagger with its extra "{extra}", as in: pip install "path/to/tagger[{extra}]"'
