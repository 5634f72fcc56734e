"""Finish a move to another model, once no file would drop out of search by it."""

from crossfind.catalog import queue, spaces
from crossfind.catalog.database import Catalog
from crossfind.indexer.faults import Faults
from crossfind.model.content import Modality

FAULT = "reindex"


def switch_if_whole(catalog: Catalog, faults: Faults, modalities: frozenset[Modality]) -> bool:
    """Returns whether no move is left. Only segments of these modalities are waited for."""
    with catalog.read() as connection:  # the ingest lock is held, so no vector comes or goes meanwhile
        state, behind = spaces.state(connection), []
        if state.space and state.next_space:
            behind = queue.left_behind(connection, state.space.id, state.next_space.id, modalities)
    if state.next_space and not behind:
        with catalog.write() as write:
            if spaces.state(write.connection).next_space == state.next_space:
                spaces.switch(write, state.next_space)
    if not (behind and state.next_space):
        faults.clear(FAULT)
        return True
    named = ", ".join(behind[:3]) + (f" and {len(behind) - 3:,} more" if behind[3:] else "")
    faults.note(
        FAULT,
        "the move to another model waits for some files",
        f"the move to {state.next_space.model} waits for files that are offline or have failed: {named}. Searches use "
        "the old vectors until those are back and read, or removed, or `crossfind reindex --partial` switches anyway",
    )
    return False
