"""Keep a casebook of the recordings that are attached to records, learnt again in the background as they change."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np

from crossfind.catalog import links, reading
from crossfind.catalog.database import Catalog
from crossfind.catalog.reading import Segment
from crossfind.catalog.spaces import State
from crossfind.indexer.keywords.analyzer import tokens
from crossfind.media.fields import record_summary
from crossfind.model.content import Floats, Ids, Modality
from crossfind.search.config import RankingConfig
from crossfind.search.scoring.calibration import Calibrations, ModalityStats
from crossfind.search.scoring.casebook import Casebook
from crossfind.search.scoring.dense import Signal, joined
from crossfind.search.scoring.evidence import Vote

_WAIT_SECONDS = 0.25  # for new learning; after that a search goes on with the old


@dataclass(frozen=True)
class _Learnt:
    casebook: Casebook
    windows: list[Segment]  # each recording's together
    starts: Ids  # of each recording among them


class Cases:
    """Nothing of it is stored, so a case that is removed is unlearnt too."""

    def __init__(self, catalog: Catalog, calibrations: Calibrations, config: RankingConfig) -> None:
        self._catalog, self._calibrations, self._config = catalog, calibrations, config
        self._learner, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._learning: tuple[object, Future[_Learnt | None]] | None = None
        self._last: tuple[object, _Learnt | None] | None = None

    def votes(self, signals: Sequence[Signal], state: State) -> tuple[Mapping[int, Vote], list[int]]:
        """Each recording's vote by its asset, and the best windows of the recordings that come first."""
        if not (learnt := self.current(state)):
            return {}, []
        each = np.max([signal.scores(learnt.windows) for signal in signals], axis=0)
        votes = learnt.casebook.votes(np.maximum.reduceat(each, learnt.starts))
        order = np.argsort(-each - [votes[window.asset_id].gain for window in learnt.windows], kind="stable")
        return votes, [learnt.windows[row].id for row in order[: self._config.depth].tolist()]

    def current(self, state: State) -> _Learnt | None:
        with self._lock:
            newest = state.cursor, state.searched
            if self._learning is None or (self._learning[0] != newest and self._learning[1].done()):
                self._learning = newest, self._learner.submit(self._learn, state)
            learning, last = self._learning[1], self._last
        if last and last[0] == state.searched and not wait([learning], _WAIT_SECONDS).done:
            return last[1]
        if learning.exception():
            self._learning = None  # so that the next search tries again
        return learning.result()

    def _learn(self, state: State) -> _Learnt | None:
        recordings, notes = self._recordings(state)
        learnt = None
        if state.space and len(recordings) > 1:
            windows = [window for own in recordings.values() for window in own]
            starts = np.cumsum([0, *map(len, recordings.values())])[:-1]
            pairs = self._likeness(windows, state)
            likeness = np.maximum.reduceat(np.maximum.reduceat(pairs, starts), starts, axis=1)
            own_notes = [notes[asset] for asset in recordings]
            agreement = agreement_of(own_notes, reading.stack(own_notes, state.space), self._config)
            casebook = Casebook.learnt(np.array(list(recordings)), likeness, agreement, self._config)
            learnt = _Learnt(casebook, windows, starts)
        self._last = state.searched, learnt
        return learnt

    def _recordings(self, state: State) -> tuple[dict[int, list[Segment]], dict[int, Segment]]:
        """By asset, some windows of each of the newest, and the newest record that it is attached to."""
        config, recordings = self._config, defaultdict[int, list[Segment]](list)
        with self._catalog.read() as connection:
            cases = links.recordings_with_notes(connection, config.most_cases, config.case_windows)
            notes = reading.visible(connection, {note for note, _ in cases.values()}, state.searched[:1])
            windows = reading.visible(connection, [id_ for _, own in cases.values() for id_ in own], state.searched)
        embedded = {note.id: note for note in notes if note.vectors}
        for window in sorted(windows, key=lambda window: window.id):
            if len(window.vectors) == len(state.searched) and cases[window.asset_id][0] in embedded:
                recordings[window.asset_id].append(window)
        return recordings, {asset: embedded[cases[asset][0]] for asset in recordings}

    def _likeness(self, windows: list[Segment], state: State) -> Floats:
        each = []
        for space in state.searched:
            stats = self._calibrations.of(space).stats(Modality.SOUND, state.cursor)
            standard = stats.standard(reading.stack(windows, space))
            each.append(standard @ standard.T / stats.spread)
        return joined(each, self._config)


def agreement_of(notes: Sequence[Segment], vectors: Floats, config: RankingConfig) -> Floats:
    """From 0 to 1, by their words or by their meaning, once what all notes have in common is taken away."""
    said = [set(tokens(record_summary(note.fields, note.text))) for note in notes]
    counts = Counter(word for own in said for word in own)
    rarity = {word: math.log((len(notes) + 1) / count) for word, count in counts.items()}
    columns = {word: column for column, word in enumerate(word for word, count in counts.items() if count > 1)}
    weights = np.zeros((len(notes), len(columns)), np.float32)
    for row, own in enumerate(said):
        shared = list(own & columns.keys())
        length = math.hypot(*(rarity[word] for word in own))
        weights[row, [columns[word] for word in shared]] = [rarity[word] / length for word in shared]
    standard = ModalityStats.of(vectors, config).standard(vectors)
    likeness = np.maximum(weights @ weights.T, standard @ standard.T)
    return np.asarray(np.interp(likeness, (config.unrelated_notes, config.same_notes), (0, 1)), np.float32)
