"""Hash new files, screen them for secrets, and point each at its asset."""

from collections.abc import Mapping
from dataclasses import dataclass

from crossfind.catalog import files, queue
from crossfind.catalog.database import Write
from crossfind.catalog.files import File, FileState
from crossfind.errors import UnreadableError, UnsupportedError
from crossfind.indexer.ingest.executors.interface import Executor
from crossfind.indexer.sources.changes import Disturbances, checked_path
from crossfind.indexer.sources.rules import Rules, secret_reason
from crossfind.media import secrets
from crossfind.media.jobs import Identity


class SecretError(UnsupportedError):
    """The file looks like a secret, and nothing lets it in."""


_STATES: dict[type, FileState] = {SecretError: FileState.SECRET, UnsupportedError: FileState.SKIPPED}


@dataclass(frozen=True)
class Inspected:
    identity: Identity
    is_admitted_secret: bool


def inspect(executor: Executor, rules: Rules, file: File) -> Inspected:
    def screen(is_secret: bool, why: str) -> bool:
        if is_secret and not rules.admits(file.relative):
            raise SecretError(secret_reason(why, file.relative, rules.root))
        return is_secret

    path = checked_path(rules, file)
    by_name = screen(rules.has_secret_name(file.relative), secrets.BY_NAME)  # before a byte of it is read
    identity = executor.inspect(path)
    return Inspected(identity, screen(identity.holds_key, secrets.BY_CONTENT) or by_name)


def record(
    write: Write,
    outcomes: Mapping[File, Inspected | UnreadableError],
    rules: Mapping[int, Rules],
    disturbances: Disturbances,
    turn: int,
) -> None:
    queued, found, rows = files.unchanged(write.connection, outcomes), [], []
    for file, outcome in outcomes.items():
        own_stamp = outcome.identity.stamp if isinstance(outcome, Inspected) else None
        if file.id not in queued or (not own_stamp and disturbances.noticed(write, rules[file.root_id].root, file)):
            continue
        if isinstance(outcome, Inspected):
            found.append((file, outcome.identity.hash, outcome.identity.format))
            rows.append(
                {"file": file.id, "admitted": outcome.is_admitted_secret} | files.stamp_columns(own_stamp or file.stamp)
            )
        else:
            files.refuse(write, file, _STATES.get(type(outcome), FileState.FAILED), str(outcome))
    files.update_files(write, rows)
    queue.attach(write, found, turn)
