"""Follow links: from a sound or picture to the words about things like it, and from words to their attachments."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

import numpy as np

from crossfind.catalog import links
from crossfind.catalog.reading import Segment
from crossfind.model.content import Floats, Modality
from crossfind.model.filter import ATTACHED, EVERYTHING, Filter
from crossfind.search import signals
from crossfind.search.calibration import Generic, Norm
from crossfind.search.finder import Finder
from crossfind.search.hits import clock
from crossfind.search.parts import Lead, Part, WordsPart
from crossfind.search.signals import Example, Signal, Words

# A match under these is not followed, so that unrelated attachments change nothing.
STRONG_EXAMPLE = 2.6
STRONG_WORDS = 4.0
SOFTNESS = 0.8  # a match this much worse than another has 1/e of its say
_STEP_COST = 0.3  # what is reached through a link ranks under the match that led there
_VOTES = 6
_CARRIED_CHARACTERS = 200

_LIKE = {Modality.SOUND: "sounds like the recording", Modality.PICTURE: "looks like the picture"}
_UNTELLING = re.compile(
    r"img|dsc[nf]?|pxl|vid|mov|rec|new|copy|of|at|whatsapp|untitled|voice|audio"
    r"|(?:image|photo|picture|video|memo|recording|screenshot|file|clip|track|scan|sample|sound)s?"
)


@dataclass(frozen=True)
class _Vote:
    score: float
    vector: Floats
    reason: str


def to_words(part: Part, finder: Finder, generic: Generic, encode: Callable[[str], Floats]) -> list[Lead]:
    """From the library's things that are like the part's files, whatever the query's filters, to their words.

    The words are then asked as a query. Their stored vectors would mostly find other tickets of the same wording.
    """
    examples = [signal for signal in part.signals if isinstance(signal, Example) and signal.modality in _LIKE]
    ids = [
        id_
        for example in examples
        for scope in (EVERYTHING, Filter((frozenset({ATTACHED}),)))
        for id_ in finder.near(example.direction(example.modality), example.modality, scope, spread=True)
    ]
    alike = _strong(part, finder, finder.load(ids), STRONG_EXAMPLE)
    linked = links.words_of(finder.connection, [segment for _, segment in alike]) if alike else {}
    finder.load(id_ for own in linked.values() for id_ in own)
    votes: dict[int, _Vote] = {}  # one for each file
    reached: dict[Segment, tuple[float, str]] = {}
    for score, segment in alike:
        texts, path = finder.load(linked[segment.id]), segment.locations[0].path
        like = _LIKE[Modality(segment.modality or 0)]
        reached = {text: (score, f"{like} {_where(text)}") for text in texts} | reached
        words = " ".join(map(gist, texts))[:_CARRIED_CHARACTERS] or telling_name(path)
        if words and segment.asset_id not in votes and _has_a_say(score, list(votes.values())):
            reason = f"{like} {_where(texts[0]) if texts else PurePosixPath(path).name}"
            votes[segment.asset_id] = _Vote(score, encode(words), reason)
    return _lead(list(votes.values()), lambda vector: Words(vector, generic), Modality.TEXT, reached, finder)


def to_media(part: WordsPart, finder: Finder, norm: Callable[[Modality], Norm]) -> list[Lead]:
    """From the records, messages and file names that match the words, whatever the filters, to their media."""
    ids = finder.near(part.direction(Modality.TEXT), Modality.TEXT, EVERYTHING, True, Words.floor)
    matching = _strong(part, finder, finder.load(ids + part.holders(finder, EVERYTHING, spread=True)), STRONG_WORDS)
    linked = links.media_of(finder.connection, [segment for _, segment in matching])
    finder.load(id_ for own in linked.values() for id_ in own)
    leads = []
    for modality, like in _LIKE.items():
        votes: list[_Vote] = []
        reached: dict[Segment, tuple[float, str]] = {}
        for score, text in matching:
            for media in finder.load(linked[text.id]):
                if media.modality == modality and media.blob:
                    reached.setdefault(
                        media, (score, "file name" if text.modality is None else f"the attachment {_where(text)}")
                    )
                    votes += [_Vote(score, media.vector, f"{like} {_where(text)}")] * _has_a_say(score, votes)
        leads += _lead(votes, partial(Example, modality=modality, norm=norm), modality, reached, finder)
    return leads


def telling_name(path: str) -> str:
    """The words of a file's name, if a person chose them."""
    stem = re.sub(r"\b[0-9a-f]{8,}\b", " ", PurePosixPath(path).stem.replace("_", " "))
    words = [word for word in re.findall(r"[^\W\d]+", stem) if not _UNTELLING.fullmatch(word.lower())]
    return " ".join(words) if any(len(word.encode()) > 2 for word in words) else ""


def _strong(part: Part, finder: Finder, segments: Sequence[Segment], least: float) -> list[tuple[float, Segment]]:
    scored = zip(part.direct(finder, segments).scores.tolist(), segments, strict=True)
    return sorted((entry for entry in scored if entry[0] >= least), key=lambda entry: (-entry[0], entry[1].id))


def _has_a_say(score: float, votes: Sequence[_Vote]) -> bool:
    return not votes or (len(votes) < _VOTES and score > votes[0].score - 3 * SOFTNESS)


def _lead(
    votes: Sequence[_Vote],
    signal_for: Callable[[Floats], Signal],
    modality: Modality,
    reached: dict[Segment, tuple[float, str]],
    finder: Finder,
) -> list[Lead]:
    if not votes or not finder.space:
        return []
    say = np.exp(np.array([vote.score - votes[0].score for vote in votes], np.float32) / SOFTNESS)
    signal = signal_for(say @ np.stack([vote.vector for vote in votes]) / say.sum())
    # Scaled to the ceiling, not cut at it: in a library all about pumps, every page would reach it.
    sources, ceiling = frozenset(segment.asset_id for segment in reached), votes[0].score - _STEP_COST
    nearest = finder.load(finder.near(signal.direction(modality), modality, Filter(without_assets=sources))[:4])
    gain, source_gain = (
        ceiling / float(signals.scores(signal, best, finder.space.width).max(initial=ceiling))
        for best in (nearest, [*nearest, *reached])
    )
    linked = {segment.id: (score - 0.01, reason) for segment, (score, reason) in reached.items()}
    return [Lead(signal, modality, gain, source_gain, sources, ceiling, votes[0].reason, linked)]


def gist(text: Segment) -> str:
    """A record's prose, without its numbers, dates and file names."""
    cells = [
        cell
        for cell in (text.fields or {}).values()
        if cell in (text.text or "") and not re.search(r"^\S*\d\S*$", cell)
    ]
    prose = [cell for cell in cells if " " in cell and sum(map(str.isalpha, cell)) > len(cell) / 2]
    return " ".join(prose or cells) or text.text or ""


def _where(text: Segment) -> str:
    """Such as "on case C-012" or "on page 4 of pump.pdf"."""
    name, place = PurePosixPath(text.locations[0].path).name, text.place
    if fields := text.fields:
        field, value = next(iter(fields.items()))
        return f"on {field} {value}" if len(value) <= 24 else f"with the note “{value[:60].splitlines()[0]}”"
    if place.start is not None:
        return f"at {clock(place.start)} in {name}"
    return f"on page {place.page} of {name}" if place.page else name if text.modality is None else f"in {name}"
