"""The cross-encoder's stage with a stand-in, and the real model's export."""

from dataclasses import replace

import numpy as np
import pytest

from crossfind import checkpoints
from crossfind.embedder.reranker.model import CrossEncoderSource
from crossfind.library import Library
from crossfind.search.request import Query
from crossfind.settings import Settings
from tests import fakes
from tests.making import put
from tests.support import find, ingest, paths

FILES = {
    "topic.txt": "Belt tension matters.",
    "answer.txt": "Belt tension gives way 10 mm.",
    "code.txt": "Order belt BX-77120.",
    "other.txt": "Sweep the bay.",
}


class Judge:
    """Likes a passage that has a length in it."""

    def __init__(self):
        self.read = []

    def logits(self, _, passages):
        self.read += passages
        return np.array([6 if " mm" in passage else -8 for passage in passages], np.float32)


@pytest.fixture
def judge(monkeypatch):
    monkeypatch.setattr(CrossEncoderSource, "prepare", lambda _: True)
    judge = Judge()
    monkeypatch.setattr(CrossEncoderSource, "ready", lambda _: judge)
    return judge


@pytest.fixture
def shop(judge, sqlite_settings, folder):
    with Library(replace(sqlite_settings, reranker="judge"), fakes.load) as library:
        ingest(library, put(folder, FILES))
        yield library


def test_its_verdict_moves_the_order_unless_it_is_switched_off(shop, judge):
    assert (paths(find(shop, "belt tension", rerank=False))[0], judge.read) == ("topic.txt", [])
    assert paths(find(shop, "belt tension"))[0] == "answer.txt"


def test_a_passage_is_read_once_for_a_query_and_a_code_is_not_doubted(shop, judge):
    find(shop, "belt tension")
    count = len(judge.read)
    find(shop, "belt tension", offset=1)
    assert (paths(find(shop, "BX-77120")), len(judge.read)) == (["code.txt"], count)
    assert paths(find(shop, "supplier of BX-77120"))[0] == "code.txt"


def test_what_it_reads_is_bounded(shop, judge, folder):
    ingest(shop, put(folder, {f"{n}.txt": f"Belt tension {n} " + "and so on " * 60 for n in range(60)}))
    find(shop, "belt tension")
    assert 1_000 < sum(map(len, judge.read)) < 4_000


def test_without_the_model_the_first_stage_answers_and_says_so(sqlite_settings, folder, tmp_path):
    (tmp_path / "empty").mkdir()
    with Library(replace(sqlite_settings, reranker=str(tmp_path / "empty")), fakes.load) as library:
        ingest(library, put(folder, FILES))
        results = library.search(Query("belt tension"))
        assert (results.hits[0].path, "not reranked" in results.notice) == ("shop/topic.txt", True)
        assert library.search(Query("belt tension", rerank=False)).notice is None


@pytest.mark.model
def test_the_int8_export_agrees_with_the_published_model():
    import torch
    import transformers

    settings = Settings(cache=Settings.from_environment().cache)
    source = CrossEncoderSource(settings)
    assert source.prepare()
    query, passages = "how tight should the belt be", [*FILES.values(), "Der Riemen soll 10 mm nachgeben."]
    folder = checkpoints.on_disk(settings.reranker, None, settings.cache).folder
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(
        [query] * len(passages), passages, padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        wanted = transformers.AutoModelForSequenceClassification.from_pretrained(folder)(**inputs).logits[:, 0].numpy()
    assert source.ready().logits(query, passages) == pytest.approx(wanted, abs=0.5)
