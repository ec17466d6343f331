"""The files of a compiled model's folder."""

from __future__ import annotations

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

# Raise it when the compiler's output changes.
FORMAT = 7
GRAPH, TOKENIZER, LEGIBILITY, MANIFEST = "model.onnx", "tokenizer.json", "legibility.npy", "manifest.json"


@dataclass(frozen=True)
class Manifest:
    """What the compiler learnt about a model."""

    model: str
    revision: str
    max_tokens: int
    query_prompt: str
    document_prompt: str
    english_only: bool
    #: "int8", "mixed" or "fp32"; "torch" for a model that doesn't export.
    precision: str
    #: Each file's CRC-32, which shows a damaged folder.
    checksums: dict[str, int]
    #: How many compilations in a row could not export it.
    failed_exports: int = 0
    format: int = FORMAT

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        return cls(**json.loads((folder / MANIFEST).read_text(encoding="utf-8")))

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(asdict(self), indent=2), encoding="utf-8")


def model_files(folder: Path) -> list[Path]:
    """Of a saved model, without what differs from one download to the next: records, notes, other exports."""

    def counts(path: Path) -> bool:
        parts = path.relative_to(folder).parts
        is_aside = parts[0] in ("onnx", "openvino") or any(p.startswith((".", "__pycache__")) for p in parts)
        return not is_aside and path.suffix != ".md" and path.is_file()

    return sorted(filter(counts, folder.rglob("*")))


def checksums(folder: Path) -> dict[str, int]:
    return {name: _crc(folder / name) for name in (GRAPH, TOKENIZER, LEGIBILITY) if (folder / name).exists()}


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while part := file.read(1 << 20):
            crc = zlib.crc32(part, crc)
    return crc
