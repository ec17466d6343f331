"""Find a model's compiled folder, making it once if it is missing."""

from __future__ import annotations

import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from tagger.ml.encoders.base import Encoder, EncoderError, EncoderSpec, NotCompiled
from tagger.ml.encoders.manifest import Manifest, checksums

logger = logging.getLogger(__name__)

# Raise it when the compiler's output changes.
FORMAT = 6
# An export may fail by chance, as for lack of memory. After this many tries it is tried once a day.
EXPORT_ATTEMPTS, SECONDS_A_DAY = 3, 86_400
COMPILE_TIMEOUT_SECONDS = 1800


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tagger")


def load(
    spec: EncoderSpec,
    *,
    cache: Path | None = None,
    threads: int = 1,
    device: str = "cpu",
    allow_compile: bool = True,
) -> Encoder:
    """Without `allow_compile`, raise NotCompiled sooner than download, compile or import torch."""
    from tagger.ml.encoders.transformer import CompiledEncoder, TorchEncoder

    cache = cache or default_cache()
    model = _full_name(spec.model)
    # A pinned revision is usually the one that was compiled without a pin.
    folder = _folder(cache, model, None)
    manifest = _sound_manifest(folder)
    if spec.revision and not (manifest and manifest.revision == spec.revision):
        folder = _folder(cache, model, spec.revision)
        manifest = _sound_manifest(folder)
    if allow_compile and _needs_compiling(folder, manifest):
        manifest = _compile(model, spec.revision, folder)
    if manifest is None:
        raise NotCompiled(f"{model} is not compiled on this machine, or its folder is damaged.")
    if manifest.precision != "torch" and (device == "cpu" or not allow_compile):
        return CompiledEncoder(folder, spec, threads)
    if not allow_compile:
        raise NotCompiled(f"{model} runs only on torch.")
    try:
        return TorchEncoder(folder, spec, threads, device)
    except Exception as error:
        raise EncoderError(f"Could not load the encoder {model} on torch: {error}") from error


def _sound_manifest(folder: Path) -> Manifest | None:
    """None for a folder that is missing or damaged."""
    try:
        manifest = Manifest.read(folder)
        return manifest if manifest.checksums == checksums(folder) else None
    except (OSError, ValueError, TypeError):
        return None


def _needs_compiling(folder: Path, manifest: Manifest | None) -> bool:
    if manifest is None or manifest.precision != "torch":
        return manifest is None
    return manifest.failed_exports < EXPORT_ATTEMPTS or time.time() - folder.stat().st_mtime > SECONDS_A_DAY


def _full_name(model: str) -> str:
    if Path(model).is_dir():
        return str(Path(model).resolve())
    if Path(model).is_absolute() or model.startswith("."):
        raise EncoderError(f"The encoder's folder {model} does not exist.")
    return model if "/" in model else f"sentence-transformers/{model}"


def _folder(cache: Path, model: str, revision: str | None) -> Path:
    files = sorted(Path(model).rglob("*")) if Path(model).is_absolute() else []
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    digest = hashlib.sha1(repr((FORMAT, model, revision, stamps)).encode()).hexdigest()
    readable = re.sub(r"[^\w.-]", "-", Path(model).name)
    return cache / f"{readable}-{digest[:12]}"


def _compile(model: str, revision: str | None, folder: Path) -> Manifest:
    from filelock import FileLock

    partial = folder.with_name(f"{folder.name}.partial")
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    command = [sys.executable, "-m", "tagger.ml.encoders.compiler", model, revision or "", str(partial)]
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            old = _sound_manifest(folder)
            if old and not _needs_compiling(folder, old):
                return old
            logger.info("Downloading and compiling %s. This happens once.", model)
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            done = subprocess.run(
                command, env=environment, capture_output=True, text=True, timeout=COMPILE_TIMEOUT_SECONDS
            )
            logger.debug("%s", done.stderr)
            if done.returncode and old:  # the folder from before still runs on torch
                return old
            if done.returncode:
                errors = re.findall(r"^[\w.]+(?:Error|Exception)\b.*", done.stderr, re.MULTILINE)
                cause = errors[-1] if errors else f"the compiler exited with {done.returncode}"
                raise EncoderError(f"Could not load the encoder {model}: {cause}")
            manifest = Manifest.read(partial)
            if manifest.precision == "torch":
                logger.warning("%s runs on torch, which is slower: %s", model, done.stderr.strip()[-300:])
                manifest = replace(manifest, failed_exports=old.failed_exports + 1 if old else 1)
                manifest.write(partial)
            shutil.rmtree(folder, ignore_errors=True)
            partial.rename(folder)
            return manifest
    except (OSError, subprocess.TimeoutExpired) as error:
        raise EncoderError(f"Could not compile the encoder {model} in {folder.parent}: {error}") from error
