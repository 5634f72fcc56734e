"""Add, list and remove files, and steer the ingest."""

import json
import mimetypes
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import APIRouter, Body, File, Form, Query, UploadFile
from pydantic import BaseModel, Field

from crossfind.errors import BadRequestError
from crossfind.indexer.upkeep.removal import Removed
from crossfind.indexer.upkeep.status import Progress, Status
from crossfind.indexer.vectors.widths import Width
from crossfind.library import Library
from crossfind.media.fields import distinct


class Added(BaseModel):
    paths: list[str]


class Counted(BaseModel):
    files: int


class ListedFile(BaseModel):
    id: int
    path: str
    kind: str | None
    size: int
    status: str
    reason: str | None


class Listing(BaseModel):
    files: list[ListedFile]
    next_after: int | None = Field(description="Pass it as `after` for the next page.")


PathBody = Annotated[str, Body(embed=True, min_length=1, max_length=4_096)]


def library_routes(library: Library) -> APIRouter:
    router = APIRouter()

    @router.get("/status")
    def status() -> Status:
        return library.status()

    @router.get("/files")
    def list_files(
        under: str = "",
        after: Annotated[int, Query(ge=0, lt=2**53)] = 0,
        limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    ) -> Listing:
        files = [ListedFile(**row) for row in library.files(under, after, limit)]
        return Listing(files=files, next_after=files[-1].id if len(files) == limit else None)

    @router.post("/files", status_code=202)
    def add_files(
        file: Annotated[list[UploadFile], File()],
        note: Annotated[str, Form(description="What the files show. It is linked to them as a case.")] = "",
        metadata: Annotated[str, Form(description="A JSON object of further fields for the case.")] = "",
    ) -> Added:
        """Store files in the library. They are indexed before anything else that is waiting."""
        record = distinct([*_object(metadata or "{}").items(), *([("note", note)] if note.strip() else [])])
        return Added(paths=library.upload([(_name(upload), upload.file) for upload in file], [record]))

    @router.post("/records", status_code=202)
    def add_records(records: Annotated[list[dict[str, Any]], Body(embed=True, min_length=1)]) -> Added:
        """Store records, such as tickets. A value that names a file in the library links the record to it."""
        return Added(paths=library.upload([], records))

    @router.delete("/files")
    def remove(path: Annotated[str, Query(min_length=1)]) -> Removed:
        """Take a file, folder or root out of the library. Uploads go to the trash, and other files stay on disk."""
        return library.remove(path)

    @router.get("/folders")
    def list_folders() -> list[str]:
        return library.folders()

    @router.post("/folders", status_code=202)
    def add_folder(path: PathBody) -> Added:
        """Index and watch a folder on the server, beneath one that the operator allowed."""
        return Added(paths=[library.add_allowed_folder(path)])

    @router.get("/ingest")
    def progress() -> Progress:
        return library.progress()

    @router.post("/ingest/pause")
    def pause() -> Progress:
        library.pause(True)
        return library.progress()

    @router.post("/ingest/resume")
    def resume() -> Progress:
        library.pause(False)
        return library.progress()

    @router.post("/ingest/retry")
    def retry() -> Progress:
        """Try failed and skipped files again."""
        library.retry()
        return library.progress()

    @router.post("/ingest/first")
    def move_to_front(path: PathBody) -> Counted:
        return Counted(files=library.move_to_front(path))

    @router.get("/widths")
    def list_widths() -> list[Width]:
        return library.widths()

    return router


def _name(upload: UploadFile) -> str:
    """A browser calls a recording "blob", and a record can name only a file that has a suffix."""
    name, media_type = (
        upload.filename or "file",
        (upload.content_type or "").partition(";")[0].replace("audio/webm", "video/webm"),
    )
    suffix = ".wav" if media_type == "audio/wav" else mimetypes.guess_extension(media_type)
    return name + suffix if suffix and suffix != ".bin" and not PurePath(name).suffix else name


def _object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text, object_pairs_hook=distinct)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise BadRequestError('metadata must be a JSON object, such as {"machine": "P-101"}')
    return value
