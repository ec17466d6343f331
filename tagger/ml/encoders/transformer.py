"""Sentence-transformers models, on the compiled runtime or on torch."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from tagger.ml.encoders import legibility
from tagger.ml.encoders.base import Encoded, Encoder, EncoderSpec, Vectors, unit
from tagger.ml.encoders.hub import hub_environment
from tagger.ml.encoders.manifest import GRAPH, LEGIBILITY, TOKENIZER, Manifest
from tagger.ml.text.stopwords import condense

# Tokenizing a whole body costs more than encoding its start. Tokens average four or five characters.
CHARACTERS_PER_TOKEN = 8


def open_session(graph: Path) -> Any:
    # ONNX Runtime reports usage to its makers unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        str(graph),
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # the fused kernel is slower than its parts
    )


def run_session(session: Any, token_ids: Sequence[int]) -> Vectors:
    vector: Vectors = session.run(None, {"ids": np.array([token_ids], dtype=np.int64)})[0][0]
    return vector


class Tokens(NamedTuple):
    text: str
    #: With the prompt's.
    ids: list[int]


class TransformerEncoder(Encoder):
    """Questions are the documents and tags the queries that look for them."""

    def __init__(self, folder: Path, spec: EncoderSpec) -> None:
        self.manifest = manifest = Manifest.read(folder)
        self.max_tokens, self._language = min(spec.max_tokens, manifest.max_tokens), spec.language
        self.revision = manifest.revision
        # The revision stands for a folder's content, so the folder may move.
        name = "folder" if Path(manifest.model).is_absolute() else manifest.model
        self.identity = (
            f"{name}@{manifest.revision} tokens={self.max_tokens} "
            f"prompts={manifest.query_prompt!r},{manifest.document_prompt!r}"
        )
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self.max_tokens)
        self._legibility = np.load(folder / LEGIBILITY)
        self._prompt_end = max(len(self._tokenizer.encode(manifest.document_prompt.strip()).ids) - 1, 0)

    def encode_questions(self, texts: Sequence[str]) -> Encoded:
        read = [self._read(text) for text in texts]
        vectors = self._encode([tokens for tokens, _ in read], self.manifest.document_prompt)
        return Encoded(vectors, np.array([readable for _, readable in read], dtype=bool))

    def encode_tags(self, texts: Sequence[str]) -> Vectors:
        prompt = self.manifest.query_prompt
        return self._encode([self._tokenize(prompt, text) for text in texts], prompt)

    def _read(self, text: str) -> tuple[Tokens, bool]:
        """The title, and the body's content words unless only the title is legible."""
        title, _, body = text.partition("\n")
        prompt, gist = self.manifest.document_prompt, condense(body, title, self._language, self.max_tokens)
        tokens = self._tokenize(prompt, f"{title}\n{gist}".strip())
        if legibility.is_clear(self._legibility, tokens.ids[self._prompt_end :]) or self._is_legible(body):
            return tokens, True
        return (self._tokenize(prompt, title), True) if self._is_legible(title) else (tokens, False)

    def _is_legible(self, text: str) -> bool:
        english_only = self.manifest.english_only
        return legibility.is_legible(self._legibility, self._tokenizer, text, english_only=english_only)

    def _tokenize(self, prompt: str, text: str) -> Tokens:
        text = text[: self.max_tokens * CHARACTERS_PER_TOKEN]
        return Tokens(text, self._tokenizer.encode(prompt + text).ids)

    @abstractmethod
    def _encode(self, texts: Sequence[Tokens], prompt: str) -> Vectors: ...


class CompiledEncoder(TransformerEncoder):
    """Runs one text at a time on each thread.

    Nothing is padded, and int8 ranges are the text's own, so a vector never depends on its batch.
    """

    def __init__(self, folder: Path, spec: EncoderSpec, threads: int) -> None:
        super().__init__(folder, spec)
        self._session = open_session(folder / GRAPH)
        self._threads = threads

    def _encode(self, texts: Sequence[Tokens], prompt: str) -> Vectors:
        alone = min(self._threads, len(texts)) <= 1
        each: Any = map if alone else _pool(self._threads, os.getpid()).map
        return unit(list(each(lambda text: run_session(self._session, text.ids), texts)))


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Shared, so that callers on several threads don't outnumber the cores. A fork gets its own."""
    return ThreadPoolExecutor(threads, "tagger-encoder")


class TorchEncoder(TransformerEncoder):
    """For GPUs, and for models that don't export."""

    def __init__(
        self, folder: Path, spec: EncoderSpec, threads: int, device: str, downloads: str | None = None
    ) -> None:
        super().__init__(folder, spec)
        import torch

        torch.set_num_threads(threads)
        self._model = open_model(self.manifest.model, self.manifest.revision, device, downloads)
        self._model.max_seq_length = self.max_tokens

    def _encode(self, texts: Sequence[Tokens], prompt: str) -> Vectors:
        return unit(self._model.encode([text for text, _ in texts], prompt=prompt, show_progress_bar=False))


def open_model(model: str, revision: str | None, device: str, downloads: str | None = None) -> Any:
    os.environ.update(hub_environment())
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(model, revision=revision, device=device, cache_folder=downloads).float().eval()
