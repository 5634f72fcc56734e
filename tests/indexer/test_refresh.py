"""When a stage's version rises, its files are read again, and the library stays searchable."""

from dataclasses import replace

import pytest

from crossfind.errors import UnavailableError
from crossfind.indexer.ingest.executors.local import LocalExecutor
from crossfind.library import Library
from crossfind.media import jobs, versions
from crossfind.media.pieces import Piece
from crossfind.model.content import Text
from crossfind.model.place import Place
from crossfind.model.stage import Stage
from tests import fakes
from tests.making import blocks, put, saved, tone, wav
from tests.support import assert_like_a_clean_run, contents, find, ingest, paths

real_read = jobs.read
NOTES = {"a.md": "\n".join(f"# Part {name}\nMind the {name}." for name in "impeller gasket coupling".split() * 9)}


def older_read(path, format_name, stage, options):
    """Runs in a worker. It misreads one word, loses a field, and hears and sees things."""
    if stage in (Stage.OCR, Stage.SPEECH):
        yield Piece(Text("phantom"), Place(page=1) if stage is Stage.OCR else Place(start=0, end=9))
        return
    for piece in real_read(path, format_name, stage, options):
        if piece.fields:
            yield replace(piece, fields={"id": piece.fields["id"]})
        elif isinstance(piece.content, Text):
            yield replace(piece, content=replace(piece.content, text=piece.content.text.replace("gasket", "basket")))
        else:
            yield piece


def silent_read(path, format_name, stage, options):
    return iter(()) if stage in (Stage.OCR, Stage.SPEECH) else real_read(path, format_name, stage, options)


@pytest.fixture
def read_before(settings, folder, monkeypatch):
    def make(files, **changes):
        with monkeypatch.context() as patch, Library(replace(settings, **changes), fakes.load) as library:
            patch.setattr(jobs, "read", older_read)
            ingest(library, put(folder, files))

    return make


def test_only_the_risen_formats_are_read_and_only_changed_text_is_embedded(read_before, settings, folder, monkeypatch):
    read_before(NOTES | {"b.txt": "gasket", "t.csv": "id,problem\nT-1,squeal\n"})
    for name in ("markdown", "csv"):
        monkeypatch.setitem(versions.READERS, (name, Stage.WORDS), 99)
    with Library(settings, fakes.load) as library:
        kept = find(library, "impeller")[0].id
        assert (library.progress().waiting, library.status().files["indexed"]) == ({"words": 2}, 3)
        assert library.ingest() == 1
        assert [paths(find(library, word))[0] for word in ("gasket", "basket")] == ["a.md", "b.txt"]
        assert len(find(library, "basket")) == 1
        assert find(library, "T-1")[0].fields == {"id": "T-1", "problem": "squeal"}
        assert find(library, "impeller")[0].id == kept
    monkeypatch.setattr(versions, "CHUNKER", versions.CHUNKER + 1)
    with Library(settings, fakes.load) as library:
        assert library.progress().waiting == {"words": 3}
        library.ingest()
        assert_like_a_clean_run(library, folder)
    with Library(settings, fakes.load) as library:
        assert library.progress().waiting == {}


def test_a_file_is_wholly_old_or_wholly_new_and_never_without_vectors(read_before, settings, monkeypatch):
    read_before(NOTES)
    monkeypatch.setattr(versions, "CHUNKER", versions.CHUNKER + 1)
    with Library(settings, fakes.load) as library:
        old, seen = contents(library), []
        library.run_ingest(should_stop=lambda: seen.append(contents(library)))  # asked after every commit
        new = contents(library)
    assert len(seen) > 4
    assert old != new
    assert [state for state in seen if state not in (old, new)] == []


def test_ocr_and_transcripts_are_replaced_too(read_before, settings, monkeypatch):
    read_before({"a.png": saved(blocks(1)), "b.wav": wav(tone(440))}, ocr=True, transcripts=True)
    monkeypatch.setattr(jobs, "read", silent_read)
    for name, left in (("OCR", ["b.wav"]), ("SPEECH", [])):
        monkeypatch.setattr(versions, name, getattr(versions, name) + 1)
        with Library(replace(settings, ocr=True, transcripts=True), fakes.load) as library:
            assert library.ingest() == 0
            assert paths(find(library, "phantom", kind=("image", "audio"))) == left


def test_without_the_model_the_old_text_stays_and_new_words_get_in(read_before, settings, folder, monkeypatch):
    read_before(NOTES)
    monkeypatch.setattr(versions, "CHUNKER", versions.CHUNKER + 1)
    with Library(settings, fakes.load) as library:
        before = contents(library)
        with monkeypatch.context() as patch:
            patch.setattr(LocalExecutor, "encode", lambda *_: fakes.load_offline())
            with pytest.raises(UnavailableError):
                library.ingest()
            assert contents(library) == before
            with pytest.raises(UnavailableError):
                ingest(library, put(folder, {"new.txt": "flywheel"}))
        assert paths(find(library, "flywheel")) == ["new.txt"]
        library.ingest()
        assert_like_a_clean_run(library, folder)


def test_a_new_analyzer_rebuilds_the_keyword_index(settings, folder, monkeypatch):
    from crossfind.indexer.keywords import analyzer

    with Library(settings, fakes.load) as library:
        ingest(library, put(folder, {"a.txt": "bearings"}))
    monkeypatch.setattr(analyzer, "VERSION", analyzer.VERSION + 1)
    monkeypatch.setattr(analyzer, "stems", list)
    monkeypatch.setattr("crossfind.search.query.terms.stems", list)
    with Library(settings, fakes.load) as library:
        assert "keyword" in find(library, "bearings")[0].why
        assert library.indexes.keywords.statistics(["bear", "bearings"]).frequencies == {"bear": 0, "bearings": 1}
