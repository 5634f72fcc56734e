"""The `crossfind` command: its arguments, and the one handler that turns an error into a message."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from crossfind.app.cli.terminal import printable
from crossfind.errors import CrossfindError
from crossfind.settings import DETAILS, Settings

KINDS = ("text", "document", "image", "audio", "video", "record")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="crossfind",
        description="Search manuals, photos, recordings, videos and tickets with words, a file, or both.",
        epilog="Exit status: 0 done, 1 error, 2 usage, 3 finished but some files failed.",
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, with_json: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        if with_json:
            added.add_argument("--json", action="store_true", help="print one JSON value, and nothing else")
        return added

    serve = command("serve", "serve the UI and the API, and keep the library's folders indexed")
    serve.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    serve.add_argument("--host", default="127.0.0.1", help="any other than loopback needs a login")
    serve.add_argument("--port", type=int, default=8700)
    serve.add_argument("--cert", type=Path, help="a PEM certificate, for HTTPS")
    serve.add_argument("--key", type=Path, help="its private key, unless the certificate's file holds it")

    ingest = command("ingest", "index files and folders; with no PATH, bring the whole library up to date", True)
    ingest.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    ingest.add_argument("--ray", metavar="ADDRESS", help="read and encode on this Ray cluster; `local` starts one")
    ingest.add_argument("--retry", action="store_true", help="try failed and skipped files again")
    ingest.add_argument("--first", action="store_true", help="do these paths before everything else that is waiting")
    ingest.add_argument("--detail", type=int, choices=DETAILS, help="raise the vision tokens for each picture")
    ingest.add_argument("--estimate", action="store_true", help="say how long it would take, and index nothing")

    search = command("search", "search with words, files, or both", True)
    search.add_argument("text", nargs="*", metavar="TEXT")
    search.add_argument(
        "--file", action="append", default=[], type=Path, help="a picture, recording, video or document"
    )
    search.add_argument("--start", type=float, default=0, metavar="SECONDS", help="use recordings only from here")
    search.add_argument("--end", type=float, metavar="SECONDS", help="and only up to here")
    search.add_argument("--instruction", help="what the query is for, such as 'question answering'")
    search.add_argument("--like", action="append", default=[], type=int, metavar="ID", help="more like this hit")
    search.add_argument("--unlike", action="append", default=[], type=int, metavar="ID", help="not like this hit")
    search.add_argument("--without", default="", metavar="TEXT", help="not like these words")
    search.add_argument("--kind", action="append", default=[], choices=KINDS, type=str.lower)
    search.add_argument("--under", default="", metavar="PATH", help="only this folder or file")
    search.add_argument("--since", type=date.fromisoformat, metavar="YYYY-MM-DD", help="modified on or after")
    search.add_argument("--until", type=date.fromisoformat, metavar="YYYY-MM-DD", help="modified on or before")
    search.add_argument("--field", action="append", default=[], metavar="NAME=VALUE", help="only such records")
    search.add_argument("--width", type=int, metavar="N", help="which collection to search")
    search.add_argument("--limit", type=int, default=10, metavar="N")
    search.add_argument("--offset", type=int, default=0, metavar="N")
    search.add_argument("--no-group", dest="group", action="store_false", help="a hit for each page, moment or passage")
    search.add_argument("--weak", action="store_true", help="also show hits that are no better than chance")

    command("status", "count the library's files, and list those that failed or were skipped", True)
    command("demo", "add a small demo library")
    evaluate = command("eval", "measure recall, MRR and nDCG on judged queries", True)
    evaluate.add_argument("queries", type=Path, metavar="QUERIES.jsonl")
    evaluate.add_argument("-k", type=int, default=10, help="how many hits count")
    evaluate.add_argument("--width", type=int, metavar="N")

    actions = command("widths", "add, list or remove collections").add_subparsers(dest="action", required=True)
    actions.add_parser("list").add_argument("--json", action="store_true")
    for action in ("add", "remove"):
        actions.add_parser(action).add_argument("width", type=int, metavar="N")

    command("models", "list the models that CROSSFIND_MODEL can name", True)
    tune = command("tune", "teach the encoder what your own pictures and sounds are called", True)
    source = tune.add_mutually_exclusive_group(required=True)
    source.add_argument("pairs", nargs="?", type=Path, metavar="PAIRS.csv", help="with the columns text and file")
    source.add_argument("--from-links", action="store_true", help="use the library's records and their attachments")
    source.add_argument("--undo", action="store_true", help="go back to the encoder as it was published")
    tune.add_argument(
        "--head", choices=("linear", "fusion", "resampler"), help="adopt this one, whether or not it wins"
    )
    command("reindex", "embed the library with CROSSFIND_MODEL, beside the old vectors, and then switch", True)
    command("remove", "take a folder or file out of the library; only uploads are deleted from disk").add_argument(
        "path"
    )
    command("prune", "forget missing files, earlier versions and earlier models for good")
    relocate = command("relocate", "tell the library where a folder has moved to")
    relocate.add_argument("name", help="the folder's name in the library")
    relocate.add_argument("path", type=Path)
    command("backup", "write the catalog and the uploads to one file").add_argument("file", type=Path)
    restore = command("restore", "make this library what a backup holds")
    restore.add_argument("file", type=Path)
    restore.add_argument("--replace", action="store_true", help="even if this library is not empty")
    return top


def main(argv: Sequence[str] | None = None, **library_options: Any) -> int:
    arguments = parser().parse_args(argv)
    # Our matrices are small, and a BLAS pool would spin on the encoder's cores after each. NumPy reads this on import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    gc.set_threshold(50_000)  # scans and searches make many small objects, and hardly any cycles
    from crossfind.app.cli import commands
    from crossfind.library import Library

    logging.basicConfig(format="%(message)s", handlers=[_Notes()])
    logging.getLogger("crossfind").setLevel(logging.INFO)
    try:
        with Library(Settings.from_environment(), **library_options) as library:
            return int(getattr(commands, arguments.command)(library, arguments) or 0)
    except BrokenPipeError:  # as in `crossfind status | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        message = "stopped; everything finished so far is kept"
    except CrossfindError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    print(f"crossfind: {printable(message)}", file=sys.stderr)
    return 1


class _Notes(logging.Handler):
    """Writes to whatever `sys.stderr` is now, which a progress bar replaces while it runs."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)
