"""What each command does. A command returns its exit status, or None for 0."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict

from crossfind.app.cli import reports
from crossfind.app.cli.progress import progress_bars
from crossfind.app.cli.terminal import printable
from crossfind.embedder.models import LISTED
from crossfind.errors import BadRequestError
from crossfind.indexer.ingest.priority import lower_priority
from crossfind.library import Library
from crossfind.media.pieces import Source
from crossfind.model.content import Kind
from crossfind.search.query import Query, parse_fields

SOME_FAILED = 3


def serve(library: Library, arguments: Namespace) -> None:
    from crossfind.app.http import server

    library.check()
    if arguments.key and not arguments.cert:
        raise BadRequestError("--key needs --cert")
    for folder in arguments.folders:
        library.add_folder(folder)
        library.allowed_folders.append(folder.expanduser().resolve())
    server.serve(library, arguments.host, arguments.port, arguments.cert, arguments.key)


def ingest(library: Library, arguments: Namespace) -> int | None:
    library.check()
    if arguments.estimate:
        if not arguments.paths:
            raise BadRequestError("--estimate needs the PATH to estimate")
        estimates = library.estimate(arguments.paths, arguments.detail)
        print(
            json.dumps([asdict(estimate) for estimate in estimates]) if arguments.json else reports.estimates(estimates)
        )
        return None
    for path in arguments.paths:
        library.add_folder(path)
        if arguments.first:
            library.move_to_front(library.library_path(str(path.expanduser().resolve())))
    if not arguments.paths:
        library.rescan()
    if arguments.detail:
        library.raise_detail(arguments.detail)
    if arguments.retry:
        library.retry()
    return _drain(library, arguments.json, arguments.ray)


def reindex(library: Library, arguments: Namespace) -> int | None:
    library.rescan()
    library.start_reindex()
    return _drain(library, arguments.json)


def demo(library: Library, _: Namespace) -> int | None:
    library.add_demo()
    outcome = _drain(library, as_json=False)
    print(f'Try: crossfind search "how do I fix it" --file "{printable(str(library.demo_recording))}"')
    return outcome


def _drain(library: Library, as_json: bool, ray_address: str | None = None) -> int | None:
    lower_priority()
    with progress_bars(library):
        embedded = library.ingest(ray_address)
    state = library.status()
    print(
        json.dumps(asdict(state) | {"embedded": embedded})
        if as_json
        else f"{reports.status(state)}\nEmbedded now: {embedded:,}"
    )
    return SOME_FAILED if state.files["failed"] else None


def search(library: Library, arguments: Namespace) -> None:
    same = ("start", "end", "instruction", "without", "since", "until", "width", "group", "limit", "offset")
    query = Query(
        text=" ".join(arguments.text),
        files=tuple(Source(path.name, path.absolute()) for path in arguments.file),
        like=tuple(arguments.like),
        unlike=tuple(arguments.unlike),
        kinds=tuple(map(Kind, arguments.kind)),
        under=arguments.under and library.library_path(arguments.under),
        fields=parse_fields(arguments.field),
        **{name: getattr(arguments, name) for name in same},
    )
    results = library.search(query)
    if results.notice:
        print(results.notice, file=sys.stderr)
    print(json.dumps(asdict(results)) if arguments.json else reports.hits(results.hits, arguments.weak))


def status(library: Library, arguments: Namespace) -> None:
    state = library.status()
    print(json.dumps(asdict(state)) if arguments.json else reports.status(state))


def eval(library: Library, arguments: Namespace) -> None:
    scores = library.evaluate(arguments.queries, arguments.k, arguments.width)
    print(
        json.dumps([asdict(score) for score in scores]) if arguments.json else reports.evaluation(scores, arguments.k)
    )


def widths(library: Library, arguments: Namespace) -> None:
    if arguments.action == "add":
        library.add_width(arguments.width)
    elif arguments.action == "remove":
        library.remove_width(arguments.width)
    present = library.widths()
    as_json = arguments.action == "list" and arguments.json
    print(json.dumps([asdict(width) for width in present]) if as_json else reports.widths(present))


def models(_: Library, arguments: Namespace) -> None:
    print(json.dumps([asdict(model) for model in LISTED]) if arguments.json else reports.models(LISTED))


def tune(library: Library, arguments: Namespace) -> None:
    report = None
    if arguments.undo:
        library.undo_tuning()
    else:
        report = library.tune(arguments.pairs, arguments.head)
    if report is None or report.adopted:
        with progress_bars(library):
            library.ingest()
    if arguments.json:
        print(json.dumps(report and asdict(report)))
    else:
        print(reports.tuning(report) if report else "The library is back on the encoder as it was published.")


def remove(library: Library, arguments: Namespace) -> None:
    print(f"Files removed from the library: {library.remove(library.library_path(arguments.path)):,}")


def prune(library: Library, _: Namespace) -> None:
    print(f"Missing files forgotten: {library.prune():,}")


def relocate(library: Library, arguments: Namespace) -> int | None:
    library.relocate(arguments.name, arguments.path)
    return _drain(library, as_json=False)


def backup(library: Library, arguments: Namespace) -> None:
    library.backup(arguments.file)
    print(f"Wrote {printable(str(arguments.file))}")


def restore(library: Library, arguments: Namespace) -> None:
    library.restore(arguments.file, arguments.replace)
    print(reports.status(library.status()))
