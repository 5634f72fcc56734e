"""The facade that the command line, the API and the UI call."""

import logging
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from crossfind.catalog import files, queue, reports
from crossfind.catalog.files import Root
from crossfind.catalog.spaces import Space
from crossfind.embedder.devices import default_detail
from crossfind.embedder.encoder import Role
from crossfind.embedder.models import EncoderLoader, load_encoder
from crossfind.errors import BadRequestError, CrossfindError, ForbiddenError, NotFoundError, needs_extra
from crossfind.evaluation import Score, evaluate
from crossfind.indexer.ingest.estimate import Estimate, estimate
from crossfind.indexer.ingest.executors.local import Crew
from crossfind.indexer.ingest.pipeline import Ingest
from crossfind.indexer.sources import roots, scan, uploads
from crossfind.indexer.stores import Stores
from crossfind.indexer.upkeep import backup, reindex, status
from crossfind.indexer.upkeep.status import Progress, Status
from crossfind.indexer.vectors import widths
from crossfind.indexer.vectors.widths import Width
from crossfind.media.pieces import Options, Source
from crossfind.media.workers import Workers
from crossfind.model.content import Floats, Modality, Text
from crossfind.model.stage import enabled_stages
from crossfind.search import calibration
from crossfind.search.hits import Results
from crossfind.search.query import Query
from crossfind.search.searcher import Searcher
from crossfind.settings import DEFAULT_MODEL, Settings, cores
from crossfind.viewer.viewer import Viewer

if TYPE_CHECKING:
    from crossfind.tuning.workflow import Report

logger = logging.getLogger(__name__)


class Library:
    def __init__(self, settings: Settings, load: EncoderLoader = load_encoder) -> None:
        self.settings, self._load = settings, load
        self.stores = Stores.open(settings, load)
        self._workers = Workers(settings, most=max(2, min(cores(), 8)))
        self._searcher = Searcher(self.stores, self._workers)
        self.demo_recording = settings.home / "demo" / "mystery-noise.wav"  # to try as a query
        self.viewer = Viewer(self.stores, self._workers)
        self.allowed_folders = [
            Path(name).expanduser().resolve() for name in settings.allowed_folders.split(os.pathsep) if name
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()
        self.stores.close()

    def check(self) -> None:
        """Raise unless searches can be served."""
        self.stores.encoders.check(self.stores.state())

    # Searching

    def search(self, query: Query) -> Results:
        return self._searcher.search(query)

    def embed(
        self, items: Sequence[Sequence[Text | Source]], role: Role, instruction: str | None, detail: int | None
    ) -> tuple[Space, Floats]:
        self.check()
        return self._searcher.queries.embed(items, role, instruction, detail)

    def modalities(self, space: Space) -> frozenset[Modality]:
        return self.stores.encoders.of(space).modalities

    def evaluate(self, queries: Path, k: int, width: int | None) -> list[Score]:
        return evaluate(self.search, [root.name for root in self.roots()], queries, k, width)

    # Adding

    def add_folder(self, path: Path) -> str:
        """Queue what is new under `path`, and return the name of its root."""
        root = roots.add(self.stores, path)
        scan.scan(self.stores.catalog, self.settings, root)
        return root.name

    def add_allowed_folder(self, text: str) -> str:
        """For callers who are not the operator. The answer does not tell whether a path outside exists."""
        path = Path(os.path.realpath(os.path.expanduser(roots.without_nul(text))))
        if not any(path.is_relative_to(allowed) for allowed in self.allowed_folders):
            raise ForbiddenError(
                "folders can be added only beneath those in CROSSFIND_ALLOWED_FOLDERS or named after `crossfind serve`"
            )
        if not os.path.exists(path):
            raise NotFoundError(f"there is no folder {text}")
        return self.add_folder(path)

    def add_demo(self) -> None:
        from crossfind.demo import workshop

        folder = self.demo_recording.with_name("demo")
        workshop.make(folder, self.demo_recording)
        self.add_folder(folder)

    def upload(self, streams: Sequence[tuple[str, BinaryIO]], records: Sequence[Mapping[str, object]]) -> list[str]:
        return uploads.add(self.stores, streams, records)

    def rescan(self) -> None:
        for root in self.roots():
            scan.scan(self.stores.catalog, self.settings, root)

    # Ingesting

    def ingest(self, ray_address: str | None = None) -> int:
        """Do everything that is queued, after any other ingest. Returns how many segments this run encoded."""
        self.check()
        with self.stores.catalog.lock("ingest"):
            run = Ingest(self.stores, self._cluster(ray_address) if ray_address else Crew(self.stores))
            run.run()
        if run.embedded and not ray_address:
            calibration.prepare(self.stores)
        return run.embedded

    @contextmanager
    def indexing_in_background(self) -> Iterator[None]:
        """Watch the roots and ingest in another process, and get ready for the first search in this one."""
        from crossfind.indexer.ingest.daemon import Indexer

        self.check()
        threading.Thread(target=self._warm_up, daemon=True).start()
        with closing(Indexer(self.settings, self._load, calibration.prepare)):
            yield

    def estimate(self, paths: Sequence[Path], detail: int | None) -> list[Estimate]:
        state, encoders = self.stores.state(), self.stores.encoders
        encoder = (
            encoders.of(state.space)
            if state.space
            else self._load(self.settings, encoders.asked_for or DEFAULT_MODEL, None)
        )
        return estimate(paths, Options(self.settings, detail or state.detail or default_detail(self.settings)), encoder)

    def pause(self, paused: bool) -> None:
        with self.stores.catalog.write() as write:
            write.set(paused=paused)

    def retry(self) -> None:
        with self.stores.catalog.write() as write:
            queue.retry(write)

    def move_to_front(self, path: str) -> int:
        with self.stores.catalog.write() as write:
            if not (count := queue.move_to_front(write, roots.normal_path(path))):
                raise NotFoundError(f"the library has nothing at {path}")
        return count

    def raise_detail(self, detail: int) -> None:
        reindex.raise_detail(self.stores, detail)

    def start_reindex(self) -> None:
        reindex.start(self.stores)

    def tune(self, table: Path | None, head: str | None) -> "Report":
        """On a table of pairs, or without one, on the library's links. An ingest then finishes the move."""
        from crossfind.tuning import workflow as tuning

        self.check()
        pairs = tuning.pairs_from_table(self._workers, table) if table else tuning.pairs_from_links(self.stores)
        return tuning.tune(self.stores, self._workers, pairs, head)

    def undo_tuning(self) -> None:
        reindex.start_without_head(self.stores)

    # Looking

    def roots(self) -> list[Root]:
        return roots.all_roots(self.stores)

    def is_empty(self) -> bool:
        return all(root.name == files.UPLOADS for root in self.roots()) and not self.files(limit=1)

    def status(self) -> Status:
        return status.status(self.stores)

    def progress(self) -> Progress:
        return status.progress(self.stores)

    def files(self, under: str = "", after: int = 0, limit: int = 100) -> list[dict[str, Any]]:
        with self.stores.catalog.read() as connection:
            return reports.listing(connection, enabled_stages(self.settings), roots.normal_path(under), after, limit)

    def folders(self) -> list[str]:
        with self.stores.catalog.read() as connection:
            return files.folders(connection)

    def library_path(self, text: str) -> str:
        return roots.library_path(self.stores, text)

    def widths(self) -> list[Width]:
        return widths.listing(self.stores)

    # Upkeep

    def add_width(self, width: int) -> None:
        self.check()
        widths.add(self.stores, width)

    def remove_width(self, width: int) -> None:
        widths.remove(self.stores, width)

    def relocate(self, name: str, path: Path) -> None:
        scan.scan(self.stores.catalog, self.settings, roots.relocate(self.stores, name, path))

    def remove(self, path: str) -> int:
        return roots.remove(self.stores, roots.normal_path(path))

    def prune(self) -> int:
        """Finish hashing first: a file that was only moved must find its content still here."""
        self.rescan()
        if "new files" in self.progress().waiting:
            raise BadRequestError(
                "some files are not read yet, and may be the missing ones under new names; run `crossfind ingest` first"
            )
        return roots.prune(self.stores)

    def backup(self, target: Path) -> None:
        backup.backup(self.stores, target)

    def restore(self, source: Path, replace: bool = False) -> None:
        backup.restore(self.stores, source, replace)

    def _cluster(self, address: str) -> Crew:
        # Ray reads these when it is imported. Left to itself, a stray call would start a cluster of its own.
        os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_AUTO_CONNECT="0")
        if address == "local":  # despite its name, this keeps a cluster on loopback on any system
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        with needs_extra("ray"):
            from crossfind.indexer.ingest.executors.ray import RayExecutor
        return RayExecutor(self.stores, self._load, address)

    def _warm_up(self) -> None:
        try:
            self._searcher.warm_up()
        except CrossfindError as error:
            logger.warning("Searching by meaning is not ready: %s", error)
