"""List, restore and delete removed uploads."""

from fastapi import APIRouter

from crossfind.app.http.routes.library import Added, Counted
from crossfind.indexer.sources.trash import TrashEntry
from crossfind.library import Library


def trash_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix="/trash")

    @router.get("")
    def list_trash() -> list[TrashEntry]:
        """An entry for each removal of uploads in the last 30 days, newest first."""
        return library.trash.entries()

    @router.post("/{entry_id}/restore", status_code=202)
    def restore(entry_id: str) -> Added:
        """Undo a removal. Its files are indexed before anything else that is waiting."""
        return Added(paths=library.restore_from_trash(entry_id))

    @router.delete("/{entry_id}")
    def delete_entry(entry_id: str) -> Counted:
        return Counted(files=library.trash.empty(entry_id))

    @router.delete("")
    def empty() -> Counted:
        """Delete everything in the trash for good."""
        return Counted(files=library.trash.empty())

    return router
