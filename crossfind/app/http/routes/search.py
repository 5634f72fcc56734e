"""POST /v1/search, as a form or as JSON."""

import base64
import json
from datetime import date
from typing import Any

from fastapi import APIRouter, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from crossfind.errors import BadRequestError
from crossfind.library import Library
from crossfind.media.pieces import Source
from crossfind.model.content import Kind
from crossfind.search.hits import Results
from crossfind.search.query import MOST_FILES, MOST_HITS, Query, parse_fields

_REPEATABLE = ("file", "kind", "like", "unlike", "field")


class EncodedFile(BaseModel):
    name: str = Field("query", description="Needed only for formats that are told by their suffix, such as .docx.")
    data: str = Field(description="The file, in base64 or as a data: URL.")


class SearchRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field("", description='Words. Part numbers and "quoted phrases" match literally.')
    file: list[EncodedFile | str] = Field([], description="Pictures, recordings, videos or documents, in base64.")
    start: float = Field(0, ge=0, description="Use each recording only from this second on.")
    end: float | None = Field(None, gt=0)
    instruction: str | None = Field(None, description="What the query is for, such as `question answering`.")
    like: list[int] = Field([], description="Ids of hits to find more of.")
    unlike: list[int] = Field([], description="Ids of hits to move away from.")
    without: str = Field("", description="Words for what the hits should not be like.")
    kind: list[Kind] = []
    under: str = Field("", description="A folder or file, starting with its root's name.")
    since: date | None = Field(None, description="Only files modified on or after this day.")
    until: date | None = None
    field: list[str] = Field([], description="Only records with these values, each as `name=value`.")
    width: int | None = Field(None, description="Which collection to search. The default is the widest.")
    group: bool = Field(True, description="False gives each page, moment or passage its own hit.")
    limit: int = Field(10, ge=1, le=MOST_HITS)
    offset: int = Field(0, ge=0, lt=MOST_HITS)

    @field_validator(*_REPEATABLE, mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return [] if value is None else value if isinstance(value, list) else [value]

    def query(self, uploads: tuple[Source, ...] = ()) -> Query:
        files = (EncodedFile(name="query", data=file) if isinstance(file, str) else file for file in self.file)
        return Query(
            **self.model_dump(exclude=set(_REPEATABLE)),
            files=(*uploads, *(Source(file.name, from_base64(file.data)) for file in files)),
            kinds=tuple(self.kind),
            like=tuple(self.like),
            unlike=tuple(self.unlike),
            fields=parse_fields(self.field),
        )


def from_base64(data: str) -> bytes:
    try:
        return base64.b64decode(
            "".join((data.partition(",")[2] if data.startswith("data:") else data).split()), validate=True
        )
    except ValueError as error:
        raise BadRequestError(
            "a file must be sent as base64 or as a base64 data: URL; paths and web addresses are not opened"
        ) from error


def search_routes(library: Library) -> APIRouter:
    router = APIRouter()

    @router.post("/search", openapi_extra={"requestBody": _documented_body()})
    async def search(request: Request) -> Results:
        """Search with words, files, or both."""
        uploads: list[Source] = []
        try:
            if request.headers.get("content-type", "").lower().startswith(("multipart/", "application/x-www-form")):
                asked = SearchRequest.model_validate(await _form_values(request, uploads))
            else:
                asked = SearchRequest.model_validate_json(await request.body() or b"{}")
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from error
        return await run_in_threadpool(lambda: library.search(asked.query(tuple(uploads))))

    return router


async def _form_values(request: Request, uploads: list[Source]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    async with request.form(max_files=2 * MOST_FILES) as form:
        for name, value in form.multi_items():
            if isinstance(value, UploadFile):
                if name != "file":
                    raise BadRequestError(f"files go in the field `file`, not `{name}`")
                if value.filename or value.size:  # a browser sends an empty part for an unused file input
                    uploads.append(Source(value.filename or "query", await value.read()))
            elif value and name in _REPEATABLE:
                values.setdefault(name, []).append(value)
            elif value:
                values[name] = value
    return values


def _documented_body() -> dict[str, Any]:
    """FastAPI documents one content type an endpoint, and this has two."""
    schema = SearchRequest.model_json_schema()
    text = json.dumps({name: value for name, value in schema.items() if name != "$defs"})
    for name, definition in schema["$defs"].items():
        text = text.replace(json.dumps({"$ref": f"#/$defs/{name}"}), json.dumps(definition))
    as_json, as_form = json.loads(text), json.loads(text)
    as_form["properties"]["file"] = {"type": "array", "items": {"type": "string", "format": "binary"}}
    return {
        "required": True,
        "content": {"multipart/form-data": {"schema": as_form}, "application/json": {"schema": as_json}},
    }
