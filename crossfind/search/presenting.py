"""Spots to the hits that callers see: places, snippets with their keywords marked, and reasons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from crossfind.catalog import links
from crossfind.catalog.reading import Location
from crossfind.model.content import Modality
from crossfind.search.grouping import Spot
from crossfind.search.hits import Attachment, Hit
from crossfind.search.terms import Terms

SNIPPET_CHARACTERS = 300


@dataclass(frozen=True)
class Presenter:
    terms: Terms | None
    chance: float
    under: str

    def hits(self, connection: Connection, spots: Sequence[Spot]) -> list[Hit]:
        hits = [self._hit(spot) for spot in spots]
        records = {hit.id: hit for hit in hits if hit.fields}
        for record, file_id, asset_id, path, kind in links.attachments(connection, records):
            records[record].attachments.append(Attachment(file_id, asset_id, path, kind))
        return hits

    def _hit(self, spot: Spot) -> Hit:
        segment = spot.matches[0].segment
        shown, *copies = sorted(segment.locations, key=lambda location: not self._is_under(location))
        copies += [location for twin in spot.twins for location in twin.matches[0].segment.locations]
        text = next((match.segment.text for match in spot.matches if match.segment.text), "")
        snippet, highlights = self._snippet(" ".join(text.split()))
        telling = [match for match in spot.matches if match is spot.matches[0] or match.score >= self.chance]
        place = segment.place
        return Hit(
            path=shown.path,
            kind=shown.kind,
            score=round(_squashed(spot.score - self.chance), 4),
            weak=spot.score < self.chance,
            page=place.page,
            start=spot.start,
            end=spot.end,
            row=place.row,
            snippet=snippet,
            id=segment.id,
            file_id=shown.file_id,
            matched="name" if segment.modality is None else Modality(segment.modality).name.lower(),
            why=list(dict.fromkeys(reason for match in telling for reason in match.reasons)),
            highlights=highlights,
            label=place.label,
            section=place.section,
            embedded=place.part is not None,
            offline=shown.offline,
            fields=next((match.segment.fields for match in spot.matches if match.segment.fields_json), None),
            copies=list(dict.fromkeys(copy.path for copy in copies if copy.path != shown.path)),
            more=[self._hit(other) for other in spot.more if other.score >= self.chance],
        )

    def _is_under(self, location: Location) -> bool:
        return f"{location.path}/".startswith(f"{self.under}/")

    def _snippet(self, text: str) -> tuple[str, list[tuple[int, int]]]:
        """The stretch that holds the most different keywords."""
        spans = self.terms.highlights(text) if self.terms else []
        if len(text) <= SNIPPET_CHARACTERS:
            return text, spans

        def variety(start: int) -> int:
            return len(
                {
                    text[begin:end].lower()
                    for begin, end in spans
                    if start <= begin and end <= start + SNIPPET_CHARACTERS - 20
                }
            )

        start = min(max([0, *(max(0, begin - 40) for begin, _ in spans)], key=variety), len(text) - SNIPPET_CHARACTERS)
        start = start and max(start, text.find(" ", start, start + 20) + 1)
        end = start + SNIPPET_CHARACTERS
        if end < len(text):
            end = max(end - 20, text.rfind(" ", end - 20, end))
        opening = "…" if start else ""
        shift = len(opening) - start
        shown = [(begin + shift, finish + shift) for begin, finish in spans if start <= begin and finish <= end]
        return opening + text[start:end] + ("…" if end < len(text) else ""), shown


def _squashed(excess: float) -> float:
    """0.5 at chance, and slow to reach 1, so that good scores still differ."""
    return 0.5 + math.atan(excess / 1.5) / math.pi
