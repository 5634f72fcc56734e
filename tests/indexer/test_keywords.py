from collections import Counter

from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from crossfind.indexer.keywords.interface import Field, Lookup
from crossfind.model.filter import EVERYTHING, Filter, folder_tag
from tests.making import put
from tests.support import find, ingest


def test_a_search_is_scored_and_keeps_to_its_scope(library, folder):
    files = {"a/often.txt": "seal seal seal ring", "b/once.txt": "seal and a long tail of other words"}
    ingest(library, put(folder, files | {f"b/{n}.txt": f"valve {n}" for n in range(6)}))
    keywords, ids = library.indexes.keywords, [find(library, word)[0].id for word in ("ring", "tail")]
    seal = Lookup((("seal",),), False)
    often, once = keywords.search(seal, EVERYTHING, 10)
    assert ([often.id, once.id], often.score > once.score > 0) == (ids, True)
    assert keywords.search(seal, Filter((frozenset({folder_tag("shop/b")}),)), 10) == [once]


def test_a_document_has_its_fields_apart(library, folder):
    ingest(library, put(folder, {"pumps/guide.md": "# Pump\nIntro.\n## Bearings\nGrease them, and grease them well."}))
    hit = find(library, "grease")[0]
    documents = library.indexes.keywords.documents(range(library.state().counter))
    own, (cover,) = documents[hit.id], (document for document in documents.values() if document.length(Field.NAME))
    assert [
        own.occurrences(*pair) for pair in (("greas", Field.TEXT), ("bear", Field.HEADING), ("pump", Field.TITLE))
    ] == [2, 1, 1]
    assert (cover.occurrences("guid", Field.NAME), cover.occurrences("pump", Field.FOLDER)) == (1, 1)


def test_the_vocabulary_follows_any_sequence_of_edits(library, folder):
    texts = {}

    @hypothesis_settings(max_examples=8)
    @given(
        st.dictionaries(
            st.sampled_from("123"), st.sets(st.sampled_from(["bearings", "bearing", "Düse", "seals"])), min_size=1
        )
    )
    def check(edits):
        texts.update(edits)
        ingest(library, put(folder, {name: " ".join(sorted(words)) for name, words in edits.items()}))
        distinct = {frozenset(words) for words in texts.values()}
        wanted = Counter(word.lower().replace("ü", "u") for words in distinct for word in words)
        vocabulary = library.indexes.keywords.vocabulary(100)
        assert {word: count for word, count in vocabulary.items() if word != "shop"} == wanted

    check()
