"""The whole REST search, with the real encoder, as a library grows."""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks import inputs, synthetic
from benchmarks.harness import latencies, p95, serving, table


def measure(home, size):
    if not home.exists():
        synthetic.build(home, size)
    with serving(home) as client:
        latencies(client, inputs.queries(40, 0))
        plain = latencies(client, inputs.queries(200, 1), rerank=False)
        filtered = latencies(client, inputs.queries(100, 2), rerank=False, under="synthetic/7")
        reranked = latencies(client, inputs.queries(100, 3))
    stored = [
        sum(path.stat().st_size for path in home.glob(pattern)) // size
        for pattern in ("catalog.db", "keywords.db", "collections/*/*")
    ]
    seconds = statistics.median(plain), p95(plain), statistics.median(filtered), statistics.median(reranked)
    times = (f"{own * 1_000:.1f} ms" for own in seconds)
    return f"{size:,}", *times, " + ".join(map(str, stored))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--segments", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--keep", type=Path, help="keep the libraries here, and reuse them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = (measure((arguments.keep or Path(scratch)) / str(size), size) for size in arguments.segments)
        table(
            [
                "Segments",
                "Median",
                "p95",
                "Median in one folder",
                "Median, reranked",
                "Bytes a segment: catalog + keywords + index",
            ],
            rows,
        )


if __name__ == "__main__":
    main()
