"""Top-10 agreement with full width, before rescoring, in CROSSFIND_HOME's library.

The queries are the fifth of its vectors that is left out of the fit, and the generic text queries.
"""

import numpy as np

from benchmarks.harness import table
from crossfind.catalog import reading
from crossfind.embedder import elastic
from crossfind.library import Library
from crossfind.model.content import Modality, unit
from crossfind.settings import Settings


def agreement(queries, candidates, matrix, skip):
    pairs = (queries, candidates), (unit(queries @ matrix.T), unit(candidates @ matrix.T))
    full, narrow = (np.argsort(-left @ right.T)[:, skip : skip + 10] for left, right in pairs)
    return f"{(full[:, :, None] == narrow[:, None, :]).any(axis=2).mean():.3f}"


def main():
    with Library(Settings.from_environment()) as library, library.catalog.read() as connection:
        space = library.state().space
        by_modality = [reading.sample(connection, space, modality, 4_096)[1] for modality in Modality]
        texts = library.calibrations.of(space).baseline.centred
    samples = [own for own in by_modality if len(own) > 1]
    fit = [np.delete(sample, np.s_[::5], axis=0) for sample in samples]
    held, everything = np.concatenate([sample[::5] for sample in samples]), np.concatenate(samples)
    print(f"Fitted on {[len(sample) for sample in fit]} vectors by modality; {len(held)} held out.")
    rows = []
    for width in (128, 256, 512):
        matrices = np.eye(space.width)[:width], elastic.basis(fit)[:width], elastic.projection(fit, width)
        for name, queries, itself in (("Held-out segments", held, 1), ("Text", texts, 0)):
            rows.append((width, name, *(agreement(queries, everything, matrix, itself) for matrix in matrices)))
    table(["Width", "Queries", "Prefix", "PCA", "PCA with adapter"], rows)


if __name__ == "__main__":
    main()
