"""Train a head on cached states, and measure it. Only media move: text keeps its vectors, and its ranking."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from crossfind.embedder.encoder import States
from crossfind.embedder.heads import HEADS, Batch, Head
from crossfind.model.content import Floats, Modality
from crossfind.tuning import losses

_STEPS = 150
_BATCH = 64
_HELD_OUT = 0.25
_KEEP_WEIGHT = 4.0  # of the distillation on what the pairs say nothing about
_DIVERSITY_WEIGHT = 0.1


@dataclass(frozen=True, eq=False)
class Sample:
    """One picture or sound, known by its digest, with every text that it is paired with."""

    file: str
    modality: Modality
    states: States
    texts: frozenset[int]  # rows of the queries


@dataclass(frozen=True)
class TrainingSet:
    samples: Sequence[Sample]
    queries: Floats  # centred, as search centres them
    generic: Floats


def split(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Training and held-out samples. A file is in only one of them, and each text is shared out evenly."""
    files = defaultdict(list)
    for sample in samples:
        files[sample.file].append(sample)
    order = sorted(files.values(), key=lambda own: (sorted(own[0].texts), random.Random(own[0].file).random()))
    every = round(1 / _HELD_OUT)
    held = [sample for own in order[every - 1 :: every] for sample in own]
    return [sample for sample in samples if sample not in held], held


def train(name: str, training_set: TrainingSet) -> Head:
    torch.manual_seed(0)
    sources = [
        own for modality in Modality if (own := [each for each in training_set.samples if each.modality is modality])
    ]
    head = HEADS[name](batch_of(sources[0][:1]))
    optimiser = torch.optim.AdamW(head.parameters(), head.learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    chooser = random.Random(0)
    for step in range(_STEPS):
        source = sources[step % len(sources)]  # one modality a batch, or telling them apart would be all that is learnt
        optimiser.zero_grad()
        _loss(head, chooser.sample(source, min(_BATCH, len(source))), training_set).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    return head.eval()


def batch_of(samples: Sequence[Sample]) -> Batch:
    return Batch.of(samples[0].modality, [sample.states for sample in samples])


def _loss(head: Head, samples: list[Sample], training_set: TrainingSet) -> Tensor:
    batch, texts = batch_of(samples), sorted({text for sample in samples for text in sample.texts})
    tuned, latents = head(batch)
    queries, generic = torch.tensor(training_set.queries[texts]), torch.tensor(training_set.generic)
    right = torch.tensor([[text in sample.texts for sample in samples] for text in texts])
    student, teacher = queries @ tuned.T, queries @ batch.vectors.T
    # The other way, a sound's own text must also beat the generic ones, or search would call the match weak.
    texts_too = torch.cat([queries, generic]).T
    among_all = torch.nn.functional.pad(right.T, (0, len(generic)))
    loss = _contrast(student, teacher, right) + _contrast(tuned @ texts_too, batch.vectors @ texts_too, among_all)
    # What other queries find, and which media are alike, should stay as it was.
    for frozen, moved in (
        (generic @ batch.vectors.T, generic @ tuned.T),
        (batch.vectors @ batch.vectors.T, tuned @ tuned.T),
    ):
        loss = loss + _KEEP_WEIGHT * losses.distillation(frozen, moved, torch.zeros(len(frozen)))
    return loss if latents is None else loss + _DIVERSITY_WEIGHT * losses.diversity(latents)


def _contrast(student: Tensor, teacher: Tensor, right: Tensor) -> Tensor:
    rows, positive = right.nonzero().T
    log_probability = losses.positive_log_probability(student[rows], positive, ~right[rows])
    sure = right[rows, teacher[rows].argmax(1)]  # the teacher is followed only where it is right
    return (
        losses.focal_info_nce(log_probability)
        + losses.triplet(student[rows], positive, ~right[rows])
        + losses.distillation(teacher[rows][sure], student[rows][sure], log_probability.exp()[sure])
    )


@torch.no_grad()
def applied(head: Head | None, samples: Sequence[Sample]) -> Floats:
    rows = [head(batch_of([sample]))[0][0].numpy() if head else sample.states.vector for sample in samples]
    return np.asarray(rows, np.float32)


def quality(head: Head | None, held: Sequence[Sample], queries: Floats) -> tuple[float, float]:
    """The share of media whose nearest text is right, and the texts' mean average precision over the media."""
    similarities = queries @ applied(head, held).T
    right = np.array([[text in sample.texts for sample in held] for text in range(len(queries))])
    ranked = np.take_along_axis(right, np.argsort(-similarities, axis=1), axis=1)[right.any(1)]
    precision = (ranked.cumsum(1) / np.arange(1, len(held) + 1) * ranked).sum(1) / ranked.sum(1)
    return float(right[similarities.argmax(0), np.arange(len(held))].mean()), float(precision.mean())
