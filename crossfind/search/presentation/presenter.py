"""Groups to hits: places, snippets with their keywords marked, reasons and attachments."""

import math
from collections.abc import Sequence
from dataclasses import replace

from crossfind.catalog import links, reading
from crossfind.catalog.database import Catalog
from crossfind.indexer.sources.paths import normal_path
from crossfind.media.passages import one_line
from crossfind.model.content import Modality
from crossfind.search.config import RankingConfig
from crossfind.search.grouping import ResultGroup
from crossfind.search.hits import Attachment, Hit, Reading
from crossfind.search.presentation.reasons import reasons
from crossfind.search.presentation.snippets import Snippet, snippet
from crossfind.search.scoring.clauses import Intent
from crossfind.search.scoring.evidence import Origin


def present(intent: Intent, groups: Sequence[ResultGroup], catalog: Catalog, config: RankingConfig) -> list[Hit]:
    excerpts = intent.keywords.excerpts if intent.keywords else None
    shown = [(group, [other for other in group.more if other.rank >= intent.weak_threshold]) for group in groups]
    snippets = {own.segment.id: snippet(own, excerpts, config) for group, more in shown for own in (group, *more)}
    with catalog.read() as connection:
        boxes = reading.boxes_of(
            connection, [own.segment.id for own in snippets.values() if own and not own.segment.is_row]
        )

        def hit(group: ResultGroup) -> Hit:
            text = snippets[group.segment.id]
            is_page = group.segment.place.page and not group.segment.place.part
            place = (
                group.segment.place
                if not is_page
                else text.segment.place
                if text
                else reading.page_place(connection, group.segment)
            )
            found = _hit(intent, group, text, config)
            found.label, found.section = place.label, place.section
            found.boxes = text.boxes(boxes[text.segment.id], config) if text and text.segment.id in boxes else []
            if verified := next((member.verified for member in group.members if member.verified), None):
                found.boxes = [verified.box]
            return found

        hits = [replace(hit(group), more=[*map(hit, more)]) for group, more in shown]
        records = {each.id: each for each in hits if each.fields}
        for record, file_id, asset_id, path, kind in links.attachments(connection, records):
            records[record].attachments.append(Attachment(file_id, asset_id, path, kind))
    return hits


def readings(intent: Intent) -> list[Reading]:
    return [
        Reading(one_line(clause.source.name) or "", "read" if words.origin is Origin.READ else "heard", words.text)
        for clause in intent.clauses
        for words in clause.read
        if clause.source
    ]


def _hit(intent: Intent, group: ResultGroup, text: Snippet | None, config: RankingConfig) -> Hit:
    segment, threshold, under = group.segment, intent.weak_threshold, normal_path(intent.query.under)
    shown, *copies = sorted(segment.locations, key=lambda location: not f"{location.path}/".startswith(f"{under}/"))
    copies += [location for twin in group.twins for location in twin.segment.locations]
    segments = [member.segment for member in group.members]
    # The rest of a place adds nothing to how like it is to a lone example.
    others = group.members[1:] if intent.clauses[1:] or intent.clauses[0].origin is Origin.WORDS else []
    telling = [group.members[0], *(member for member in others if member.rank >= threshold)]
    return Hit(
        path=shown.path,
        kind=shown.kind,
        score=round(0.5 + math.atan((group.rank - threshold) / config.shown_scale) / math.pi, 4),
        weak=group.rank < threshold,
        page=segment.place.page,
        start=group.start,
        end=group.end,
        row=segment.place.row,
        snippet=text.text if text else "",
        id=segment.id,
        file_id=shown.file_id,
        matched="name" if segment.modality is None else Modality(segment.modality).name.lower(),
        why=list(dict.fromkeys(reason for member in telling for reason in reasons(member, intent, config))),
        highlights=text.highlights if text else [],
        label=segment.place.label,
        section=segment.place.section,
        embedded=segment.place.part is not None,
        offline=shown.offline,
        fields=next((own.fields for own in segments if own.fields_json), None),
        copies=list(dict.fromkeys(copy.path for copy in copies if copy.path != shown.path)),
    )
