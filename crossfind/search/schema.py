"""`Query` as JSON: what the REST API, MCP and `eval` accept."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from crossfind.media.source import Source
from crossfind.search.request import Query, parameters


def json_fields(file_type: Any) -> dict[str, tuple[Any, Any]]:
    """Each field's annotation and default. A repeatable one also takes a single value."""
    fields = {}
    for name, kind, is_repeatable, default, about in parameters():
        one = file_type if kind is Source else kind
        described = Field(description=about.help, **dict[str, Any](about.bounds))
        many: Any = list
        annotation = (
            Annotated[many[one], BeforeValidator(_listed), described] if is_repeatable else Annotated[one, described]
        )
        fields[name] = annotation, [] if is_repeatable else default
    return fields


def json_model(name: str, file_type: Any) -> type[BaseModel]:
    fields: dict[str, Any] = json_fields(file_type)
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)


def as_query(values: dict[str, Any], source_of: Callable[[Any], Source], uploads: tuple[Source, ...] = ()) -> Query:
    """From validated values, with files in the form that the interface has them in."""
    return Query.of(values | {"file": (*uploads, *map(source_of, values["file"]))})


def _listed(value: object) -> object:
    return [] if value is None else value if isinstance(value, list) else [value]
