"""Sentence-transformers models, on the compiled runtime or on torch."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from tagger.ml.encoders import legibility
from tagger.ml.encoders.base import Encoded, Encoder, Vectors, unit
from tagger.ml.encoders.manifest import GRAPH, LEGIBILITY, TOKENIZER, Manifest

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
    # int8 products saturate on x86 processors that lack VNNI. The cure halves the speed of the others.
    processor = Path("/proc/cpuinfo")
    if not (processor.exists() and "vnni" in processor.read_text(encoding="utf-8")):
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(
        str(graph),
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # the fused kernel is slower than its parts
    )


def run_session(session: Any, token_ids: Sequence[int]) -> Vectors:
    vector: Vectors = session.run(None, {"ids": np.array([token_ids], dtype=np.int64)})[0][0]
    return vector


class TransformerEncoder(Encoder):
    """Questions are the documents and tags the queries that look for them."""

    def __init__(self, folder: Path, max_tokens: int) -> None:
        self.manifest = manifest = Manifest.read(folder)
        self.max_tokens = min(max_tokens, manifest.max_tokens)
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
        texts = [text[: self.max_tokens * CHARACTERS_PER_TOKEN] for text in texts]
        vectors, tokens = self._encode(texts, self.manifest.document_prompt)
        readable = [self._can_read(text, ids) for text, ids in zip(texts, tokens, strict=True)]
        return Encoded(vectors, np.array(readable, dtype=bool))

    def encode_tags(self, texts: Sequence[str]) -> Vectors:
        return self._encode(texts, self.manifest.query_prompt)[0]

    def _can_read(self, text: str, token_ids: list[int]) -> bool:
        if self.manifest.english_only and legibility.is_neighbour_of_english(text):
            return False
        if legibility.is_legible(self._legibility, token_ids[self._prompt_end :]):
            return True
        # Capitals shatter in a cased vocabulary, though its model reads them well enough.
        return legibility.is_legible(self._legibility, self._tokenizer.encode(f" {text.lower()}").ids)

    @abstractmethod
    def _encode(self, texts: Sequence[str], prompt: str) -> tuple[Vectors, Sequence[list[int]]]:
        """Unit vectors, and each text's token ids."""


class CompiledEncoder(TransformerEncoder):
    """Runs one text at a time on each thread.

    Nothing is padded, and int8 ranges are the text's own, so a vector never depends on its batch.
    """

    def __init__(self, folder: Path, max_tokens: int, threads: int) -> None:
        super().__init__(folder, max_tokens)
        self._session = open_session(folder / GRAPH)
        self._threads = threads

    def _encode(self, texts: Sequence[str], prompt: str) -> tuple[Vectors, Sequence[list[int]]]:
        def encode(text: str) -> tuple[Vectors, list[int]]:
            ids = self._tokenizer.encode(prompt + text).ids
            return run_session(self._session, ids), ids

        alone = min(self._threads, len(texts)) <= 1
        done = list(map(encode, texts) if alone else _pool(self._threads, os.getpid()).map(encode, texts))
        return unit([vector for vector, _ in done]), [ids for _, ids in done]


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Shared, so that callers on several threads don't outnumber the cores. A fork gets its own."""
    return ThreadPoolExecutor(threads, "tagger-encoder")


class TorchEncoder(TransformerEncoder):
    """For GPUs, and for models that don't export."""

    def __init__(self, folder: Path, max_tokens: int, threads: int, device: str) -> None:
        super().__init__(folder, max_tokens)
        import torch

        torch.set_num_threads(threads)
        self._model = open_model(self.manifest.model, self.manifest.revision, device)
        self._model.max_seq_length = self.max_tokens

    def _encode(self, texts: Sequence[str], prompt: str) -> tuple[Vectors, Sequence[list[int]]]:
        vectors = self._model.encode(list(texts), prompt=prompt, show_progress_bar=False)
        return unit(vectors), [self._tokenizer.encode(prompt + text).ids for text in texts]


def open_model(model: str, revision: str | None, device: str) -> Any:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(model, revision=revision, device=device).float().eval()
