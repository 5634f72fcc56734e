"""Clauses from examples: a query's files, and the hits that it likes."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass, replace

from crossfind.catalog.reading import Segment
from crossfind.catalog.spaces import Space
from crossfind.errors import UnavailableError, UnreadableError
from crossfind.media.passages import one_line
from crossfind.media.pieces import Piece
from crossfind.media.source import Source
from crossfind.model.content import Floats, Modality
from crossfind.model.detail import DETAILS
from crossfind.model.filter import EVERYTHING, Filter
from crossfind.search import verification
from crossfind.search.cases import Cases
from crossfind.search.config import RankingConfig
from crossfind.search.query.encoding import QueryEncoder
from crossfind.search.query.recognition import QueryRecogniser, Recognised
from crossfind.search.request import MOST_CHARACTERS, Query
from crossfind.search.retriever import Retriever
from crossfind.search.scoring.calibration import Calibrations
from crossfind.search.scoring.clauses import Clause
from crossfind.search.scoring.dense import ExampleSignal
from crossfind.search.scoring.evidence import Origin
from crossfind.settings import cores

_CORES_TO_SHARE = 8  # with fewer, OCR and the encoder at once take longer than one after the other


@dataclass(frozen=True)
class Examples:
    """Serves one search."""

    encoder: QueryEncoder
    recogniser: QueryRecogniser
    calibrations: Calibrations
    cases: Cases
    waiters: Executor
    retriever: Retriever
    config: RankingConfig
    notices: list[str]

    def file(self, source: Source, query: Query, scope: Filter, words: Callable[[str, Origin], Clause]) -> Clause:
        """`words` makes a clause of what is read or heard in it."""
        detail, config = self.retriever.state.detail or DETAILS[0], self.config
        pieces = self.encoder.pieces(source, query, detail)
        may_read = query.read and config.read_files
        recognising = self.waiters.submit(self.recogniser.words, source, query, pieces) if may_read else None
        if recognising and cores() < _CORES_TO_SHARE and any(piece.modality is Modality.PICTURE for piece in pieces):
            wait([recognising])
        signals = self._signals(query, pieces, detail)
        found = self._recognised(recognising, source)
        read = [
            replace(words(own.text[:MOST_CHARACTERS], origin), is_incidental=own.share < least)
            for own, origin, least in ((found.seen, Origin.READ, config.label_share), (found.heard, Origin.HEARD, 0))
            if own.text
        ]
        is_talk = found.heard.share > config.talk_share
        missing = _missing_codes(read, config) if read and self.retriever.keywords.cursor() else []
        clause = Clause(
            Origin.FILE, signals, source=source, read=tuple(read), is_talk=is_talk, is_unknown_part=bool(missing)
        )
        if missing:
            self.notices.append(f"The library does not have {' or '.join(missing)}.")
        if config.verify and signals and (pictures := self.recogniser.keypoints(source, query, pieces)):
            matches = verification.verified(clause, pictures, self.retriever, scope, config)
            clause = replace(clause, verified=matches, favoured=frozenset(matches))
        if not is_talk and signals and all(signal.example_of is Modality.SOUND for signal in signals):
            clause = replace(clause, is_unknown=config.calibrate and not self._is_familiar(signals))
        return clause if is_talk or clause.is_unknown else self._with_votes(clause, signals)

    def hit(self, segments: Sequence[Segment]) -> Clause:
        """Nothing is encoded again."""
        searched = self.retriever.state.searched
        signals = [
            self._signal({own: each.vector(own) for own in searched if own.id in each.vectors}, Modality(each.modality))
            for each in segments
            if each.modality is not None and searched[0].id in each.vectors
        ]
        return Clause(Origin.HIT, tuple(signals))

    def _signals(self, query: Query, pieces: Sequence[Piece], detail: int) -> tuple[ExampleSignal, ...]:
        if not (space := self.retriever.space):
            return ()
        encoded = self.encoder.vectors(space, pieces, query.instruction, detail)
        vectors = {digest: {space: vector} for digest, vector in encoded.items()}
        sounds = [piece for piece in pieces if piece.modality is Modality.SOUND and piece.digest in vectors]
        if sounds and (second := self.retriever.state.companion):
            try:
                for digest, vector in self.encoder.vectors(second, sounds, None, detail).items():
                    vectors[digest][second] = vector
            except UnavailableError as error:
                self.notices.append(f"Noises are compared only roughly, since {error}.")
        modalities = {piece.digest: piece.modality for piece in pieces}
        return tuple(self._signal(own, modalities[digest]) for digest, own in vectors.items())

    def _signal(self, vectors: Mapping[Space, Floats], modality: Modality) -> ExampleSignal:
        main, *others = (
            ExampleSignal(vector, modality, self.calibrations.of(space), self.config, self.retriever.state.cursor)
            for space, vector in vectors.items()
        )
        main.second = others[0] if others and self.config.use_second_vector else None
        return main

    def _recognised(self, recognising: Future[Recognised] | None, source: Source) -> Recognised:
        try:
            return recognising.result() if recognising else Recognised()
        except (UnavailableError, UnreadableError) as error:
            self.notices.append(f"Any words in {one_line(source.name)} were left out, since {error}.")
            return Recognised()

    def _is_familiar(self, signals: Sequence[ExampleSignal]) -> bool:
        """Whether anything in the library is clearly nearer to the noise than all generated noises are."""
        ids = [id_ for signal in signals for id_ in signal.nearest(self.retriever, Modality.SOUND, EVERYTHING)]
        nearest = self.retriever.load(ids)
        return any(signal.familiarity(nearest) >= self.config.familiar for signal in signals)

    def _with_votes(self, clause: Clause, signals: Sequence[ExampleSignal]) -> Clause:
        sounds = [signal for signal in signals if signal.example_of is Modality.SOUND]
        if not (sounds and self.config.let_cases_vote and self.config.calibrate):
            return clause
        votes, best = self.cases.votes(sounds, self.retriever.state)
        return replace(clause, votes=votes, favoured=clause.favoured.union(best))


def _missing_codes(read: Sequence[Clause], config: RankingConfig) -> list[str]:
    """Those of a label, if the library has none of them."""
    for words in read:
        if words.origin is Origin.READ and words.keywords and not words.is_incidental:
            plan = words.keywords.plan
            if len(plan.concepts) <= config.label_words and not any(code.frequency for code in plan.codes):
                return [code.literal.written.upper() for code in plan.codes]
    return []
