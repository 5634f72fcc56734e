"""Results as text for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from crossfind.app.cli.terminal import printable

if TYPE_CHECKING:
    from crossfind.embedder.models import Listed
    from crossfind.evaluation import Score
    from crossfind.indexer.ingest.estimate import Estimate
    from crossfind.indexer.upkeep.status import Status
    from crossfind.indexer.vectors.widths import Width
    from crossfind.search.hits import Hit
    from crossfind.tuning.workflow import Report


def _text(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))


def hits(found: Sequence[Hit], with_weak: bool) -> str:
    shown = [hit for hit in found if with_weak or not hit.weak]
    lines = [] if any(not hit.weak for hit in found) else ["No good match."]
    for hit in shown:
        lines.append(f"{hit.score:.2f}  {hit.path}  {hit.where}".rstrip())
        details = hit.snippet, f"{'; '.join(hit.why)}  (id {hit.id})"
        also = [other.where for other in hit.more if other.where] + hit.copies
        lines += [f"      {detail}" for detail in (*details, also and "also: " + ", ".join(also)) if detail]
    if folded := len(found) - len(shown):
        lines.append(f"Weak hits, no better than chance: {folded}. --weak shows them.")
    return _text(lines)


def status(state: Status) -> str:
    lines = [
        "Files: " + ", ".join(f"{count:,} {name}" for name, count in state.files.items()),
        f"Segments: {state.segments:,}",
    ]
    lines += [f"Folder {root.name}: {root.location}{' (offline)' * root.offline}" for root in state.roots]
    if state.model:
        lines.append(
            f"Model: {state.model}{' (tuned)' * state.tuned}, detail {state.detail}, "
            f"widths {', '.join(map(str, state.widths))}"
        )
    lines += [f"Waiting for {name}: {count:,}" for name, count in state.progress.waiting.items()]
    lines += ["The server's ingest is paused."] * state.progress.paused
    lines += [f"The last ingest stopped: {state.progress.fault}"] if state.progress.fault else []
    lines += [f"Not indexed: {problem.path}: {problem.reason}" for problem in state.problems]
    lines += [f"Warning: {warning.path}: {warning.reason}" for warning in state.warnings]
    return _text(lines)


def widths(present: Sequence[Width]) -> str:
    return (
        _text(f"{width.width:5}  {width.method:6}  {width.vectors:,} vectors" for width in present)
        or "No collections yet."
    )


def estimates(by_kind: Sequence[Estimate]) -> str:
    rows = [(each.kind, each.files, each.seconds_to_meaning, each.seconds) for each in by_kind]
    total = "all", sum(row[1] for row in rows), sum(row[2] for row in rows), sum(row[3] for row in rows)
    lines = [
        f"{kind:9} {files:9,} {_duration(first):>12} {_duration(whole):>24}"
        for kind, files, first, whole in (*rows, total)
    ]
    return _text([f"{'kind':9} {'files':>9} {'searchable':>12} {'with OCR and transcripts':>24}", *lines])


def evaluation(scores: Sequence[Score], k: int) -> str:
    lines = [
        f"{each.task:34} {each.queries:7} {each.success:9.2f} {each.recall:9.2f} {each.mrr:6.2f} {each.ndcg:6.2f}"
        for each in scores
    ]
    return _text([f"{'task':34} {'queries':>7} {f'hit@{k}':>9} {f'recall@{k}':>9} {'MRR':>6} {'nDCG':>6}", *lines])


def models(listed: Sequence[Listed]) -> str:
    return "\n".join(
        f"{model.name}\n    width: {model.width}; memory: {model.memory}; licence: {model.licence}\n"
        f"    verified: {model.verified}"
        for model in listed
    )


def tuning(report: Report) -> str:
    lines = [
        f"Trained on {report.trained_on} pictures or sounds, and measured on {report.held_out} others.",
        f"{'head':10} {'named right':>12} {'mean precision':>15}",
    ]
    lines += [f"{result.head:10} {result.named:12.2f} {result.precision:15.2f}" for result in report.results]
    if report.kept is not None:
        lines.append(f"Of the rest of the library's top hits, the linear head keeps {report.kept:.0%}.")
    outcome = f"Adopted the {report.adopted} head" if report.adopted else "Nothing was changed"
    return _text([*lines, f"{outcome}: {report.reason}."])


def _duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 100
        else f"{seconds / 60:.0f} min"
        if seconds < 6_000
        else f"{seconds / 3_600:.1f} h"
    )
