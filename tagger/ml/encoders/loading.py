"""Find a model's compiled folder, making it once if it is missing."""

from __future__ import annotations

import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from tagger.ml import extras
from tagger.ml.encoders.base import ENGLISH_MODEL, Encoder, EncoderError, EncoderSpec, NotCompiled
from tagger.ml.encoders.hub import hub_environment
from tagger.ml.encoders.manifest import FORMAT, LEGIBILITY, MANIFEST, Manifest, checksums, model_files

logger = logging.getLogger(__name__)

# An export may fail by chance, as for lack of memory. After this many tries it is tried once a day.
EXPORT_ATTEMPTS, SECONDS_A_DAY = 3, 86_400
COMPILE_TIMEOUT_SECONDS = 1800


def default_cache() -> Path:
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tagger")
    except RuntimeError as error:
        raise EncoderError("This user has no home folder to keep the encoder in. Set CACHE_DIR.") from error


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

    try:
        model, folder, manifest = _find(spec.model, spec.revision, cache)
    except EncoderError as error:
        if allow_compile:
            raise
        raise NotCompiled(str(error)) from error
    if allow_compile and _needs_compiling(folder, manifest):
        manifest = _compile(model, spec.revision, folder, cache)
    if manifest is None:
        raise NotCompiled(f"{model} is not compiled on this machine, or its folder is damaged.")
    if manifest.precision != "torch" and (device == "cpu" or not allow_compile):
        return CompiledEncoder(folder, spec, threads)
    if not allow_compile:
        raise NotCompiled(f"{model} runs only on torch.")
    try:
        return TorchEncoder(folder, spec, threads, device, _downloads(cache).get("HF_HUB_CACHE"))
    except Exception as error:
        raise EncoderError(f"Could not load the encoder {model} on torch: {error}") from error


def is_compiled(model: str, cache: Path | None) -> bool:
    """Whether it runs here without torch."""
    try:
        manifest = _find(model, None, cache)[2]
    except EncoderError:
        return False
    return manifest is not None and manifest.precision != "torch"


def is_english_only(model: str, cache: Path | None) -> bool:
    """As far as is known without a download."""
    try:
        manifest = _find(model, None, cache)[2]
    except EncoderError:
        return False
    return manifest.english_only if manifest else model == ENGLISH_MODEL


def compile_into(folder: Path, model: str) -> Manifest:
    """Make a folder that loads with no download, no torch and nothing writable."""
    try:
        if folder.exists() and any(folder.iterdir()) and not _holds_compiled(folder):
            raise EncoderError(f"{folder} holds other files. Name a new or empty folder.")
        with tempfile.TemporaryDirectory() as scratch:
            manifest = _compile(_full_name(model), None, compiled := Path(scratch, "model"), None)
            if manifest.precision == "torch":
                raise EncoderError(f"{model} does not export, so it runs only on torch.")
            shutil.copytree(compiled, folder, dirs_exist_ok=True)
    except OSError as error:
        raise EncoderError(f"Could not write {folder}: {error}") from error
    return manifest


def _find(model: str, revision: str | None, cache: Path | None) -> tuple[str, Path, Manifest | None]:
    """The model's full name, where its compiled form belongs, and that form's manifest if it is there."""
    try:
        model = _full_name(model)
        if Path(model).is_absolute() and _holds_compiled(Path(model)):
            manifest = _sound_manifest(Path(model))
            if manifest is None or manifest.format != FORMAT:
                raise EncoderError(f"{model} is damaged, or from another release. Compile it again.")
            return model, Path(model), manifest
        # A pinned revision is usually the one that was compiled without a pin.
        manifest = _sound_manifest(folder := _folder(cache or default_cache(), model, None))
        if revision and not (manifest and manifest.revision == revision):
            manifest = _sound_manifest(folder := _folder(cache or default_cache(), model, revision))
    except OSError as error:
        raise EncoderError(f"Could not read the encoder {model}: {error}") from error
    return model, folder, manifest


def _holds_compiled(folder: Path) -> bool:
    return (folder / MANIFEST).exists() and (folder / LEGIBILITY).exists()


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
    if os.path.isdir(model):  # noqa: PTH112  (the working folder may be unreadable)
        return str(Path(model).resolve())
    if Path(model).is_absolute() or model.startswith("."):
        raise EncoderError(f"The encoder's folder {model} does not exist.")
    return model if "/" in model else f"sentence-transformers/{model}"


def _folder(cache: Path, model: str, revision: str | None) -> Path:
    files = model_files(Path(model)) if Path(model).is_absolute() else []
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    digest = hashlib.sha1(repr((FORMAT, model, revision, stamps)).encode()).hexdigest()
    readable = re.sub(r"[^\w.-]", "-", Path(model).name)
    return cache / f"{readable}-{digest[:12]}"


def _downloads(cache: Path | None) -> dict[str, str]:
    """The variables that send downloads to a chosen cache, unless the host has set the hub's own."""
    if cache is None or {"HF_HOME", "HF_HUB_CACHE"} & os.environ.keys():
        return {}
    return {"HF_HUB_CACHE": str(cache / "downloads"), "HF_XET_CACHE": str(cache / "downloads" / "xet")}


def _compile(model: str, revision: str | None, folder: Path, cache: Path | None) -> Manifest:
    from filelock import FileLock
    from joblib import cpu_count

    if not extras.is_installed("compile"):
        raise EncoderError(f"{model} is not compiled here. {extras.how_to_install('compile')}")
    # Its libraries look for tokens and caches in the home folder, and fail where they may not.
    has_home = os.access(os.environ.get("HOME", ""), os.W_OK | os.X_OK)
    partial = folder.with_name(f"{folder.name}.partial")
    environment = {
        **os.environ,
        **_downloads(cache),
        **({} if has_home else {"HOME": str(folder.parent)}),
        "OMP_NUM_THREADS": str(cpu_count()),
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        **hub_environment(),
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
                command,
                env=environment,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=COMPILE_TIMEOUT_SECONDS,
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
