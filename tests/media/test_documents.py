import base64
import io
import socket
import zipfile
from email.message import EmailMessage

import docx
import odfdo
import pptx
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crossfind.demo.writers import write_pdf
from crossfind.errors import UnreadableError, UnsupportedError
from crossfind.media import limits, passages
from crossfind.media.pieces import Notice
from crossfind.media.source import Source
from crossfind.model.content import Modality
from crossfind.viewer import previews
from tests.making import blocks, saved, tone, wav
from tests.reading import likeness, of, pictures, read, texts


def written(save):
    save(data := io.BytesIO())
    return data.getvalue()


def pdf(*pages):
    return written(lambda data: write_pdf(data, pages))


@given(st.lists(st.tuples(st.integers(1, 120), st.sampled_from([". ", "\n", "\n\n", "。", " "])), max_size=30))
def test_passages_are_short_and_lose_no_word(sentences):
    numbers = iter(range(10**6))
    text = "".join(" ".join(f"w{next(numbers)}" for _ in range(length)) + " " + end for length, end in sentences)
    found = list(passages.split(passages.clean(text)))
    assert all(passages.count_tokens(passage) <= passages.PASSAGE_TOKENS for passage in found)
    words = [word.strip("。") for passage in found for word in passage.split()]
    assert [word for word in dict.fromkeys(words) if word.startswith("w")] == [f"w{n}" for n in range(next(numbers))]


def test_passages_end_at_sentences_even_in_wrapped_text():
    text = "The pump must be drained and\nisolated before any work begins. " * 100
    assert all(passage.endswith("begins.") for passage in texts("a.txt", text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(encoding, newline):
    (piece,) = read("a.txt", "Düse prüfen\n\nÖl bei 40 °C ablassen.\n".replace("\n", newline).encode(encoding))
    assert (piece.content.title, piece.content.text) == ("Düse prüfen", "Düse prüfen\n\nÖl bei 40 °C ablassen.")


def test_source_code_and_files_with_no_suffix_are_text():
    assert (
        texts("pump.c", "int prime_pump(void);")
        == texts("README", "int prime_pump(void);")
        == ["int prime_pump(void);"]
    )


def test_nul_and_escapes_are_cleaned_out():
    assert texts("a.txt", "hello\0world, this is a line of a log\n") == ["hello world, this is a line of a log"]
    assert passages.clean("relief\0valve \x1b[32msticks\x1b\ud800") == "relief valve sticks"


def test_markdown_has_a_title_and_sections():
    pieces = read("a.md", "# Pump\n\n## Priming\nFill it.\n```\n# not a heading\n```\n## Draining\nEmpty it.\n")
    assert [(piece.content.title, piece.place.section) for piece in pieces] == [
        ("Pump › Priming", "Priming"),
        ("Pump › Draining", "Draining"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "reason"), [("a.txt", b"", "empty"), ("a.bin", bytes(range(256)) * 9, "not a kind")]
)
def test_what_cannot_be_searched_says_why(name, content, reason):
    with pytest.raises(UnsupportedError, match=reason):
        read(name, content)


def test_a_pdf_gives_text_pictures_labels_and_sections():
    writer = pypdf.PdfWriter(
        clone_from=io.BytesIO(pdf(("Cover", None), ("Valve\nTorque it.", blocks(1)), ("", blocks(2))))
    )
    writer.set_page_label(1, 2, "/D", "3-", 14)
    writer.add_outline_item(title="Valves", page_number=1)
    pieces = read("a.pdf", written(writer.write))
    cover, valve = of(Modality.TEXT, pieces)
    assert (cover.place.page, cover.place.section) == (1, None)
    assert (valve.content.text, valve.place.label, valve.place.section) == ("Valve\nTorque it.", "3-14", "Valves")
    assert [(piece.place.page, piece.place.label) for piece in of(Modality.PICTURE, pieces)] == [
        (2, "3-14"),
        (3, "3-15"),
    ]


def test_an_owner_password_does_not_matter_and_a_user_password_locks():
    def encrypted(user):
        writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(("Secret torque", None))))
        writer.encrypt(user, "owner", algorithm="AES-256")
        return written(writer.write)

    assert texts("a.pdf", encrypted("")) == ["Secret torque"]
    with pytest.raises(UnreadableError, match="locked"):
        read("a.pdf", encrypted("user"))


def test_word_tables_and_pictures():
    document = docx.Document()
    document.add_heading("Cylinder head")
    row = document.add_table(1, 2).rows[0]
    row.cells[0].text, row.cells[1].text = "Head bolt", "87 Nm"
    document.add_picture(io.BytesIO(saved(blocks(1))))
    text, picture = read("a.docx", data := written(document.save))
    assert "Head bolt | 87 Nm" in text.content.text
    assert (text.place.section, text.place.anchor) == ("Cylinder head", picture.place.anchor)
    assert (
        likeness(Image.open(io.BytesIO(previews.thumbnail(Source("a.docx", data), picture.place, 200))), blocks(1))
        > 0.9
    )


def test_slides_have_pages_tables_notes_and_pictures():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = "Training"
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    slide.shapes.add_table(1, 1, 0, 0, 99, 99).table.cell(0, 0).text = "87 Nm"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.shapes.add_picture(io.BytesIO(saved(blocks(1))), 0, 0)
    slide.notes_slide.notes_text_frame.text = "Mention the gasket"
    _, text, picture = read("a.pptx", written(deck.save))
    assert (text.content.title, text.content.text) == ("Training", "87 Nm\n\nGrouped\n\nMention the gasket")
    assert text.place.page == picture.place.page == 2


def test_opendocument():
    document, table = odfdo.Document("text"), odfdo.Table("torques")
    table.set_values([["Head bolt", "87 Nm"]])
    frame = odfdo.Frame.image_frame(document.add_file(io.BytesIO(saved(blocks(1)))))
    document.body.extend([odfdo.Header(1, "Cylinder head"), table, frame])
    data = written(document.save)
    assert texts("a.odt", data) == ["Cylinder head\n\nHead bolt | 87 Nm"]
    assert likeness(pictures("a.odt", data)[0], blocks(1)) > 0.9


def test_rtf():
    data = r"{\rtf1\ansi D\'fcse \b reinigen\b0\par{\pict\pngblip\picw320 " + saved(blocks(1)).hex() + "}}"
    assert texts("a.doc", data) == ["Düse reinigen"]
    assert len(pictures("a.rtf", data)) == 1


def test_html_opens_no_other_file_or_address(tmp_path):
    blocks(2).save(tmp_path / "other.png")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        page = f"""<title>Pump</title><script>var hidden</script><h2>Seals</h2><p>Re<b>place</b> it.</p>
            <img src="{tmp_path}/other.png"><img src="http://127.0.0.1:{listener.getsockname()[1]}/a.png">
            <img src="data:image/png;base64,{base64.b64encode(saved(blocks(1))).decode()}">"""
        text, picture = read("a.html", page)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (text.content.title, text.content.text, text.place.section) == (
        "Pump › Seals",
        "Seals\n\nReplace it.",
        "Seals",
    )
    assert likeness(picture.content.image, blocks(1)) > 0.9


def test_epub_follows_its_spine():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as book:
        book.writestr("META-INF/container.xml", '<container><rootfile full-path="b/c.opf"/></container>')
        items = (
            '<item id="1" href="one.xhtml"/><item id="2" href="two%20b.xhtml"/><itemref idref="2"/><itemref idref="1"/>'
        )
        book.writestr("b/c.opf", f"<package><title>Pumps</title>{items}</package>")
        book.writestr("b/one.xhtml", '<title/><p>Second</p><img src="../i.png"/>')
        book.writestr("b/two b.xhtml", "<p>First</p>")
        book.writestr("i.png", saved(blocks(1)))
    first, second, picture = read("a.epub", data.getvalue())
    assert (first.content.text, second.content.text) == ("First", "Second")
    assert first.place.anchor != second.place.anchor == picture.place.anchor


def letter(subject, **attachments):
    message = EmailMessage()
    message["Subject"] = subject
    message.set_content(f"About the {subject}.")
    message.add_alternative(f"<p>About the {subject}.</p>", subtype="html")
    for name, data in attachments.items():
        message.add_attachment(data, "application", "octet-stream", filename=name.replace("_", "."))
    return message.as_bytes()


def test_attachments_are_read_and_belong_to_their_message():
    second = letter("squeal", noise_wav=wav(tone(440)), manual_pdf=pdf(("Bearing", None)), broken_jpg=b"no")
    pieces = read("a.mbox", b"From a\n" + letter("invoice") + b"\nFrom b\n" + second)
    invoice, squeal, manual = of(Modality.TEXT, pieces)
    (sound,) = of(Modality.SOUND, pieces)
    assert invoice.content.text.count("About the invoice") == 1
    assert invoice.place.anchor != squeal.place.anchor == sound.place.anchor == manual.place.anchor
    assert (manual.content.text, manual.place.label, manual.place.page) == ("Bearing", "manual.pdf", 1)
    assert "broken.jpg" in next(piece.reason for piece in pieces if isinstance(piece, Notice))


def test_nesting_has_a_limit():
    data = letter("core")
    for level in range(limits.NESTING + 1):
        data = letter(f"level {level}", inner_eml=data)
    pieces = read("a.eml", data)
    assert len(of(Modality.TEXT, pieces)) == limits.NESTING + 1
    assert "levels of attachments" in pieces[-1].reason


def test_a_zip_bomb_is_refused_by_its_declared_size():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "x")
        archive.infolist()[0].file_size = 3 * 2**30
    for name in ("a.docx", "a.xlsx", "a.pptx", "a.odt", "a.epub"):
        with pytest.raises(UnreadableError, match="bytes unpacked"):
            read(name, data.getvalue())
