"""The words in a query's picture or recording are searched for, with the real OCR and speech models."""

import json
from dataclasses import replace

import numpy as np
import pytest

from crossfind.demo import workshop
from crossfind.demo.writers import write_pdf
from crossfind.library import Library
from crossfind.media.source import Source
from crossfind.search.hits import Variant
from crossfind.search.query.misreading import mended
from crossfind.search.request import Query
from crossfind.settings import Settings
from tests import fakes
from tests.making import blocks, drawing, lettering, machine, movie, put, saved, scenes, wav
from tests.speaking import spoken
from tests.support import find, ingest

PAGES = [
    "Seals\nThe rear seal is part 5330-01-367-2308.",
    "Pump\nCalibrate the pump DB2831-5209 on the bench.",
    "Bracket\nThe bracket is 12342341, and its bolt is SO1855.",
    "Water\nThe water pump is leaking at its shaft.",
]


@pytest.fixture
def parts(sqlite_settings, folder):
    write_pdf(folder / "parts.pdf", [(text, None) for text in PAGES])
    reading = replace(sqlite_settings, ocr=True, transcripts=True, cache=Settings.from_environment().cache)
    with Library(reading, fakes.load) as library:
        ingest(library, folder)
        yield library


def label(*lines):
    return saved(workshop.photographed(lettering(*lines)), "JPEG")


def search(library, name, data, **options):
    return library.search(Query(file=(Source(name, data),), **options))


@pytest.mark.parametrize(
    ("read", "meant"),
    [
        ("533O-01-367-23O8", "5330-01-367-2308"),
        ("DB283I-S2O9", "DB2831-5209"),
        ("S01855", "SO1855"),
        ("19207-12342341", "12342341"),
        ("DB2831-5209", None),
        ("DB2831-5208", None),
        ("SOLID", None),
    ],
)
def test_a_misread_code_becomes_the_one_that_the_library_has(parts, read, meant):
    wanted = (f"P/N {meant}", [Variant(read, meant)]) if meant else (f"P/N {read}", [])
    assert mended(f"P/N {read}", parts.indexes.keywords) == wanted


@pytest.mark.model
def test_a_label_finds_its_page_and_the_reply_says_what_was_read(parts):
    results = search(parts, "label.jpg", label("NSN 5330-01-367-2308", "QTY 1 EA", "LOT 0447"))
    first, (read,) = results.hits[0], results.read
    assert (first.page, first.weak) == (1, False)
    assert first.why[:2] == ["contains “5330-01-367-2308”", "the words in the picture"]
    assert (read.file, read.how, read.text.splitlines()[0]) == ("label.jpg", "read", "NSN 5330-01-367-2308")
    assert find(parts, "", movie(scenes((lettering("MODEL DB2831-5209"), 2))))[0].page == 2


@pytest.mark.model
def test_what_was_read_can_be_typed_in_its_place(parts):
    results = search(parts, "a.jpg", label("NSN 5330-01-367-2308"), text="DB2831-5209", read=False)
    assert (results.read, results.hits[0].page, results.hits[0].weak) == ([], 2, False)


@pytest.mark.model
def test_printed_quotes_and_page_numbers_ask_for_nothing(parts):
    assert search(parts, "a.jpg", label('See "rear seal" on page 4', "PUMP DB2831-5209")).hits[0].page == 2


@pytest.mark.model
def test_spoken_words_are_a_query(parts):
    results = search(parts, "a.wav", wav(spoken("The water pump is leaking.")))
    assert (results.hits[0].page, results.hits[0].weak) == (4, False)
    assert results.hits[0].why[0] == "the words in the recording"
    assert [(read.file, read.how, "is leaking" in read.text) for read in results.read] == [("a.wav", "heard", True)]


@pytest.mark.model
def test_a_photo_with_no_text_and_a_noise_with_no_speech_gain_no_words(parts):
    noises = [machine("knocking", 1), *(workshop.noise(name, 6, 1) for name in ("hum", "squeal", "rattle"))]
    for data in (saved(blocks(1)), *map(wav, noises), wav(np.concatenate(noises))):
        assert search(parts, "query", data).read == []


@pytest.mark.model
def test_a_speech_model_that_cannot_be_had_is_a_notice(parts, tmp_path):
    with Library(replace(parts.settings, speech_model=str(tmp_path)), fakes.load) as library:
        assert "words in a.wav were left out" in search(library, "a.wav", wav(spoken("The pump is leaking."))).notice


@pytest.mark.model
def test_the_command_line_says_what_was_read(cf, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSFIND_OCR", "1")
    cf.ok("ingest", put(folder, {"a.txt": "Bearing 6205-2RS"}))
    put(tmp_path, {"label.jpg": label("6205-2RS")})
    assert "Read in label.jpg: 6205-2RS" in cf("search", "--file", tmp_path / "label.jpg").error
    assert json.loads(cf.ok("search", "--file", tmp_path / "label.jpg", "--no-read", "--json"))["read"] == []


@pytest.mark.model
def test_a_label_whose_part_the_library_lacks_has_no_good_match(parts):
    results = search(parts, "label.jpg", label("REAR SEAL", "NSN 5330-01-999-1234", "QTY 1 EA"))
    assert ([hit.page for hit in results.hits], results.hits[0].weak) == ([1], True)
    assert results.notice == "The library does not have 5330-01-999-1234."


@pytest.mark.model
def test_a_word_in_a_photos_background_makes_no_match_but_a_code_does(parts):
    for text, pages in (("BRACKET", []), ("DB2831-5209", [2])):
        photo = drawing(7).resize((1_280, 960))
        photo.paste(lettering(text, size=(420, 200)), (700, 600))
        results = search(parts, "a.png", saved(photo))
        assert (results.read[0].text, [hit.page for hit in results.hits if not hit.weak]) == (text, pages)


@pytest.mark.model
def test_the_same_label_with_another_number_is_not_the_same_picture(parts, folder):
    labels = {code: workshop.label("BALL BEARING", code, "QTY 1") for code in ("6205-2RS", "6310-2RS")}
    ingest(parts, put(folder, {f"{index}.png": saved(own) for index, own in enumerate(labels.values())}))
    hits = find(parts, "", saved(workshop.photographed(labels["6310-2RS"])))
    assert [hit.path for hit in hits if hit.why[0].startswith("the same picture")] == ["shop/1.png"]
