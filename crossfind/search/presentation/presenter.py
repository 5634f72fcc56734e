"""Groups to hits: places, snippets with their keywords marked, reasons and attachments."""

import math
from collections.abc import Sequence

from crossfind.catalog import links
from crossfind.catalog.database import Catalog
from crossfind.indexer.sources.paths import normal_path
from crossfind.model.content import Modality
from crossfind.search.config import RankingConfig
from crossfind.search.grouping import ResultGroup
from crossfind.search.hits import Attachment, Hit
from crossfind.search.presentation.reasons import reasons
from crossfind.search.presentation.snippets import snippet
from crossfind.search.scoring.clauses import Intent


def present(intent: Intent, groups: Sequence[ResultGroup], catalog: Catalog, config: RankingConfig) -> list[Hit]:
    hits = [_hit(intent, group, config) for group in groups]
    if records := {hit.id: hit for hit in hits if hit.fields}:
        with catalog.read() as connection:
            for record, file_id, asset_id, path, kind in links.attachments(connection, records):
                records[record].attachments.append(Attachment(file_id, asset_id, path, kind))
    return hits


def _hit(intent: Intent, group: ResultGroup, config: RankingConfig) -> Hit:
    segment, threshold, under = group.segment, intent.weak_threshold, normal_path(intent.query.under)
    shown, *copies = sorted(segment.locations, key=lambda location: not f"{location.path}/".startswith(f"{under}/"))
    copies += [location for twin in group.twins for location in twin.segment.locations]
    segments = [member.segment for member in group.members]
    text = next((own.text for own in segments if own.text), "")
    shown_text, highlights = snippet(
        text, intent.keywords.terms if intent.keywords else None, config.snippet_characters
    )
    telling = [group.members[0], *(member for member in group.members[1:] if member.rank >= threshold)]
    return Hit(
        path=shown.path,
        kind=shown.kind,
        score=round(0.5 + math.atan((group.rank - threshold) / config.shown_scale) / math.pi, 4),
        weak=group.rank < threshold,
        page=segment.place.page,
        start=group.start,
        end=group.end,
        row=segment.place.row,
        snippet=shown_text,
        id=segment.id,
        file_id=shown.file_id,
        matched="name" if segment.modality is None else Modality(segment.modality).name.lower(),
        why=list(dict.fromkeys(reason for member in telling for reason in reasons(member, config))),
        highlights=highlights,
        label=segment.place.label,
        section=segment.place.section,
        embedded=segment.place.part is not None,
        offline=shown.offline,
        fields=next((own.fields for own in segments if own.fields_json), None),
        copies=list(dict.fromkeys(copy.path for copy in copies if copy.path != shown.path)),
        more=[_hit(intent, other, config) for other in group.more if other.rank >= threshold],
    )
