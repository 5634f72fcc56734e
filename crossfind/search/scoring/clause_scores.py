"""What one clause has for each segment: by meaning, by keywords and through links."""

import math
from collections.abc import Sequence

import numpy as np

from crossfind.catalog.reading import Segment
from crossfind.search.config import RankingConfig
from crossfind.search.scoring.clauses import Clause, LinkExpansion
from crossfind.search.scoring.dense import capped
from crossfind.search.scoring.evidence import Evidence, KeywordMatch, LinkMatch


def direct_evidence(clause: Clause, segments: Sequence[Segment]) -> list[Evidence]:
    each = [signal.scores(segments) for signal in clause.signals]
    meanings = np.max(each, axis=0).tolist() if each else [0.0] * len(segments)
    keywords = clause.keywords
    as_typed = clause.as_typed.scores(segments).tolist() if clause.as_typed else meanings
    matches = keywords.matches(segments) if keywords else [KeywordMatch()] * len(segments)
    return [
        Evidence(
            clause.origin,
            meaning if each and segment.vectors else None,
            match,
            keywords.with_meaning(meaning, match, segment) if keywords else meaning,
            typed if clause.as_typed or match.guessed else math.inf,
        )
        for segment, meaning, typed, match in zip(segments, meanings, as_typed, matches, strict=True)
    ]


def all_evidence(clause: Clause, segments: Sequence[Segment], config: RankingConfig) -> list[Evidence]:
    found = direct_evidence(clause, segments)
    for expansion in clause.expansions:
        rows = [row for row, segment in enumerate(segments) if segment.modality == expansion.modality]
        reached = _through(expansion, [segments[row] for row in rows], [found[row].direct for row in rows], config)
        for row, match in zip(rows, reached, strict=True):
            found[row] = found[row]._replace(links=(*found[row].links, match))
    return found


def _through(
    expansion: LinkExpansion, segments: list[Segment], direct: list[float], config: RankingConfig
) -> list[LinkMatch]:
    gains = [expansion.source_gain if segment.asset_id in expansion.sources else expansion.gain for segment in segments]
    scores = np.array(gains, np.float32) * expansion.signal.scores(segments) + config.direct_weight * np.array(
        direct, np.float32
    )
    matches = []
    for segment, score in zip(segments, capped(scores, expansion.ceiling, config).tolist(), strict=True):
        linked = expansion.linked.get(segment.id)
        matches.append(linked if linked and linked.score > score else LinkMatch(score, expansion.link))
    return matches
