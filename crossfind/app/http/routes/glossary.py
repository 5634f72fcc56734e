"""Read and replace the shop's shorthand."""

from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from crossfind.library import Library
from crossfind.search.query.glossary import built_in_text


class GlossaryLines(BaseModel):
    text: str = Field(description="Your own lines, such as `SWG = slew gearbox`.")
    built_in: str = Field(description="The lines that every library starts with.")


def glossary_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix="/glossary")

    @router.get("")
    def read_glossary() -> GlossaryLines:
        return GlossaryLines(text=library.glossary.read(), built_in=built_in_text())

    @router.put("")
    def write_glossary(text: Annotated[str, Body(embed=True)]) -> GlossaryLines:
        """Replace your own lines. They apply to the next search."""
        library.glossary.write(text)
        return read_glossary()

    return router
