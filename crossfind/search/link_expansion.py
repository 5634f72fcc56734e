"""Follow links: from a sound or picture to the words about things like it, and from words to their attachments."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from crossfind.catalog.reading import Segment
from crossfind.media.fields import record_summary
from crossfind.model.content import Floats, Modality
from crossfind.model.filter import ATTACHMENTS, EVERYTHING, Filter
from crossfind.search.config import RankingConfig
from crossfind.search.retriever import Retriever
from crossfind.search.scoring.calibration import Calibration
from crossfind.search.scoring.clause_scores import direct_evidence
from crossfind.search.scoring.clauses import Clause, LinkExpansion
from crossfind.search.scoring.dense import ExampleSignal, Signal, WordsSignal
from crossfind.search.scoring.evidence import Link, LinkMatch, Origin, Vote

_MEDIA = (Modality.SOUND, Modality.PICTURE)
_UNTELLING = re.compile(
    r"img|dsc[nf]?|pxl|vid|mov|rec|new|copy|of|at|whatsapp|untitled|voice|audio"
    r"|(?:image|photo|picture|video|memo|recording|screenshot|file|clip|track|scan|sample|sound)s?"
)


@dataclass(frozen=True)
class _Way:
    score: float
    vector: Floats
    link: Link


@dataclass(frozen=True)
class LinkExpander:
    """Links are followed whatever the query's filters, since the way to an answer need not be one itself."""

    retriever: Retriever
    calibration: Calibration
    config: RankingConfig
    encode: Callable[[Sequence[str]], list[Floats]]

    def expansions(self, clause: Clause) -> tuple[LinkExpansion, ...]:
        if clause.is_unknown or clause.weight < self.config.told_weight:
            return ()
        return tuple(self._to_media(clause) if clause.origin is Origin.WORDS else self._to_words(clause))

    def _to_words(self, clause: Clause) -> list[LinkExpansion]:
        """From the library's things that are like the clause's files, to their words.

        The words are then asked as a query. Their stored vectors would mostly find other tickets of the same wording.
        """
        # A picture that has given its part's number needs no second-hand words from pages that merely look like it.
        is_named = any(code.frequency for own in clause.read if own.keywords for code in own.keywords.plan.codes)
        scopes = [ATTACHMENTS, *([] if is_named else [EVERYTHING])]
        ids = [
            id_
            for signal in clause.signals
            if (modality := signal.example_of) is not None and modality in _MEDIA
            for scope in scopes
            for id_ in signal.nearest(self.retriever, modality, scope, spread=True)
        ]
        alike = self._strong(clause, [*ids, *clause.favoured], self.config.strong_example)
        linked = self.retriever.linked_words([segment for _, segment in alike])
        voters: dict[int, tuple[float, str, Link]] = {}  # one for each file
        reached: dict[int, tuple[Segment, LinkMatch]] = {}
        for score, segment in alike:
            texts, likeness = linked[segment.id], Modality(segment.modality or 0)
            backers = clause.votes.get(segment.asset_id, Vote()).backers
            for text in texts:
                reached.setdefault(text.id, (text, LinkMatch(score, Link(text, likeness, backers))))
            said = " ".join(record_summary(text.fields, text.text) for text in texts)[: self.config.carried_characters]
            words = said or telling_name(segment.locations[0].path)
            if words and segment.asset_id not in voters and self._has_a_say(score, [own[0] for own in voters.values()]):
                voters[segment.asset_id] = score, words, Link(texts[0] if texts else segment, likeness, backers)
        vectors = self.encode([words for _, words, _ in voters.values()])
        votes = [_Way(score, vector, link) for (score, _, link), vector in zip(voters.values(), vectors, strict=True)]
        return self._expansion(votes, Modality.TEXT, list(reached.values()))

    def _to_media(self, clause: Clause) -> list[LinkExpansion]:
        """From the records, messages and file names that match the words, to their pictures and sounds."""
        ids = [
            id_
            for signal in clause.signals
            for id_ in signal.nearest(self.retriever, Modality.TEXT, EVERYTHING, spread=True)
        ]
        ids += clause.keywords.candidates(EVERYTHING, spread=True) if clause.keywords else []
        matching, space = self._strong(clause, ids, self.config.strong_words), self.calibration.space
        linked, expansions = self.retriever.linked_media([segment for _, segment in matching]), []
        for modality in _MEDIA:
            votes: list[_Way] = []
            reached: dict[int, tuple[Segment, LinkMatch]] = {}
            for score, text in matching:
                for media in linked[text.id]:
                    if media.modality == modality and space.id in media.vectors:
                        reached.setdefault(media.id, (media, LinkMatch(score, Link(text, None))))
                        if self._has_a_say(score, [vote.score for vote in votes]):
                            votes.append(_Way(score, media.vector(space), Link(text, modality)))
            expansions += self._expansion(votes, modality, list(reached.values()))
        return expansions

    def _strong(self, clause: Clause, ids: list[int], least: float) -> list[tuple[float, Segment]]:
        segments = self.retriever.load(ids)
        scored = [
            (evidence.direct, segment)
            for evidence, segment in zip(direct_evidence(clause, segments, self.config), segments, strict=True)
            if not evidence.is_only_a_guess(self.config)
        ]
        return sorted((entry for entry in scored if entry[0] >= least), key=lambda entry: (-entry[0], entry[1].id))

    def _has_a_say(self, score: float, earlier: Sequence[float]) -> bool:
        config = self.config
        return not earlier or (
            len(earlier) < config.votes and score > earlier[0] - config.voting_range * config.softness
        )

    def _expansion(
        self, votes: Sequence[_Way], modality: Modality, reached: list[tuple[Segment, LinkMatch]]
    ) -> list[LinkExpansion]:
        if not votes:
            return []
        config, retriever = self.config, self.retriever
        say = np.exp(np.array([vote.score - votes[0].score for vote in votes], np.float32) / config.softness)
        signal = self._signal(say @ np.stack([vote.vector for vote in votes]) / say.sum(), modality)
        # Scaled to the ceiling, not cut at it: in a library all about pumps, every page would reach it.
        own, ceiling = [segment for segment, _ in reached], votes[0].score - config.step_cost
        sources = frozenset(segment.asset_id for segment in own)
        elsewhere = retriever.near(signal.space, signal.direction(modality), modality, Filter(without_assets=sources))
        nearest = retriever.load(elsewhere[: config.scaling_sample])
        gain, source_gain = (
            ceiling / float(signal.scores(best).max(initial=ceiling)) for best in (nearest, nearest + own)
        )
        linked = {segment.id: match._replace(score=match.score - config.linked_cost) for segment, match in reached}
        ways = tuple(
            (own, self._signal(vote.vector, modality), vote.link) for own, vote in zip(say.tolist(), votes, strict=True)
        )
        return [LinkExpansion(signal, modality, ways, ceiling, gain, source_gain, sources, linked)]

    def _signal(self, vector: Floats, modality: Modality) -> Signal:
        if modality is Modality.TEXT:
            return WordsSignal(vector, self.calibration, self.config)
        return ExampleSignal(vector, modality, self.calibration, self.config, self.retriever.state.cursor)


def telling_name(path: str) -> str:
    """The words of a file's name, if a person chose them."""
    stem = re.sub(r"\b[0-9a-f]{8,}\b", " ", PurePosixPath(path).stem.replace("_", " "))
    words = [word for word in re.findall(r"[^\W\d]+", stem) if not _UNTELLING.fullmatch(word.lower())]
    return " ".join(words) if any(len(word.encode()) > 2 for word in words) else ""
