"""The first stage: encode a query's words and files, weigh its keywords, and follow its links."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from crossfind.catalog.reading import Segment
from crossfind.catalog.spaces import Space
from crossfind.errors import BadRequestError, NotFoundError
from crossfind.media.source import Source
from crossfind.model.content import Floats, Modality
from crossfind.model.detail import DETAILS
from crossfind.model.filter import Filter
from crossfind.search.config import RankingConfig
from crossfind.search.link_expansion import LinkExpander
from crossfind.search.query.encoding import QueryEncoder
from crossfind.search.query.glossary import GlossaryFile
from crossfind.search.query.plan import KeywordPlan
from crossfind.search.query.scope import scope_of
from crossfind.search.query.spelling import Vocabularies
from crossfind.search.request import Query
from crossfind.search.retriever import Retriever
from crossfind.search.scoring.calibration import Calibrations
from crossfind.search.scoring.clauses import Clause, Intent
from crossfind.search.scoring.dense import ExampleSignal, Signal, WordsSignal
from crossfind.search.scoring.evidence import Origin
from crossfind.search.scoring.lexical import Keywords


class Understanding:
    def __init__(
        self,
        encoder: QueryEncoder,
        calibrations: Calibrations,
        glossary: GlossaryFile,
        vocabularies: Vocabularies,
        config: RankingConfig,
    ) -> None:
        self._glossary, self._vocabularies = glossary, vocabularies
        self._encoder, self._calibrations, self._config = encoder, calibrations, config
        self._waiters = ThreadPoolExecutor(64)  # they only wait for the encoder, and together they make a batch

    def intent(self, query: Query, retriever: Retriever) -> Intent:
        """It has no clause if the query has only files, and nothing can be found by meaning yet."""
        space, config = retriever.space, self._config
        files = [clause for source in query.file if (clause := self._file(source, query, retriever))]
        liked, unliked = ([self._stored(id_, retriever) for id_ in ids if space] for ids in (query.like, query.unlike))
        scope = scope_of(query, retriever, [segment for hit in (*liked, *unliked) for segment in hit])
        clauses = (
            [self._words(query.text, query.instruction, retriever, scope, query.group)] if query.text.strip() else []
        )
        against = [self._words(query.without, None, retriever, None, False)] if query.without.strip() else []
        clauses += [*files, *(self._hit(segments, retriever) for segments in liked)]
        against += (self._hit(segments, retriever) for segments in unliked)
        if space and config.follow_links:
            expander = LinkExpander(
                retriever, self._calibrations.of(space), config, lambda words: self._encoder.text(space, words, None)
            )
            clauses = [replace(clause, expansions=expander.expansions(clause)) for clause in clauses]
        threshold = config.weak_threshold(retriever.count(scope))
        notices = [f"Part of the glossary is not used: {own}" for own in self._glossary.current().complaints[:1]]
        return Intent(query, tuple(clauses), tuple(against), scope, threshold, notices)

    def _words(
        self, text: str, instruction: str | None, retriever: Retriever, scope: Filter | None, spread: bool
    ) -> Clause:
        space, config, keywords, texts = retriever.space, self._config, None, [text]
        if config.use_keywords:
            is_real_word = partial(self._encoder.is_one_token, space) if space else lambda _: False
            plan = KeywordPlan(
                text, retriever.keywords, self._glossary.current(), self._vocabularies.current(), is_real_word, config
            )
            keywords, texts = (
                Keywords(plan, retriever, scope, config),
                list(dict.fromkeys([plan.corrected, plan.typed])),
            )
        encodings = [self._waiters.submit(self._encoder.text, space, each, instruction) for each in texts if space]
        if keywords and scope:  # this much is done while the encoder runs
            keywords.matches(retriever.load(keywords.candidates(scope, spread)))
        signals = [WordsSignal(each.result(), self._calibrations.of(space), config) for each in encodings if space]
        return Clause(Origin.WORDS, tuple(signals), keywords, signals[1] if signals[1:] else None)

    def _file(self, source: Source, query: Query, retriever: Retriever) -> Clause | None:
        if not retriever.space:
            self._encoder.pieces(source, query)  # a file that cannot be read is an error all the same
            return None
        pieces, vectors = self._encoder.file(retriever.space, retriever.state.detail or DETAILS[0], source, query)
        examples = ((retriever.space, vector, piece.modality) for vector, piece in zip(vectors, pieces, strict=True))
        return Clause(Origin.FILE, self._examples(examples, retriever), source=source, pieces=pieces)

    def _stored(self, hit_id: int, retriever: Retriever) -> list[Segment]:
        """The stored segments that stand for a hit. Nothing is encoded again."""
        if not (found := retriever.load([hit_id])):
            raise NotFoundError(f"the library has no hit with id {hit_id}")
        if found[0].is_cover:
            found = retriever.first_of([hit_id], self._config.liked_segments)
        if not (embedded := [segment for segment in found if segment.vectors]):
            raise BadRequestError(f"hit {hit_id} is not searchable by meaning yet")
        return embedded

    def _hit(self, segments: list[Segment], retriever: Retriever) -> Clause:
        examples = (
            (space, segment.vector(space), Modality(segment.modality or 0))
            for segment in segments
            for space in retriever.state.searched
            if space.id in segment.vectors
        )
        return Clause(Origin.HIT, self._examples(examples, retriever))

    def _examples(self, examples: Iterable[tuple[Space, Floats, Modality]], retriever: Retriever) -> tuple[Signal, ...]:
        return tuple(
            ExampleSignal(vector, modality, self._calibrations.of(space), self._config, retriever.state.cursor)
            for space, vector, modality in examples
        )
