"""Choose the encoder, device and precision for a model."""

import ctypes
import json
import sys
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from crossfind import checkpoints
from crossfind.embedder.encoder import Encoder
from crossfind.errors import UnavailableError
from crossfind.settings import Settings

EncoderLoader: TypeAlias = Callable[[Settings, str, str | None], Encoder]


def load_encoder(settings: Settings, model: str, revision: str | None) -> Encoder:
    """Open `model` at `revision` (the newest, if None). Weights load when they are first used."""
    from crossfind.embedder.gemma.encoder import GemmaEncoder

    checkpoint = checkpoints.fetch(model, revision, settings.cache)
    config = checkpoint.folder / "config.json"
    if not config.exists() or json.loads(config.read_text("utf-8")).get("model_type") != "embedding_gemma2":
        raise UnavailableError(f"{model} is not an EmbeddingGemma 2 checkpoint, the one architecture that is supported")
    device = pick_device(settings)
    if settings.precision == "int8" or (settings.precision == "auto" and device == "cpu"):
        from crossfind.embedder.gemma.onnx_runtime import OnnxRuntime

        return GemmaEncoder(checkpoint, OnnxRuntime(checkpoint, settings.cache))
    from crossfind.embedder.gemma.torch_runtime import TorchRuntime

    return GemmaEncoder(checkpoint, TorchRuntime(checkpoint.folder, device, settings.precision))


def pick_device(settings: Settings) -> str:
    if settings.device != "auto":
        return settings.device
    return "cuda" if _has_cuda() else "cpu"


def default_detail(settings: Settings) -> int:
    return 70 if pick_device(settings) == "cpu" else 280


@cache
def _has_cuda() -> bool:
    # Look for the driver first, because importing torch takes seconds.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
