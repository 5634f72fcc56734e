"""The second stage: gather the segments that are worth scoring."""

from collections import defaultdict

import numpy as np

from crossfind.catalog.reading import Segment
from crossfind.catalog.spaces import Space
from crossfind.model.content import Floats, Modality
from crossfind.model.filter import Filter
from crossfind.search.config import RankingConfig
from crossfind.search.retriever import Retriever
from crossfind.search.scoring.clauses import Clause, Intent
from crossfind.search.scoring.dense import Signal


def retrieve(intent: Intent, retriever: Retriever, scope: Filter, config: RankingConfig) -> list[Segment]:
    """One look into each index for each clause, and for all of them together."""
    ids, spread = [], intent.query.group
    for clause in intent.clauses:
        for signal, modality in _looks(clause):
            ids += retriever.near(signal.space, signal.direction(modality), modality, scope, spread, signal.floor)
        ids += retriever.holding(clause.keywords.lookups, scope, spread) if clause.keywords else []
    if len(intent.clauses) > 1 or intent.against:  # what matches every clause may be in no single clause's best
        for (space, modality), direction in _joint_directions(intent, config).items():
            ids += retriever.near(space, direction, modality, scope, spread)
    return _with_content(retriever.load(ids), retriever)


def _looks(clause: Clause) -> list[tuple[Signal, Modality]]:
    own = [(signal, modality) for signal in clause.signals for modality in Modality]
    return own + [(expansion.signal, expansion.modality) for expansion in clause.expansions]


def _joint_directions(intent: Intent, config: RankingConfig) -> dict[tuple[Space, Modality], Floats]:
    signed = [
        *((1.0, clause) for clause in intent.clauses),
        *((-config.against_weight, clause) for clause in intent.against),
    ]
    joint: dict[tuple[Space, Modality], Floats] = {}
    for sign, clause in signed:
        own = defaultdict(list)
        for signal, modality in _looks(clause):
            own[signal.space, modality].append(signal.direction(modality))
        joint |= {key: joint.get(key, 0) + sign * np.mean(directions, axis=0) for key, directions in own.items()}
    return joint


def _with_content(found: list[Segment], retriever: Retriever) -> list[Segment]:
    """A file that is found by its name alone is shown at its first page or moment."""
    named = {segment.id for segment in found if segment.is_cover and not segment.is_in_table}
    bare = named - {segment.asset_id for segment in found if segment.id not in named}
    return found + retriever.first_of(bare, 1)
