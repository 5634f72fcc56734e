"""Run `crossfind` with one ranking mechanism taken out: python -m benchmarks.ablation MECHANISM serve."""

import sys

import numpy as np

from crossfind.app.cli.main import main
from crossfind.search import leads, parts, ranking, searcher, signals


def calibration():
    """Raw cosine, stretched to about the scale that the other mechanisms expect. Nothing is weak."""
    signals.Words.score = lambda self, vectors, _: (vectors @ (self._vector + self._generic.mean) - 0.57) / 0.04
    signals.Example.score = lambda self, vectors, _: (vectors @ self.vector - 0.57) / 0.04
    searcher.chance = lambda _: -100


def keywords():
    parts.WordsPart.direct = parts.Part.direct
    parts.WordsPart.holders = parts.WordsPart.literal_matches = lambda *_, **__: []


def composing():
    """A hit is as good as its best part."""
    ranking.together = lambda each: np.max(each, axis=0)


def links():
    leads.to_words = leads.to_media = lambda *_: []


if __name__ == "__main__":
    {mechanism.__name__: mechanism for mechanism in (calibration, keywords, composing, links)}[sys.argv[1]]()
    sys.exit(main(sys.argv[2:]))
