"""Compile a sentence-transformers model into a folder. Runs as a subprocess, since it needs torch."""

from __future__ import annotations

import hashlib
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from tagger.ml.encoders import legibility, quantize
from tagger.ml.encoders.base import unit
from tagger.ml.encoders.manifest import GRAPH, LEGIBILITY, TOKENIZER, Manifest, checksums, model_files
from tagger.ml.encoders.transformer import open_model, open_session, run_session

# A graph must match the original on every probe, with a margin on average for texts unlike these.
MIN_COSINE, MIN_MEAN_COSINE = 0.99, 0.994
PROBES = [
    "Health",
    "A question about space exploration",
    "Why does my bread collapse after the second rise?",
    "Will the central bank cut its main interest rate by 0.5 points or more before 1 July 2031?",
    "Motor stalls at low PWM duty cycle\nI drive a 12V DC motor from an H-bridge. Below 20% it only hums.",
    "Who will win the final?\n" + "The question resolves on the result that the organisers publish. " * 20,
    "Wird die Regierung vor Ende des Jahres zurücktreten?",
    "明年的粮食产量会超过今年吗？",
]
ENGLISH_SENTENCE = "The children walked through the forest yesterday and found a small wooden house."
ITS_TRANSLATIONS = [
    "Die Kinder gingen gestern durch den Wald und fanden ein kleines Haus aus Holz.",
    "Les enfants ont traversé la forêt hier et ont trouvé une petite maison en bois.",
    "Los niños caminaron ayer por el bosque y encontraron una pequeña casa de madera.",
    "I bambini hanno attraversato ieri il bosco e hanno trovato una piccola casa di legno.",
    "As crianças caminharam ontem pela floresta e encontraram uma pequena casa de madeira.",
    "De kinderen liepen gisteren door het bos en vonden een klein houten huis.",
]


class _OneText(torch.nn.Module):  # type: ignore[misc]
    """The whole model, pooling included, on the token ids of one unpadded text."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Any) -> Any:
        return self.model({"input_ids": ids, "attention_mask": torch.ones_like(ids)})["sentence_embedding"]


def compile_model(name: str, revision: str | None, folder: Path) -> None:
    revision = _resolve_revision(name, revision)
    model = open_model(name, revision, "cpu")
    tokenizer = Tokenizer.from_str(getattr(model.tokenizer, "backend_tokenizer", model.tokenizer).to_str())
    tokenizer.no_padding()
    max_tokens = int(min(model.max_seq_length or 8192, 8192))
    tokenizer.enable_truncation(max_tokens)
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    unknown = getattr(model.tokenizer, "unk_token_id", None)
    np.save(folder / LEGIBILITY, legibility.build_table(tokenizer, unknown))

    query = model.prompts.get("query") or ""
    document = next(filter(None, map(model.prompts.get, ["document", "passage", "corpus"])), "")
    try:
        precision = _export(model, tokenizer, document, folder / GRAPH)
    except Exception as error:  # exporters fail in many ways, and torch can still run the model
        print(f"{name} does not export, so it runs on torch: {error}", file=sys.stderr)
        (folder / GRAPH).unlink(missing_ok=True)
        precision = "torch"
    english_only = _is_english_only(tokenizer)
    Manifest(name, revision, max_tokens, query, document, english_only, precision, checksums(folder)).write(
        folder
    )


def _is_english_only(tokenizer: Tokenizer) -> bool:
    """A vocabulary made for English alone needs half as many tokens again for any of its neighbours."""
    english, *others = (len(tokenizer.encode(text).ids) for text in [ENGLISH_SENTENCE, *ITS_TRANSLATIONS])
    print(f"tokens: {english} in English, {others} in translation", file=sys.stderr)
    return min(others) >= 1.4 * english


def _resolve_revision(name: str, revision: str | None) -> str:
    if Path(name).is_dir():
        digest = hashlib.sha1()
        for path in model_files(Path(name)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha1").digest())
        return digest.hexdigest()
    from huggingface_hub import hf_hub_download

    # The hub's cache names each snapshot's folder after its commit.
    return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name


def _skip_unread_tokens(model: Any) -> None:
    """A BERT that pools its first token needs no other after the last attention, which saves a seventh."""
    layers = getattr(getattr(model[0].auto_model, "encoder", None), "layer", None)
    output = getattr(getattr(layers[-1], "attention", None), "output", None) if layers else None
    if output is not None and getattr(model[1], "pooling_mode", None) == "cls":
        output.register_forward_pre_hook(lambda module, inputs: tuple(rows[:, :1] for rows in inputs))


def _export(model: Any, tokenizer: Tokenizer, prompt: str, graph: Path) -> str:
    """Write the smallest graph that matches the model, and return its precision."""
    expected = unit(model.encode(PROBES, prompt=prompt))
    probes = [tokenizer.encode(prompt + text).ids for text in PROBES]
    model[0].auto_model.set_attn_implementation("eager")
    _skip_unread_tokens(model)
    with tempfile.TemporaryDirectory(dir=graph.parent) as scratch:
        exported = Path(scratch, GRAPH)
        torch.onnx.export(
            _OneText(model).eval(),
            (torch.tensor([probes[3]]),),
            str(exported),
            input_names=["ids"],
            output_names=["vector"],
            dynamic_axes={"ids": {1: "tokens"}},
            opset_version=17,
            dynamo=False,
        )
        for precision in ("int8", "mixed", "fp32"):
            if precision == "fp32":
                exported.replace(graph)
            else:
                quantize.shrink(exported, graph, precision, probes)
            session = open_session(graph)
            vectors = unit([run_session(session, ids) for ids in probes])
            cosines = (vectors * expected).sum(axis=1)
            print(f"{precision}: cosines {cosines}", file=sys.stderr)
            if cosines.min() >= MIN_COSINE and cosines.mean() >= MIN_MEAN_COSINE:
                return precision
    raise ValueError("the exported graph gives other vectors")


if __name__ == "__main__":
    compile_model(sys.argv[1], sys.argv[2] or None, Path(sys.argv[3]))
