"""Errors whose message is written for the user: it names the cause and, if there is one, the fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class CrossfindError(Exception):
    """Shown as one line, without a traceback."""


class BadRequestError(CrossfindError):
    """The caller asked for something that cannot be done as asked."""


class TooLargeError(BadRequestError):
    """A request is past a documented limit."""


class NotFoundError(BadRequestError):
    """The library holds no such file, folder or segment."""


class ForbiddenError(BadRequestError):
    """The operator has not allowed this."""


class UnreadableError(CrossfindError):
    """One file cannot be read. It fails, and the other files go on."""


class UnsupportedError(UnreadableError):
    """A file is of no kind that can be searched, so it is skipped."""


class UnavailableError(CrossfindError):
    """The model, disk or database is at fault. The run stops, and no file is blamed."""


class StorageError(UnavailableError):
    """The catalog or the keyword index cannot be used, so no stage of an ingest can go on."""


class DamagedCatalogError(StorageError):
    """Only a restore can mend it."""


class EncodingError(UnavailableError):
    """The model was reached, and failed. That may be its own fault, or one input's."""


class IndexDownError(UnavailableError):
    """The index server is at fault. Searches fail, but an ingest goes on, since the catalog has everything."""


def cause_of(error: BaseException) -> str:
    """One line that says what went wrong, for any error."""
    if isinstance(error, CrossfindError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    first_line = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise UnavailableError(f'{error}; in crossfind\'s source folder, run: pip install ".[{name}]"') from error
