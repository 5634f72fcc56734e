"""Export a sequence classifier with one output to int8. It runs in a process of its own."""

import logging
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.export import Dim

from crossfind.embedder.int8 import Int8Linear, export_graph


class Scorer(nn.Module):
    """It takes embeddings, since the table of them is most of the model and is better mapped than loaded."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, embeddings: Tensor, mask: Tensor, types: Tensor) -> Tensor:
        has_types = getattr(self.model.config, "type_vocab_size", 0) > 1
        given = {"token_type_ids": types} if has_types else {}
        logits: Tensor = self.model(inputs_embeds=embeddings, attention_mask=mask, **given).logits
        return logits[:, 0] + 0 * types[:, 0]  # an input that is not used would be dropped from the graph


def _swap_layers(module: nn.Module, repeated: bool = False) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear) and repeated:
            setattr(module, name, Int8Linear(child.weight, child.bias))
        else:
            _swap_layers(child, repeated or isinstance(child, nn.ModuleList))


def export(folder: Path, target: Path) -> None:
    model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    if model.config.num_labels != 1 or loading["missing_keys"]:
        sys.exit("it is not a cross-encoder with one trained output")
    table = model.eval().requires_grad_(False).get_input_embeddings()
    np.save(target / "tokens.npy", table.weight.half().numpy())
    shutil.copyfile(folder / "tokenizer.json", target / "tokenizer.json")
    _swap_layers(model)
    example = (
        torch.zeros(2, 9, table.embedding_dim),
        torch.ones(2, 9, dtype=torch.long),
        torch.zeros(2, 9, dtype=torch.long),
    )
    export_graph(Scorer(model), example, ({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},) * 3, target)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    export(Path(sys.argv[1]), Path(sys.argv[2]))
