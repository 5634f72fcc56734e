"""Lay out an item's parts as one sequence, and run sequences of like length together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from crossfind.checkpoints import Checkpoint
from crossfind.content import Clip, Floats, Ids, Item, Picture, Sound, Text
from crossfind.embedder.encoder import Encoder, Role
from crossfind.embedder.gemma.inputs import FRAMES_PER_BLOCK, FRAMES_PER_TOKEN, SOFT, Inputs, patches
from crossfind.errors import TooLargeError
from crossfind.settings import cores

CONTEXT = 8_192  # the trained context; the model runs past it without a word


class Runtime(Protocol):
    batch_size: int
    media_batch: int  # pictures or sounds in one call
    token_batch: int  # backbone tokens in one call, padding included

    def vision(self, grids: NDArray[np.uint8]) -> Floats: ...

    def audio(self, features: Floats, mask: NDArray[np.bool_]) -> Floats: ...

    def backbone(self, ids: Ids, mask: NDArray[np.bool_], soft_tokens: Floats | None) -> Floats:
        """`soft_tokens` fill, in order, the places where `ids` is `SOFT`."""
        ...


class GemmaEncoder(Encoder):
    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self._inputs = Inputs(checkpoint.folder)
        self._runtime = runtime
        self._preparers = ThreadPoolExecutor(cores())  # resizing and FFTs release the GIL
        self.revision, self.width, self.batch_size = checkpoint.revision, self._inputs.width, runtime.batch_size

    def _embed(self, items: Sequence[Item], role: Role, instruction: str | None, detail: int) -> Floats:
        parts = [part for item in items for part in item]
        images = [image for part in parts for image in _images(part)]
        sounds = [part.samples for part in parts if isinstance(part, Sound)]
        pictures_tokens = iter(self._see(list(self._preparers.map(lambda image: patches(image, detail), images))))
        sounds_tokens = iter(self._hear(list(self._preparers.map(self._inputs.mel_frames, sounds))))
        sequences = [
            self._lay_out(item, _prefix(item, role, instruction), pictures_tokens, sounds_tokens) for item in items
        ]
        vectors = np.empty((len(items), self.width), np.float32)
        for batch in length_batches([len(ids) for ids, _ in sequences], self._runtime.token_batch):
            ids, mask = _padded([np.array(sequences[index][0], np.int64) for index in batch])
            soft = [tokens for index in batch for tokens in sequences[index][1]]
            vectors[batch] = self._runtime.backbone(ids, mask, np.concatenate(soft) if soft else None)
        return vectors

    def _lay_out(
        self, item: Item, text: str, pictures: Iterator[Floats], sounds: Iterator[Floats]
    ) -> tuple[list[int], list[Floats]]:
        ids, soft = [self._inputs.text_marks[0]], []
        for part in item:
            if isinstance(part, Text):
                text += part.text
                continue
            if text:
                ids += self._inputs.token_ids(text)
                text = ""
            if isinstance(part, Sound):
                (opening, closing), spans = self._inputs.sound_marks, [next(sounds)]
            else:
                (opening, closing), spans = self._inputs.picture_marks, [next(pictures) for _ in _images(part)]
            for tokens in spans:
                ids += [opening, *[SOFT] * len(tokens), closing]
                soft.append(tokens)
        ids += [*(self._inputs.token_ids(text) if text else []), self._inputs.text_marks[1]]
        if len(ids) > CONTEXT:
            raise TooLargeError(f"the input is {len(ids):,} tokens long, and the model takes at most {CONTEXT:,}")
        return ids, soft

    def _see(self, grids: list[NDArray[np.uint8]]) -> list[Floats]:
        tokens: dict[int, Floats] = {}
        for batch in _alike([grid.shape for grid in grids], self._runtime.media_batch):
            tokens.update(zip(batch, self._runtime.vision(np.stack([grids[index] for index in batch])), strict=True))
        return [tokens[index] for index in range(len(grids))]

    def _hear(self, sounds: list[Floats]) -> list[Floats]:
        tokens: dict[int, Floats] = {}
        for batch in _alike([-(-len(frames) // FRAMES_PER_BLOCK) for frames in sounds], self._runtime.media_batch):
            features, mask = _padded([sounds[index] for index in batch], FRAMES_PER_BLOCK)
            blocks = (len(batch), -1, FRAMES_PER_BLOCK)
            heard = self._runtime.audio(features.reshape(*blocks, features.shape[-1]), mask.reshape(blocks))
            for index, row, real in zip(batch, heard, mask, strict=True):
                tokens[index] = row[real[::FRAMES_PER_TOKEN]]
        return [tokens[index] for index in range(len(sounds))]


def length_batches(lengths: Sequence[int], most_tokens: int) -> Iterator[list[int]]:
    """Group indices so that a batch holds at most `most_tokens`, and at most a quarter of any row is padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if batch and (lengths[batch[0]] * (len(batch) + 1) > most_tokens or lengths[index] < 0.75 * lengths[batch[0]]):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _alike(shapes: Sequence[object], size: int) -> Iterator[list[int]]:
    groups = defaultdict(list)
    for index, shape in enumerate(shapes):
        groups[shape].append(index)
    for group in groups.values():
        yield from (group[start : start + size] for start in range(0, len(group), size))


def _padded(rows: Sequence[NDArray[Any]], multiple: int = 1) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(-(-lengths.max() // multiple) * multiple) < lengths[:, None]
    padded = np.zeros((*mask.shape, *rows[0].shape[1:]), rows[0].dtype)
    padded[mask] = np.concatenate(rows)
    return padded, mask


def _images(part: object) -> tuple[Any, ...]:
    return part.frames if isinstance(part, Clip) else (part.image,) if isinstance(part, Picture) else ()


def _prefix(item: Item, role: Role, instruction: str | None) -> str:
    """The model card's prompts. Media without words take none."""
    texts = [part for part in item if isinstance(part, Text)]
    if role is Role.QUERY:
        return f"task: {instruction or 'search result'} | query: " if texts or instruction else ""
    return f"title: {texts[0].title or 'none'} | text: " if texts else ""
