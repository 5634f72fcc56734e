"""Export one tower from its transformers modules to an int8 ONNX graph.

Runs in a process of its own, so that searching never imports torch and the export's memory is given back.
"""

import logging
import sys
import warnings
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.export import Dim

from crossfind.embedder.gemma.inputs import FRAMES_PER_BLOCK, PATCH, POOLING, Tower
from crossfind.embedder.gemma.towers import load_tower

# Seven bits: without VNNI, x86 adds pairs of 8 x 8-bit products in 16 bits, and full-range weights saturate that.
WEIGHT_RANGE = 63


def _operator(
    name: str, inputs: list[Tensor], shape: Any, dtype: torch.dtype = torch.float32, **attributes: Any
) -> Tensor:
    return torch.onnx.ops.symbolic(
        name, inputs, attributes, dtype=dtype, shape=shape, version=1 if "::" in name else None
    )


class Int8Linear(nn.Module):
    """A linear layer with one scale for each output channel and one for each token.

    ONNX Runtime's own dynamic quantisation has one scale for all tokens. A few outlier tokens then cost the others
    their precision (photos fall to cosine 0.91), and a vector depends on its neighbours in the batch.
    """

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        scale = weight.abs().amax(1).clamp(min=1e-12) / WEIGHT_RANGE
        self.weight = nn.Buffer((weight / scale[:, None]).round().to(torch.int8).T.contiguous())
        self.scale = nn.Buffer(scale)

    def forward(self, states: Tensor) -> Tensor:
        rows = states.reshape(-1, states.shape[-1])
        step = torch.maximum(rows.amax(1), -rows.amin(1)).clamp(min=1e-12) / 127
        zero = torch.tensor(128, dtype=torch.uint8)
        levels = _operator("QuantizeLinear", [rows, step, zero.expand(rows.shape[0])], rows.shape, torch.uint8, axis=0)
        inputs = [levels, self.weight, torch.tensor(1.0), self.scale, zero]
        product = _operator("com.microsoft::MatMulIntegerToFloat", inputs, (rows.shape[0], self.weight.shape[1]))
        return (product * step[:, None]).reshape(*states.shape[:-1], self.weight.shape[1])


class FusedNorm(nn.Module):
    def __init__(self, norm: Any) -> None:
        super().__init__()
        self.weight = norm.weight if norm.with_scale else None
        self.epsilon = norm.variance_epsilon if hasattr(norm, "variance_epsilon") else norm.eps

    def forward(self, states: Tensor) -> Tensor:
        weight = torch.ones(states.shape[-1]) if self.weight is None else self.weight
        return nn.functional.rms_norm(states, states.shape[-1:], weight, self.epsilon)


def _fused_attention(
    _: nn.Module, query: Tensor, key: Tensor, value: Tensor, *__: Any, scaling: float, **___: Any
) -> tuple[Tensor, None]:
    """Unmasked attention as one operator that never holds the whole score matrix."""
    inputs = [states.transpose(1, 2).flatten(2) for states in (query, key, value)]
    return _operator(
        "com.microsoft::MultiHeadAttention", inputs, inputs[0].shape, num_heads=query.shape[1], scale=scaling
    ), None


def _swap_layers(module: nn.Module, repeated: bool = False) -> None:
    """The few projections outside the repeated layers stay in float: they cost little and lose the most."""
    if getattr(module, "use_clipped_linears", False):
        for name, bound in list(module.named_buffers(recurse=False)):
            delattr(module, name)
            setattr(module, name, bound.item())  # as numbers, two bounds export as one Clip
    for name, child in module.named_children():
        if isinstance(child, nn.Linear) and repeated and name != "relative_k_proj":
            setattr(module, name, Int8Linear(child.weight))
        elif type(child).__name__.endswith("RMSNorm"):
            setattr(module, name, FusedNorm(child))
        else:
            _swap_layers(child, repeated or name in ("layers", "ple"))


def export(folder: Path, tower: Tower, target: Path) -> None:
    module: Any = load_tower(folder, tower, torch.float32)
    _swap_layers(module)
    example: tuple[Tensor, ...]
    shapes: tuple[dict[int, Any], ...]
    if tower == "backbone":
        table = module.model.embed_tokens
        np.save(target / "tokens.npy", table(torch.arange(table.num_embeddings)).half().numpy())
        module.model.set_attn_implementation("eager")
        example = torch.zeros(2, 9, table.embedding_dim), torch.ones(2, 9, dtype=torch.bool)
        shapes = ({0: Dim("batch"), 1: Dim("tokens")},) * 2
    elif tower == "vision":
        transformers.AttentionInterface.register("fused", _fused_attention)
        module.tower.set_attn_implementation("fused")
        example = (torch.zeros(1, 2 * POOLING, 3 * POOLING, 3 * PATCH**2, dtype=torch.uint8),)
        shapes = ({1: POOLING * Dim("rows"), 2: POOLING * Dim("columns")},)
    else:
        example = torch.zeros(1, 5, FRAMES_PER_BLOCK, 128), torch.ones(1, 5, FRAMES_PER_BLOCK, dtype=torch.bool)
        shapes = ({1: Dim.DYNAMIC},) * 2
    torch.onnx.export(
        module,
        example,
        target / "model.onnx",
        dynamic_shapes=shapes,
        opset_version=23,
        external_data=True,
        verbose=False,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    export(Path(sys.argv[1]), cast(Tower, sys.argv[2]), Path(sys.argv[3]))
