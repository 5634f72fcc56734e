"""Top-10 agreement with full width, before rescoring, on the half of CROSSFIND_HOME's vectors left out of the fit."""

import numpy as np

from benchmarks.harness import table
from crossfind.catalog import reading
from crossfind.content import Modality, unit
from crossfind.embedder import elastic
from crossfind.library import Library
from crossfind.settings import Settings


def agreement(held, matrix):
    full, narrow = (np.argsort(-each @ each.T)[:, 1:11] for each in (held, unit(held @ matrix.T)))
    return f"{(full[:, :, None] == narrow[:, None, :]).any(axis=2).mean():.3f}"


def main():
    with Library(Settings.from_environment()) as library, library.stores.catalog.read() as connection:
        space = library.stores.state().space
        blobs = [reading.sample(connection, space.id, modality, 4_096)[1] for modality in Modality]
    samples = [np.frombuffer(b"".join(own), "<f4").reshape(-1, space.width) for own in blobs if len(own) > 1]
    fit, held = [sample[::2] for sample in samples], np.concatenate([sample[1::2] for sample in samples])
    print(f"Fitted on {[len(sample) for sample in fit]} vectors by modality, and measured on {len(held)} others.")
    rows = (
        (
            width,
            *(
                agreement(held, matrix)
                for matrix in (np.eye(space.width)[:width], elastic.basis(fit)[:width], elastic.projection(fit, width))
            ),
        )
        for width in (128, 256, 512)
    )
    table(["Width", "Prefix", "PCA", "PCA with adapter"], rows)


if __name__ == "__main__":
    main()
