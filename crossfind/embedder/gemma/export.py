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
from crossfind.embedder.int8 import Int8Linear, export_graph, operator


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
    return operator(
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
    export_graph(module, example, shapes, target)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    export(Path(sys.argv[1]), cast(Tower, sys.argv[2]), Path(sys.argv[3]))
