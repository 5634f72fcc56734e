"""Run `crossfind` with one ranking mechanism taken out: python -m benchmarks.ablation MECHANISM serve."""

import sys

from crossfind.app.cli.main import main
from crossfind.search.config import RankingConfig

WITHOUT = {
    "calibration": RankingConfig(calibrate=False),
    "keywords": RankingConfig(use_keywords=False),
    "composing": RankingConfig(compose=False),
    "links": RankingConfig(follow_links=False),
    "reading": RankingConfig(read_files=False),
    "verifying": RankingConfig(verify=False),
    "second-vector": RankingConfig(use_second_vector=False),
    "votes": RankingConfig(let_cases_vote=False),
    "weighing": RankingConfig(weigh_words=False),
}

if __name__ == "__main__":
    sys.exit(main(sys.argv[2:], ranking=WITHOUT[sys.argv[1]]))
