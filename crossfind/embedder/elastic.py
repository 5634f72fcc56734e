"""Elastic widths, after Ovis-Embedding: one matrix that shortens vectors and keeps their neighbours."""

from collections.abc import Sequence

import numpy as np

from crossfind.model.content import Floats

_STEPS = 200
_BATCH = 768
_NEIGHBOURS = 10
_PAIRWISE_WEIGHT = 1.0  # the paper's alpha
_PRIOR_VECTORS = 100  # a modality with fewer vectors than this gets less than an equal share


def shares(samples: Sequence[Floats]) -> Floats:
    """Equal for each modality, unless it is so rare that its few vectors would each claim a direction."""
    weights = np.array([min(len(sample) / _PRIOR_VECTORS, 1) for sample in samples], np.float32)
    return np.asarray(weights / weights.sum(), np.float32)


def basis(samples: Sequence[Floats]) -> Floats:
    """Rows are the eigenvectors, largest first, of the modalities' mixed uncentred second moments."""
    moment = sum(
        share * (sample.T @ sample).astype(np.float64) / len(sample)
        for share, sample in zip(shares(samples), samples, strict=True)
    )
    return np.ascontiguousarray(np.linalg.eigh(moment)[1][:, ::-1].T, np.float32)


def projection(samples: Sequence[Floats], width: int) -> Floats:
    """[(I + W) Vᵀ] cut to `width` rows, with W trained from zero so that narrow similarities match the full ones."""
    import torch

    rotation = torch.from_numpy(basis(samples))
    rotated = torch.from_numpy(np.concatenate(samples)) @ rotation.T
    odds = torch.cat(
        [
            torch.full((len(sample),), float(share) / len(sample))
            for share, sample in zip(shares(samples), samples, strict=True)
        ]
    )
    residual = torch.zeros(width, len(rotation), requires_grad=True)
    optimiser = torch.optim.Adam([residual], lr=1e-2)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, _STEPS)
    random = torch.Generator().manual_seed(0)

    def draw() -> torch.Tensor:
        return rotated[torch.unique(torch.multinomial(odds, _BATCH, replacement=True, generator=random))]

    def loss(batch: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        narrow = torch.nn.functional.normalize(batch[:, :width] + batch @ weights.T)
        full = batch @ batch.T
        error = (narrow @ narrow.T - full).abs()
        nearest = full.topk(min(_NEIGHBOURS + 1, len(batch))).indices[:, 1:]
        return error.gather(1, nearest).mean() + _PAIRWISE_WEIGHT * error.mean()

    for _ in range(_STEPS):
        optimiser.zero_grad()
        loss(draw(), residual).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    # Where PCA already keeps nearly everything, training only adds noise.
    check = draw()
    best = min((torch.zeros_like(residual), residual.detach()), key=lambda weights: loss(check, weights).item())
    return np.asarray((rotation[:width] + best @ rotation).numpy(), np.float32)
