import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageDraw

from crossfind.errors import UnreadableError
from crossfind.media import query_files
from crossfind.media.pieces import Options
from crossfind.media.source import Source
from tests.making import blocks, saved
from tests.reading import likeness, pictures, read, texts


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_exif_orientation_is_applied_once(format):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(blocks(1).rotate(90, expand=True), format, exif=exif)
    (picture,) = pictures("a.img", data)
    assert picture.width > picture.height
    assert likeness(picture, blocks(1)) > 0.95
    (as_query,) = query_files.pieces_of(Source("query", data), Options(), 0, None)
    assert as_query.content.image == picture


@pytest.mark.parametrize("ink", ["black", "white"])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_a_drawing_on_transparency_is_visible(ink, mode):
    image = Image.new("RGBA", (400, 300), (*Image.new("RGB", (1, 1), ink).getpixel((0, 0)), 0))
    ImageDraw.Draw(image).line((0, 0, 400, 300), ink, 5)
    (picture,) = pictures("a.png", saved(image.convert(mode)))
    assert np.ptp(np.asarray(picture)) > 200


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_a_narrow_band_of_16_bits_is_stretched(format):
    ramp = np.tile(np.linspace(3_200, 4_200, 400).astype(np.uint16), (300, 1))
    row = np.asarray(pictures("a.img", saved(Image.fromarray(ramp), format))[0])[10, :, 0]
    assert (row[0], row[len(row) // 2], row[-1]) == pytest.approx((0, 128, 255), abs=4)


@pytest.mark.parametrize(
    ("format", "mode"), [("JPEG", "CMYK"), ("JPEG2000", "RGB"), ("BMP", "P"), ("GIF", "P"), ("AVIF", "RGB")]
)
def test_formats_give_the_same_picture(format, mode):
    assert likeness(pictures("a.img", saved(blocks(1).convert(mode), format))[0], blocks(1)) > 0.95


def test_a_tiled_heic_is_whole():
    image, data = blocks(1, (1024, 768)), io.BytesIO()
    pillow_heif.from_pillow(image).save(data, tile_size=256, enc_params={"preset": "ultrafast"})
    assert b"grid" in data.getvalue()
    assert likeness(pictures("a.heic", data.getvalue())[0], image) > 0.95


def test_each_page_of_a_tiff_is_a_page():
    pieces = read("a.tif", saved(blocks(1), "TIFF", save_all=True, append_images=[blocks(2), blocks(3)]))
    assert [piece.place.page for piece in pieces] == [1, 2, 3]
    assert likeness(pieces[2].content.image, blocks(3)) > 0.95


def test_an_animation_is_sampled():
    found = pictures(
        "a.gif", saved(blocks(0), "GIF", save_all=True, append_images=[blocks(seed) for seed in range(1, 20)])
    )
    assert len(found) == 4
    assert likeness(found[-1], blocks(15)) > 0.95


@pytest.mark.parametrize("size", [(1, 1), (5_000, 2), (3, 4_000)])
def test_any_shape_fits_the_budget(size):
    (picture,) = pictures("a.png", saved(Image.new("RGB", size, "red")))
    assert 0 < picture.width * picture.height <= 70 * 48**2


def test_a_blank_picture_has_nothing_to_embed():
    assert read("a.png", saved(Image.new("RGB", (200, 200)))) == []


def test_too_many_pixels_are_refused_before_decoding():
    data = bytearray(saved(blocks(1)))
    data[16:24] = struct.pack(">II", 60_000, 60_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(UnreadableError, match="3,600,000,000 pixels"):
        read("a.png", bytes(data))


@pytest.mark.parametrize("element", ["image href", "image xlink:href"])
def test_an_svg_is_drawn_and_read_but_opens_no_other_file(tmp_path, element):
    Image.new("RGB", (10, 10), "red").save(secret := tmp_path / "secret.png")
    drawing = f"""<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"
        viewBox="0 0 100 50"><rect width="50" height="50" fill="blue"/><text x="0" y="0">Relief valve</text>
        <{element}="{secret}" x="50" width="50" height="50"/></svg>"""
    (picture,) = pictures("a.svg", drawing)
    assert picture.getpixel((50, 100)) == (0, 0, 255)
    assert picture.getpixel((picture.width - 50, 100)) == (255, 255, 255)
    assert texts("a.svg", drawing) == ["Relief valve"]
