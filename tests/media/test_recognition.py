"""OCR and transcripts, with their real models."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pptx
import pytest

from crossfind.demo import workshop
from crossfind.demo.writers import write_pdf
from crossfind.library import Library
from crossfind.media.pieces import Options
from crossfind.model.stage import Stage
from crossfind.settings import Settings
from tests import fakes
from tests.making import RATE, blocks, lettering, movie, put, saved, scenes, wav
from tests.reading import read, texts
from tests.speaking import spoken
from tests.support import SHARED, find, ingest

pytestmark = pytest.mark.model

MODELS = Settings.from_environment().cache
CHINESE_FONT = next(Path("/usr/share/fonts").rglob("NotoSansCJK-Regular.*"), None)


def test_scans_pictures_slides_and_videos_are_found_by_their_text(sqlite_settings, folder):
    write_pdf(folder / "scan.pdf", [("Cover", None), ("CONFIDENTIAL", lettering("Bleed the injector lines"))])
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_picture(
        io.BytesIO(saved(lettering("Lockout procedure"))), 0, 0
    )
    deck.save(folder / "deck.pptx")
    talk = movie(scenes((blocks(1, (1000, 600)), 6), (lettering("Flywheel alignment"), 6)))
    put(
        folder,
        {"plate.jpg": saved(lettering("Serial XK-48213"), "JPEG"), "talk.mp4": talk, "plain.png": saved(blocks(2))},
    )
    with Library(replace(sqlite_settings, ocr=True), fakes.load) as library:
        ingest(library, folder)
        hits = [find(library, text)[0] for text in ("injector lines", "lockout", "XK-48213", "flywheel alignment")]
    assert [(hit.path, hit.page) for hit in hits] == [
        ("shop/scan.pdf", 2),
        ("shop/deck.pptx", 1),
        ("shop/plate.jpg", None),
        ("shop/talk.mp4", None),
    ]
    assert hits[3].start == pytest.approx(6, abs=0.5)
    assert texts("a.png", saved(blocks(2)), Stage.OCR) == []


def test_ocr_adds_only_what_the_text_layer_lacks():
    write_pdf(
        data := io.BytesIO(),
        [("Valves\n" + "The valve must be closed first. " * 12, lettering("Relief setting 8 bar"))],
    )
    assert texts("a.pdf", data.getvalue(), Stage.SCANS, Stage.OCR) == ["Relief setting 8 bar"]


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_page_scanned_any_way_up(turn):
    page = lettering("Bleed the injector lines", "before starting the engine").rotate(turn, expand=True)
    assert "Bleed the injector lines" in texts("a.png", saved(page), Stage.OCR)[0]


@pytest.mark.skipif(CHINESE_FONT is None, reason="no Chinese font is installed")
def test_chinese_ocr():
    assert texts("a.png", saved(lettering("主轴轴承磨损", font=CHINESE_FONT)), Stage.OCR) == ["主轴轴承磨损"]


def test_speech_is_timed_and_resumes_and_noise_has_no_words():
    options = Options(Settings(cache=MODELS))
    first, second = (
        spoken("Please close the main water valve before you start."),
        spoken("Then check the pressure and open the door."),
    )
    quiet = np.zeros(130 * RATE, "f4")
    data = wav(np.concatenate([quiet[: 5 * RATE], first, quiet, second]))
    pieces = read("a.wav", data, Stage.SPEECH, options=options)
    assert ("water" in pieces[0].content.text, "pressure" in pieces[-1].content.text) == (True, True)
    assert (pieces[0].place.start, pieces[-1].place.start) == pytest.approx((5, 135 + len(first) / RATE), abs=1)
    assert read("a.wav", data, Stage.SPEECH, options=replace(options, after=60)) == pieces[-1:]
    noises = [workshop.noise(name, 8, 1) for name in ("squeal", "rattle", "hiss", "hum")]
    assert read("a.wav", wav(np.concatenate([*noises, quiet])), Stage.SPEECH, options=options) == []


@pytest.mark.slow
@pytest.mark.skipif(not (SHARED / "formats").exists(), reason="the sample files are absent")
def test_every_sample_file_is_indexed_but_the_locked_one(sqlite_settings):
    with Library(replace(sqlite_settings, cache=MODELS, ocr=True, transcripts=True), fakes.load) as library:
        ingest(library, SHARED / "formats")
        (problem,) = library.status().problems
        assert (problem.reason, library.status().files["pending"]) == ("locked: this PDF needs a password", 0)
