"""A library's state, as `status` and the API report it."""

from dataclasses import dataclass

from crossfind.catalog import files, queue, reports, spaces
from crossfind.indexer.stores import Stores
from crossfind.model.stage import Stage, enabled_stages

STAGE_NAMES = {
    Stage.WORDS: "words",
    Stage.PASSAGES: "passages",
    Stage.SCANS: "scans",
    Stage.GLANCE: "video outlines",
    Stage.MEDIA: "pictures and sound",
    Stage.SPEECH: "transcripts",
    Stage.OCR: "text in pictures",
}


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str


@dataclass(frozen=True)
class RootStatus:
    name: str
    location: str
    offline: bool


@dataclass(frozen=True)
class Progress:
    waiting: dict[str, int]  # files, for each stage that has any
    paused: bool
    fault: str | None  # why the last ingest stopped


@dataclass(frozen=True)
class Status:
    files: dict[str, int]
    segments: int
    problems: list[Problem]  # files that failed or were skipped
    warnings: list[Problem]  # files that are indexed, but for some part
    kinds: dict[str, int]
    roots: list[RootStatus]
    progress: Progress
    model: str | None
    revision: str | None
    tuned: bool
    detail: int | None
    widths: list[int]


def progress(stores: Stores) -> Progress:
    with stores.catalog.read() as connection:
        state = spaces.state(connection)
        new, by_stage = queue.remaining(connection, enabled_stages(stores.settings))
    waiting = {"new files": new} | {name: by_stage.get(stage, 0) for stage, name in STAGE_NAMES.items()}
    return Progress({name: count for name, count in waiting.items() if count}, state.paused, state.fault)


def status(stores: Stores) -> Status:
    stages = enabled_stages(stores.settings)
    with stores.catalog.read() as connection:
        state = spaces.state(connection)
        counts, kinds = reports.file_counts(connection, stages)
        roots = files.all_roots(connection, stores.settings.home).values()
        return Status(
            files=counts,
            segments=reports.segment_count(connection),
            problems=[Problem(*row) for row in reports.problems(connection, stages)]
            if counts["failed"] or counts["skipped"]
            else [],
            warnings=[Problem(*row) for row in reports.warnings(connection)],
            kinds=kinds,
            roots=[RootStatus(root.name, files.shown(bytes(root.location)), root.offline) for root in roots],
            progress=progress(stores),
            model=state.space.model if state.space else None,
            revision=state.space.revision if state.space else None,
            tuned=bool(state.space and state.space.head_hash),
            detail=state.detail,
            widths=list(spaces.widths(connection, state.space.id)) if state.space else [],
        )
