"""Recall, MRR and nDCG on a user's own judged queries."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crossfind.errors import BadRequestError
from crossfind.media.source import Source
from crossfind.search.hits import Hit, Results
from crossfind.search.request import Query
from crossfind.search.schema import as_query, json_model

_Asked = json_model("JudgedQuery", str)


@dataclass(frozen=True)
class Score:
    """The means over one task's queries."""

    task: str
    queries: int
    success: float  # the share of queries with any right hit
    recall: float
    mrr: float
    ndcg: float


def evaluate(
    search: Callable[[Query], Results], roots: Sequence[str], path: Path, k: int, width: int | None
) -> list[Score]:
    """A row for each task, and one for all the queries."""
    asked = []
    for number, line in enumerate(Source(path.name, path).text().split("\n"), 1):
        try:
            asked += [_parsed(json.loads(line), roots, path.parent, k, width)] if line.strip() else []
        except (ValueError, KeyError, TypeError, AttributeError, BadRequestError) as error:
            raise BadRequestError(
                f"{path.name}, line {number}: {'it lacks ' * isinstance(error, KeyError)}{error}"
            ) from error
    if not asked:
        raise BadRequestError(f"{path.name} holds no queries")
    by_task = defaultdict(list)
    for task, query, relevant in asked:
        by_task[task].append(measures(search(query).hits, relevant, k))
    named = {task: rows for task, rows in by_task.items() if task} | {
        "all": [row for rows in by_task.values() for row in rows]
    }
    return [Score(task, len(rows), *map(statistics.fmean, zip(*rows, strict=True))) for task, rows in named.items()]


def measures(hits: Sequence[Hit], relevant: Sequence[Mapping[str, Any]], k: int) -> tuple[float, float, float, float]:
    """Weak hits do not count. A query with nothing relevant scores 1 if every hit is weak."""
    if not relevant:
        right = float(all(hit.weak for hit in hits))
        return right, right, right, right
    ranks, found = [], set[int]()
    for rank, hit in enumerate(hits[:k], 1):
        if not hit.weak and (new := {index for index, wanted in enumerate(relevant) if _is(hit, wanted)} - found):
            ranks.append(rank)
            found |= new
    ideal = sum(1 / math.log2(rank + 1) for rank in range(1, min(k, len(relevant)) + 1))
    return (
        float(bool(ranks)),
        len(found) / len(relevant),
        1 / ranks[0] if ranks else 0,
        sum(1 / math.log2(rank + 1) for rank in ranks) / ideal,
    )


def _is(hit: Hit, wanted: Mapping[str, Any]) -> bool:
    if wanted["path"] not in (hit.path, *hit.copies):
        return False
    if wanted.get("start") is not None:
        return (
            hit.start is not None
            and hit.end is not None
            and hit.start < wanted.get("end", wanted["start"] + 1)
            and hit.end > wanted["start"]
        )
    return wanted.get("page") in (None, hit.page) and wanted.get("row") in (None, hit.row)


def _parsed(
    entry: dict[str, Any], roots: Sequence[str], folder: Path, k: int, width: int | None
) -> tuple[str, Query, list[dict[str, Any]]]:
    def in_library(path: str) -> str:
        """With only one root, its name may be left out."""
        return f"{roots[0]}/{path}" if path and len(roots) == 1 and path.partition("/")[0] != roots[0] else path

    given = {name: value for name, value in entry.items() if name in _Asked.model_fields and value is not None}
    try:
        asked = dict(_Asked.model_validate({"limit": k, "width": width} | given))
    except ValidationError as error:
        raise ValueError(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from error
    asked["under"] = in_library(asked["under"])
    query = as_query(asked, lambda name: Source(Path(name).name, (folder / name).absolute()))
    relevant = [{"path": wanted} if isinstance(wanted, str) else wanted for wanted in entry["relevant"]]
    return str(entry.get("task", "")), query, [{**wanted, "path": in_library(wanted["path"])} for wanted in relevant]
