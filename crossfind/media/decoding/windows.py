"""Cut a stream of sound into windows, in constant memory."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from crossfind.model.content import Floats


def windows(
    blocks: Iterable[Floats], size: int, cut: Callable[[Floats], tuple[int, int]]
) -> Iterator[tuple[int, Floats]]:
    """Each window with its first sample's position, and last of all whatever is left.

    `cut` is given `size` samples, and says how many of them make the window and where the next one starts.
    """
    start, held, length = 0, [], 0
    for block in blocks:
        held.append(block)
        length += len(block)
        if length >= size:
            rest = np.concatenate(held)
            while len(rest) >= size:
                kept, hop = cut(rest[:size])
                yield start, rest[:kept].copy()  # a view would keep all of `rest` alive
                start, rest = start + hop, rest[hop:]
            held, length = [rest], len(rest)
    if length:
        yield start, np.concatenate(held)
