"""Loads a model from a directory or the Hugging Face Hub. Requires the `local` extra."""

import hashlib
from pathlib import Path
from typing import Any, Final
from weakref import WeakValueDictionary

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModelForCausalLM, AutoTokenizer

from tareweight.core.errors import InputError
from tareweight.core.hashing import compute_digest
from tareweight.providers.local.model import LocalModel, acquire_runtime

_MODEL_FILE_SUFFIXES: Final = (".safetensors", ".bin", ".json", ".jinja", ".model", ".txt")

_loaded_models: WeakValueDictionary[str, LocalModel] = WeakValueDictionary()


def load_model(name: str) -> LocalModel:
    """Return the model `name`: a directory, or REPOSITORY[@REVISION] on the hub.

    Callers share one instance, which is freed with its last reference.
    """
    with acquire_runtime(name):
        if (model := _loaded_models.get(name)) is None:
            model = _loaded_models[name] = _read_model(name)
        return model


def _read_model(name: str) -> LocalModel:
    directory = Path(name)
    repository, _, requested_revision = (name, "", "") if directory.is_dir() else name.partition("@")
    try:
        revision = None if directory.is_dir() else _resolve_revision(repository, requested_revision or None)
        options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
        tokenizer = AutoTokenizer.from_pretrained(repository, **options)
        if not tokenizer.chat_template:
            raise ValueError("it has no chat template")
        device = select_device()
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            repository, dtype=select_dtype(device), output_loading_info=True, **options
        )
        network, loading_info = loaded
        if loading_info["missing_keys"]:
            raise ValueError("some of its weights are missing, and would be randomly initialized")
    except Exception as error:  # errors for a bad name, file or connection share no base class
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot load the model '{name}': {cause}. `local/` must be followed by a directory, or by "
            "the name of an instruction-tuned model on the Hugging Face Hub, downloaded on first use."
        ) from error
    return LocalModel(network.to(device), tokenizer, revision or _hash_directory(directory))


def _resolve_revision(repository: str, revision: str | None) -> str:
    """Return the commit hash of a branch, tag or commit, after which the hub's cache names its directory."""
    return Path(hf_hub_download(repository, "config.json", revision=revision)).parent.name


def select_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def select_dtype(device: torch.device) -> torch.dtype:
    """Return bf16 if `device` supports it natively, else fp32: emulated bf16 is several times slower."""
    if device.type == "cpu":
        capabilities = torch.cpu.get_capabilities()
        has_native_bf16 = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    else:
        has_native_bf16 = device.type != "cuda" or torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if has_native_bf16 else torch.float32


def _hash_directory(directory: Path) -> str:
    """Hash the model's files, so that a copy keeps its certification and new weights invalidate it."""
    digests = {}
    for path in sorted(directory.iterdir()):
        if path.suffix in _MODEL_FILE_SUFFIXES:
            with path.open("rb") as file:
                digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return compute_digest(digests)
