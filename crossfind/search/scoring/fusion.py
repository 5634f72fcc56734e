"""Put the clauses' evidence together into one score for each segment."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from crossfind.catalog.reading import Segment
from crossfind.model.content import Floats
from crossfind.search.config import RankingConfig
from crossfind.search.scoring.clause_scores import all_evidence, direct_evidence
from crossfind.search.scoring.clauses import Intent
from crossfind.search.scoring.dense import capped
from crossfind.search.scoring.evidence import Candidate, Evidence


def score(intent: Intent, segments: Sequence[Segment], config: RankingConfig) -> list[Candidate]:
    by_clause = [all_evidence(clause, segments, config) for clause in intent.clauses]
    each = np.array([[evidence.score for evidence in own] for own in by_clause], np.float32)
    scores = each[0] if len(each) == 1 else together(_with_neighbours(each, segments, config), config)
    for clause in intent.against:
        likeness = np.array([evidence.direct for evidence in direct_evidence(clause, segments)], np.float32)
        scores = scores - np.maximum(likeness - config.against_allowance, 0)
    return [
        _candidate(segment, evidence, own, intent.weak_threshold, config)
        for segment, evidence, own in zip(segments, zip(*by_clause, strict=True), scores.tolist(), strict=True)
    ]


def _candidate(
    segment: Segment, evidence: tuple[Evidence, ...], score: float, threshold: float, config: RankingConfig
) -> Candidate:
    words, lead = evidence[0], config.phrase_lead * len(evidence[0].keywords.phrases)
    if len(evidence) == 1 and words.is_only_a_guess(config) and all(link.score < threshold for link in words.links):
        under = 0.01 + 1 / (1 + math.exp(min(score - threshold, 20)))  # weak, and still in order
        return Candidate(segment, evidence, score, lead, ceiling=threshold - under)
    return Candidate(segment, evidence, score, lead)


def together(each: Floats, config: RankingConfig) -> Floats:
    """The clauses' sum with extra weight on the weakest, scaled so that chance still has a spread of about 1."""
    if not config.compose:
        return np.asarray(each.max(axis=0))
    counted, weights = capped(each, config.enough, config), np.ones(len(each))
    weights[0] += config.weakest_weight
    return np.asarray((counted.sum(0) + config.weakest_weight * counted.min(0)) / np.linalg.norm(weights), np.float32)


def _with_neighbours(each: Floats, segments: Sequence[Segment], config: RankingConfig) -> Floats:
    """One clause may match a moment's sound and another its picture, or a page's drawing and its text."""
    near = defaultdict[tuple[int, int | None], dict[int | None, list[int]]](dict)
    for row, segment in enumerate(segments):
        near[segment.file, segment.place.anchor].setdefault(segment.modality, []).append(row)
    shared = each.copy()
    for by_modality in near.values():
        for own, others in itertools.permutations(by_modality.values(), 2):
            for row in own:
                if beside := [other for other in others if segments[row].place.meets(segments[other].place)]:
                    shared[:, row] = np.maximum(shared[:, row], each[:, beside].max(axis=1) - config.beside_cost)
    return shared
