"""Train a head on cached states, and measure it. Only media move: text keeps its vectors, and its ranking."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from crossfind.content import Floats, Modality
from crossfind.embedder.encoder import States
from crossfind.embedder.tuning import losses
from crossfind.embedder.tuning.heads import HEADS, Batch, Head

_STEPS = 150
_BATCH = 64
_HELD_OUT = 0.25
_KEEP_WEIGHT = 4.0  # of the distillation on what the pairs say nothing about
_DIVERSITY_WEIGHT = 0.1


@dataclass(frozen=True, eq=False)
class Example:
    """One picture or sound, known by its digest, with every text that it is paired with."""

    file: str
    modality: Modality
    states: States
    texts: frozenset[int]  # rows of the queries


@dataclass(frozen=True)
class Lesson:
    examples: Sequence[Example]
    queries: Floats  # centred, as search centres them
    generic: Floats


def split(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Training and held-out examples. A file is in only one of them, and each text is shared out evenly."""
    files = defaultdict(list)
    for example in examples:
        files[example.file].append(example)
    order = sorted(files.values(), key=lambda own: (sorted(own[0].texts), random.Random(own[0].file).random()))
    every = round(1 / _HELD_OUT)
    held = [example for own in order[every - 1 :: every] for example in own]
    return [example for example in examples if example not in held], held


def train(name: str, lesson: Lesson) -> Head:
    torch.manual_seed(0)
    sources = [own for modality in Modality if (own := [each for each in lesson.examples if each.modality is modality])]
    head = HEADS[name](batch_of(sources[0][:1]))
    optimiser = torch.optim.AdamW(head.parameters(), head.learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    chooser = random.Random(0)
    for step in range(_STEPS):
        source = sources[step % len(sources)]  # one modality a batch, or telling them apart would be the lesson
        optimiser.zero_grad()
        _loss(head, chooser.sample(source, min(_BATCH, len(source))), lesson).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    return head.eval()


def batch_of(examples: Sequence[Example]) -> Batch:
    return Batch.of(examples[0].modality, [example.states for example in examples])


def _loss(head: Head, examples: list[Example], lesson: Lesson) -> Tensor:
    batch, texts = batch_of(examples), sorted({text for example in examples for text in example.texts})
    tuned, latents = head(batch)
    queries, generic = torch.tensor(lesson.queries[texts]), torch.tensor(lesson.generic)
    right = torch.tensor([[text in example.texts for example in examples] for text in texts])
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
def applied(head: Head | None, examples: Sequence[Example]) -> Floats:
    rows = [head(batch_of([example]))[0][0].numpy() if head else example.states.vector for example in examples]
    return np.asarray(rows, np.float32)


def quality(head: Head | None, held: Sequence[Example], queries: Floats) -> tuple[float, float]:
    """The share of media whose nearest text is right, and the texts' mean average precision over the media."""
    similarities = queries @ applied(head, held).T
    right = np.array([[text in example.texts for example in held] for text in range(len(queries))])
    ranked = np.take_along_axis(right, np.argsort(-similarities, axis=1), axis=1)[right.any(1)]
    precision = (ranked.cumsum(1) / np.arange(1, len(held) + 1) * ranked).sum(1) / ranked.sum(1)
    return float(right[similarities.argmax(0), np.arange(len(held))].mean()), float(precision.mean())
