"""The objective's terms. A row is a query; `positive` names its right column and `negatives` marks the wrong ones.

A column that is right for the query but is not its `positive`, as when pairs share a text, is neither.
"""

import torch
from torch import Tensor

TEMPERATURE = 0.07
FOCUS = 1.0  # Ovis's gamma
HARDNESS = 0.5  # OmniRet's beta
MARGIN = 0.1
DISTILLATION = (0.1, 0.5)  # Ovis's least and most lambda


def negative_weights(similarities: Tensor, negatives: Tensor) -> Tensor:
    """OmniRet: |N| softmax(beta x similarity) over the negatives."""
    shares = (HARDNESS * similarities.detach()).exp() * negatives
    return negatives.sum(1, keepdim=True) * shares / shares.sum(1, keepdim=True).clamp(min=1e-12)


def positive_log_probability(similarities: Tensor, positive: Tensor, negatives: Tensor) -> Tensor:
    weights = negative_weights(similarities, negatives).scatter(1, positive[:, None], 1)
    return (similarities / TEMPERATURE + weights.log()).log_softmax(1).gather(1, positive[:, None])[:, 0]


def focal_info_nce(log_probability: Tensor) -> Tensor:
    """Ovis: each query weighs (1 - p) ** gamma, scaled to a mean of 1, so that easy ones count for little."""
    weights = (1 - log_probability.detach().exp()) ** FOCUS + 1e-9
    return -(weights / weights.mean() * log_probability).mean()


def distillation(teacher: Tensor, student: Tensor, confidence: Tensor) -> Tensor:
    """Ovis: forward KL from the teacher's similarities, weighed more where the student is less sure."""
    least, most = DISTILLATION
    wanted, got = (teacher / TEMPERATURE).log_softmax(1), (student / TEMPERATURE).log_softmax(1)
    weights = least + (most - least) * (1 - confidence.detach()) ** FOCUS
    return (weights * (wanted.exp() * (wanted - got)).sum(1)).sum() / max(len(teacher), 1)


def triplet(similarities: Tensor, positive: Tensor, negatives: Tensor) -> Tensor:
    """OmniRet: a hinge on each negative that comes within the margin of the positive."""
    excess = (MARGIN + similarities - similarities.gather(1, positive[:, None])).relu()
    return (excess * negatives).sum() / negatives.sum().clamp(min=1)


def diversity(latents: Tensor, dropout: float = 0.5) -> Tensor:
    """OmniRet: unit latents should not point the same way."""
    overlap = (latents @ latents.mT).relu() - torch.eye(latents.shape[-2])
    kept = torch.nn.functional.dropout(overlap, dropout)
    return torch.nn.functional.smooth_l1_loss(kept, torch.zeros_like(kept), beta=0.5)
