"""A picture is verified by its local features, and a header or a frame is no evidence."""

import io

import docx
import pytest
from PIL import Image, ImageDraw, ImageOps

from crossfind.demo.workshop import photographed
from crossfind.demo.writers import write_pdf
from crossfind.media.recognition import keypoints
from crossfind.model.keypoints import Keypoints
from crossfind.search.config import RankingConfig
from crossfind.search.verification import matches
from tests.making import drawing, lettering, movie, put, saved, scenes
from tests.support import find, ingest, paths

VERIFIED = "the same picture, verified point by point"


def verified(hits):
    return [hit for hit in hits if VERIFIED in hit.why]


def sheet(seed):
    """A figure under the header and in the frame that every sheet has."""
    image = Image.new("RGB", (800, 1000), "white")
    image.paste(drawing(99, (700, 130)), (50, 30))
    ImageDraw.Draw(image).rectangle((20, 20, 780, 980), outline="black", width=4)
    image.paste(drawing(seed, (700, 760)), (50, 200))
    return image


@pytest.fixture
def manual(library, folder):
    write_pdf(folder / "manual.pdf", [(f"Step {page}\nFit part {page}.", drawing(page)) for page in range(1, 13)])
    ingest(library, folder)
    return library


def test_a_crop_finds_its_page_and_its_place(manual):
    first, *others = find(manual, "", saved(drawing(7).crop((350, 0, 700, 400))), group=False)
    assert (first.page, first.why[0], verified(others)) == (7, VERIFIED, [])
    # The drawing is 483 points wide, at 56 from the left and 118 from the top of an A4 page.
    assert first.boxes == [pytest.approx((0.5, 0.14, 0.906, 0.468), abs=0.05)]


@pytest.mark.parametrize("turn", [0, 90, 180])
def test_a_photo_finds_its_page_any_way_up(manual, turn):
    photo = photographed(drawing(3)).rotate(turn, expand=True)
    assert [hit.page for hit in verified(find(manual, "", saved(photo, "JPEG"), group=False))] == [3]


def test_another_or_a_mirrored_drawing_is_not_verified(manual):
    for picture in (drawing(50), ImageOps.mirror(drawing(3))):
        assert verified(find(manual, "", saved(picture), group=False)) == []


def test_a_verified_match_comes_first_with_words_but_keeps_to_the_filters(manual, folder):
    ingest(manual, put(folder, {"notes/gasket.txt": "renew the gasket"}))
    photo = saved(drawing(5).crop((0, 0, 450, 400)))
    assert find(manual, "renew the gasket", photo)[0].page == 5
    assert set(paths(find(manual, "renew the gasket", photo, under="shop/notes"))) <= {"notes/gasket.txt"}


@pytest.mark.parametrize("count", [1, 12])
def test_a_header_and_a_frame_are_no_evidence(count):
    stored = {seed: Keypoints.unpacked(keypoints.to_store(sheet(seed))) for seed in range(count)}
    assert [*matches(keypoints.of_query(photographed(sheet(0))), stored, RankingConfig())] == [0]
    assert matches(keypoints.of_query(photographed(sheet(40))), stored, RankingConfig()) == {}


def test_a_logo_that_is_on_every_sheet_verifies_none():
    stored = {seed: Keypoints.unpacked(keypoints.to_store(sheet(seed))) for seed in range(12)}
    assert matches(keypoints.of_query(sheet(0).crop((0, 0, 800, 180))), stored, RankingConfig()) == {}


def test_other_words_in_the_same_type_are_not_verified():
    lines = ["please call me back when you can", "the tomatoes in my garden", "thanks for your help", "a pair of boots"]
    stored = {index: Keypoints.unpacked(keypoints.to_store(lettering(line))) for index, line in enumerate(lines)}
    for index, line in enumerate(lines):
        assert [*matches(keypoints.of_query(lettering(line)), stored, RankingConfig())] == [index]


def test_many_copies_of_one_picture_are_all_verified():
    stored = {size: Keypoints.unpacked(keypoints.to_store(drawing(1).resize((size, 500)))) for size in range(690, 698)}
    assert matches(keypoints.of_query(drawing(1)), stored, RankingConfig()).keys() == stored.keys()


def test_photos_frames_and_embedded_pictures_are_verified_and_lead_to_their_tickets(library, folder):
    report = docx.Document()
    report.add_picture(io.BytesIO(saved(drawing(4))))
    report.save(folder / "report.docx")
    files = {
        "a.jpg": saved(drawing(1), "JPEG"),
        "clip.mp4": movie(scenes((drawing(2), 4), (ImageOps.invert(drawing(3)), 4))),
        "tickets.csv": "id,problem,photo\nT-1,cracked guard,a.jpg\nT-2,loose belt,\n",
    }
    ingest(library, put(folder, files))
    crops = [saved(each.crop((100, 50, 600, 450))) for each in (drawing(1), ImageOps.invert(drawing(3)), drawing(4))]
    photo, frame, embedded = (verified(find(library, "", crop))[0] for crop in crops)
    assert (paths([photo, frame, embedded]), round(frame.start)) == (["a.jpg", "clip.mp4", "report.docx"], 4)
    assert find(library, "", crops[0], kind=("record",))[0].fields["id"] == "T-1"


@pytest.mark.parametrize("size", [(1, 1), (2, 3_000), (40, 40), (5_000, 34)])
def test_a_picture_of_any_shape_has_keypoints_that_can_be_stored_and_matched(size):
    picture = drawing(1).resize(size)
    stored = Keypoints.unpacked(keypoints.to_store(picture))
    assert len(stored.points) == len(stored.descriptors)
    assert matches(keypoints.of_query(drawing(2)), {1: stored}, RankingConfig()) == {}
    whole = Keypoints.unpacked(keypoints.to_store(drawing(2)))
    assert matches(keypoints.of_query(picture), {1: whole}, RankingConfig()) == {}


@pytest.mark.parametrize("group", [True, False])
def test_more_like_a_page_finds_the_rest_of_its_manual(library, folder, group):
    pages = ["Bleeding\nBleed the front brake.", "Paint\nSand it first.", "Bleeding\nBleed the rear brake."]
    write_pdf(folder / "manual.pdf", [(text, None) for text in pages])
    ingest(library, folder)
    liked = find(library, "front brake")[0]
    assert (liked.page, [hit.page for hit in find(library, like=(liked.id,), group=group)]) == (1, [3])
    assert find(library, "brake", unlike=(find(library, "sand")[0].id,), group=group)
