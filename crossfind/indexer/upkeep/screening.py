"""Take out of an existing library what an earlier release should not have let in."""

from crossfind.catalog import files, queue, roots, segments, spaces
from crossfind.catalog.database import Catalog, Write
from crossfind.catalog.files import FileState
from crossfind.indexer.sources.rules import for_root, secret_reason
from crossfind.media import secrets
from crossfind.model.kind import Kind
from crossfind.settings import Settings


def screen(catalog: Catalog, settings: Settings) -> bool:
    """Returns whether there was anything to do. It works from the catalog, so offline roots are screened too."""
    if spaces.read_state(catalog).screened >= secrets.VERSION:
        return False
    with catalog.write() as write:
        _withhold_secrets(write, settings)
        for space in spaces.state(write.connection).spaces:
            if segments.drop_misfits(write, space):  # one of another width would crash every search
                queue.embed_again(write, without_vector_in=space.id)
        write.set(screened=secrets.VERSION)
    return True


def _withhold_secrets(write: Write, settings: Settings) -> None:
    connection = write.connection
    rules = {
        id_: for_root(connection, settings, root) for id_, root in roots.all_roots(connection, settings.home).items()
    }
    suspects = segments.texts_holding(connection, secrets.KEY_MARKS)
    with_keys = {asset_id for asset_id, text in suspects if secrets.holds_key([text.encode()])}
    for file in files.of_kinds(connection, (Kind.TEXT, Kind.RECORD)):
        own = rules[file.root_id]
        by_name = own.has_secret_name(file.relative)
        if not (by_name or file.asset_id in with_keys):
            continue
        if own.admits(file.relative):
            files.update_files(write, [{"file": file.id, "admitted": True}])
        else:
            reason = secret_reason(secrets.BY_NAME if by_name else secrets.BY_CONTENT, file.relative, own.root)
            files.refuse(write, file, FileState.SECRET, reason)
