"""A candidate's evidence, in words."""

from pathlib import PurePosixPath

from crossfind.catalog.reading import Segment
from crossfind.model.content import Modality
from crossfind.search.config import RankingConfig
from crossfind.search.hits import clock
from crossfind.search.scoring.evidence import Candidate, Evidence, Link, Origin

_MEANING = {Origin.WORDS: "meaning", Origin.FILE: "like the query's file", Origin.HIT: "like the chosen hit"}
_LIKE = {Modality.SOUND: "sounds like the recording", Modality.PICTURE: "looks like the picture"}


def reasons(candidate: Candidate, config: RankingConfig) -> list[str]:
    match = candidate.evidence[0].keywords
    literals = [f"contains “{phrase}”" for phrase in match.phrases]
    literals += [f"contains “{code.written}”" + " in a longer code" * (not code.is_whole) for code in match.codes]
    literals += ["the page that was named"] * match.is_named_page
    least = min(config.told_clause, max(evidence.score for evidence in candidate.evidence))
    telling = (evidence for evidence in candidate.evidence if evidence.score >= least)
    return literals + [reason for evidence in telling for reason in _of_clause(evidence, candidate.segment, config)]


def _of_clause(evidence: Evidence, segment: Segment, config: RankingConfig) -> list[str]:
    """The strongest source first, and any other that is notable."""
    by_keyword = evidence.keywords.share >= config.told_share
    direct = (
        [_MEANING[evidence.origin]]
        if evidence.dense is not None and (not by_keyword or evidence.dense > config.notable)
        else []
    )
    if by_keyword and not segment.text:
        direct.append("file name")
    elif by_keyword and not (evidence.keywords.phrases or any(code.counts for code in evidence.keywords.codes)):
        direct.append("keyword, spelt differently" if evidence.keywords.guessed else "keyword")
    if evidence.keywords.machine >= 1 and not evidence.keywords.codes:
        direct.append("about that machine")
    sources = [(evidence.direct, direct), *((match.score, [_of_link(match.link)]) for match in evidence.links)]
    (_, best), *others = sorted(sources, key=lambda source: -source[0])
    return best + [reason for score, own in others if score > config.notable for reason in own]


def _of_link(link: Link) -> str:
    if link.likeness is not None:
        return f"{_LIKE[link.likeness]} {_where(link.via)}"
    return "file name" if link.via.is_cover else f"the attachment {_where(link.via)}"


def _where(text: Segment) -> str:
    """Such as "on case C-012" or "on page 4 of pump.pdf"."""
    name, place = PurePosixPath(text.locations[0].path).name, text.place
    if not text.text:
        return name
    if fields := text.fields:
        field, value = next(iter(fields.items()))
        return f"on {field} {value}" if len(value) <= 24 else f"with the note “{value[:60].splitlines()[0]}”"
    if place.start is not None:
        return f"at {clock(place.start)} in {name}"
    return f"on page {place.page} of {name}" if place.page else f"in {name}"
