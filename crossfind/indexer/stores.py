"""The parts of a library that both ingest and search use."""

from dataclasses import dataclass

from crossfind.catalog import spaces
from crossfind.catalog.database import Catalog
from crossfind.catalog.spaces import State
from crossfind.embedder.models import EncoderLoader
from crossfind.errors import UnavailableError
from crossfind.indexer.encoders import Encoders
from crossfind.indexer.keywords.fts5 import KeywordIndex
from crossfind.indexer.vectors.collections import Collections
from crossfind.settings import Settings


@dataclass(frozen=True)
class Stores:
    settings: Settings
    catalog: Catalog
    keywords: KeywordIndex
    collections: Collections
    encoders: Encoders

    @classmethod
    def open(cls, settings: Settings, load: EncoderLoader) -> "Stores":
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the text of private files
        except OSError as error:
            raise UnavailableError(f"cannot make the library's folder {settings.home}: {error.strerror}") from error
        catalog = Catalog(settings.home, settings.database_url)
        keywords = KeywordIndex(catalog, settings.home / "keywords.db")
        return cls(settings, catalog, keywords, Collections(catalog, settings), Encoders(catalog, settings, load))

    def state(self) -> State:
        with self.catalog.read() as connection:
            return spaces.state(connection)

    def close(self) -> None:
        self.keywords.close()
        self.catalog.close()
