"""Follow links: from a sound or picture to the words about things like it, and from words to their attachments."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

import numpy as np

from crossfind.catalog import links, reading
from crossfind.catalog.reading import Segment
from crossfind.content import Floats, Modality
from crossfind.indexer.scope import ATTACHED, EVERYTHING, Scope
from crossfind.search.calibration import Norm
from crossfind.search.finder import Finder
from crossfind.search.hits import clock
from crossfind.search.parts import Lead, Part, WordsPart
from crossfind.search.signals import Example

STRONG_EXAMPLE = 2.6  # a match under this is not followed, so unrelated attachments change nothing
STRONG_WORDS = 4.0
SOFTNESS = 0.6  # a match this much worse than another has 1/e of its say
_MOST = 8

_LIKE = {Modality.SOUND: "sounds like the recording", Modality.PICTURE: "looks like the picture"}
_UNTELLING = re.compile(
    r"img|dsc[nf]?|pxl|vid|mov|rec|new|copy|of|at|(?:image|photo|picture|video|audio|voice|memo|recording|screenshot|whatsapp|untitled|file|clip|track|scan|sample|sound)s?"
)


def to_words(
    part: Part, finder: Finder, norm: Callable[[Modality], Norm], encode: Callable[[str], Floats]
) -> list[Lead]:
    """From the library's things that are like the part's files, whatever the query's filters, to their words."""
    assert finder.space
    examples = [signal for signal in part.signals if isinstance(signal, Example) and signal.modality != Modality.TEXT]
    scopes = EVERYTHING, Scope((frozenset({ATTACHED}),))
    ids = (
        id_
        for example in examples
        for scope in scopes
        for id_ in finder.near(example.direction(example.modality), example.modality, scope, True)
    )
    alike = _strong(part, finder, finder.load(ids), STRONG_EXAMPLE)
    linked = links.words_of(finder.connection, [segment for _, segment in alike]) if alike else {}
    finder.load(id_ for ids_of_one in linked.values() for id_ in ids_of_one)
    votes: dict[int, tuple[float, Floats, str]] = {}  # one for each file
    direct: dict[int, tuple[float, str]] = {}
    for score, segment in alike:
        texts = [text for text in finder.load(linked[segment.id]) if text.blob]
        name = "" if texts else telling_name(segment.locations[0].path)
        if segment.asset_id in votes or len(votes) == _MOST or not (texts or name):
            continue
        reason = f"{_LIKE[Modality(segment.modality or 0)]} {_where(texts[0]) if texts else PurePosixPath(segment.locations[0].path).name}"
        votes[segment.asset_id] = (
            score,
            reading.stack(texts, finder.space.width).mean(0) if texts else encode(name),
            reason,
        )
        direct = {text.id: (score - 0.01, reason) for text in texts} | direct
    return [_lead(list(votes.values()), Modality.TEXT, norm, direct)] if votes else []


def to_media(part: WordsPart, finder: Finder, norm: Callable[[Modality], Norm]) -> list[Lead]:
    """From the records, messages and file names that match the words, whatever the filters, to their media."""
    ids = [
        *finder.near(part.direction(Modality.TEXT), Modality.TEXT, EVERYTHING, True),
        *part.holders(finder, EVERYTHING, True),
    ]
    matching = _strong(part, finder, finder.load(ids), STRONG_WORDS)[: 3 * _MOST]
    linked = links.media_of(finder.connection, [segment for _, segment in matching])
    finder.load(id_ for ids_of_one in linked.values() for id_ in ids_of_one)
    leads = []
    for modality, like in _LIKE.items():
        found = [
            (score, text, media)
            for score, text in matching
            for media in finder.load(linked[text.id])
            if media.modality == modality and media.blob
        ]
        votes = [(score, media.vector, f"{like} {_where(text)}") for score, text, media in found[:_MOST]]
        direct = {
            media.id: (score - 0.01, f"attached {_where(text)}")
            for score, text, media in reversed(found)
            if text.modality is not None
        }
        leads += [_lead(votes, modality, norm, direct)] if votes else []
    return leads


def telling_name(path: str) -> str:
    """The words of a file's name, if a person chose them."""
    stem = re.sub(r"\b(?=\w*\d)\w{5,}\b", " ", PurePosixPath(path).stem.replace("_", " "))
    words = [word for word in re.findall(r"[^\W\d]+", stem) if not _UNTELLING.fullmatch(word.lower())]
    return " ".join(words) if any(len(word.encode()) > 3 for word in words) else ""


def _strong(part: Part, finder: Finder, segments: Sequence[Segment], least: float) -> list[tuple[float, Segment]]:
    scored = zip(part.direct(finder, segments).scores.tolist(), segments, strict=True)
    return sorted((entry for entry in scored if entry[0] >= least), key=lambda entry: (-entry[0], entry[1].id))


def _lead(
    votes: list[tuple[float, Floats, str]],
    modality: Modality,
    norm: Callable[[Modality], Norm],
    direct: dict[int, tuple[float, str]],
) -> Lead:
    scores, vectors, reasons = zip(*votes, strict=True)
    say = np.exp((np.array(scores, np.float32) - scores[0]) / SOFTNESS)
    return Lead(Example(say @ np.stack(vectors) / say.sum(), modality, norm), modality, scores[0], reasons[0], direct)


def _where(text: Segment) -> str:
    """Such as "on case C-012" or "on page 4 of pump.pdf"."""
    name, place = PurePosixPath(text.locations[0].path).name, text.place
    if fields := text.fields:
        field, value = next(iter(fields.items()))
        return f"on {field} {value}" if len(value) <= 24 else f"with the note “{value[:60].splitlines()[0]}”"
    if place.start is not None:
        return f"at {clock(place.start)} in {name}"
    return f"on page {place.page} of {name}" if place.page else name if text.modality is None else f"in {name}"
