"""HTML and EPUB. Nothing that a page refers to is opened, unless it is inside the same file."""

import base64
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from urllib.parse import unquote
from xml.etree import ElementTree

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crossfind.media import sections
from crossfind.media.passages import one_line
from crossfind.media.readers.compound import Blocks, Compound, Embedded, Prose, check_unpacked
from crossfind.media.source import decode
from crossfind.model.place import Place

_SELF_CLOSED = re.compile(r"<(?:title|script|style)\b[^<>]*/>")
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_POINTING = 0.6  # of a section's text in links to places in a page, which makes it a table of contents
_BREAKS = (
    dict.fromkeys([*_HEADINGS, "p", "table", "ul", "ol", "dl", "pre", "blockquote", "section", "article"], "\n\n")
    | dict.fromkeys(
        ["div", "li", "tr", "br", "dt", "dd", "caption", "figcaption", "header", "footer", "nav", "aside", "option"],
        "\n",
    )
    | dict.fromkeys(["td", "th"], " | ")
)


def html_blocks(html: str, title: str | None = None, load: Callable[[str], bytes | None] = lambda _: None) -> Blocks:
    """A block of prose for each section, with its pictures. `load` gives the bytes of a picture by its address."""
    tree = LexborHTMLParser(html)
    heading = tree.css_first("title") or tree.css_first("h1")
    title = title or (heading.text() if heading else None)
    tree.strip_tags(["script", "style", "template", "noscript", "title"])
    place, held, has_body, path, linked = Place(anchor=1), list[str](), False, dict[int, str](), 0

    def prose() -> Prose:
        text = "".join(held)
        return Prose(text, place, title, tuple(path.values()), linked > _POINTING * len("".join(text.split())))

    for node, in_cell, in_heading in _walk(tree.body):
        if isinstance(node, str):
            held.append(node)
            has_body |= not in_heading and bool(node.strip())
        elif node.tag in _HEADINGS and not in_cell:
            if has_body:
                yield prose()
                place, held, has_body, linked = Place(anchor=(place.anchor or 0) + 1), [], False, 0
            section = one_line(node.text())
            place, path = place._replace(section=section), sections.under(path, int(node.tag[1]), section or "")
        elif node.tag == "a" and not in_heading and "#" in (node.attributes.get("href") or ""):
            linked += len("".join(node.text().split()))
        elif node.tag == "img":
            held.append(f" {node.attributes.get('alt') or ''} ")
            address = node.attributes.get("src") or ""
            if data := _inline(address) or load(address):
                yield Embedded(
                    "picture.svg" if "svg" in address[:20] or address.endswith(".svg") else "picture", data, place
                )
    yield prose()


def html_text(html: str) -> str:
    return "\n\n".join(block.text for block in html_blocks(html) if isinstance(block, Prose))


def _walk(root: LexborNode | None) -> Iterator[tuple[LexborNode | str, bool, bool]]:
    """Elements and text in reading order, each with whether it is in a table cell and in a heading."""
    stack: list[tuple[LexborNode | str, bool, bool]] = [(root, False, False)] if root else []
    while stack:
        node, in_cell, in_heading = entry = stack.pop()
        if isinstance(node, str):
            yield entry
        elif node.is_text_node:
            yield (node.text_content or "").replace("\n", " "), in_cell, in_heading
        elif node.is_element_node:
            yield entry
            tag, gap = node.tag, _BREAKS.get(node.tag or "", "")
            is_cell = tag in ("td", "th")
            if in_cell and tag in ("p", "div", "br"):
                gap = " "  # a row stays on one line, so that a value stays with its name
            state = in_cell or is_cell, in_heading or tag in _HEADINGS
            children = [node.text()] if tag == "pre" else list(node.iter(include_text=True))
            stack += [
                (child, *state) for child in reversed(["" if is_cell else gap, *children, "" if tag == "tr" else gap])
            ]


def _inline(address: str) -> bytes | None:
    head, _, data = address.partition(",")
    try:
        return base64.b64decode(data + "==") if head.startswith("data:") and head.endswith(";base64") else None
    except ValueError:
        return None


class Html(Compound):
    def blocks(self) -> Blocks:
        return html_blocks(self.source.text())


class Epub(Compound):
    def blocks(self) -> Blocks:
        check_unpacked(self.source)
        with self.source.open() as stream, zipfile.ZipFile(stream) as book:
            names = set(book.namelist())
            package = (
                ElementTree.fromstring(book.read("META-INF/container.xml"))
                .findall(".//{*}rootfile")[0]
                .attrib["full-path"]
            )
            manifest = ElementTree.fromstring(book.read(package))
            items = {item.get("id"): _beside(package, item.attrib["href"]) for item in manifest.iterfind(".//{*}item")}
            anchors = 0
            for entry in manifest.iterfind(".//{*}itemref"):
                chapter, first = items[entry.get("idref")], anchors

                def load(address: str, chapter: str = chapter) -> bytes | None:
                    return book.read(name) if (name := _beside(chapter, address)) in names else None

                # XHTML may close a title or script in its opening tag, which an HTML parser reads as never closed.
                html = _SELF_CLOSED.sub("", decode(book.read(chapter)))
                for block in html_blocks(html, manifest.findtext(".//{*}title"), load):
                    anchors = first + (block.place.anchor or 0)
                    yield replace(block, place=block.place._replace(anchor=anchors))


def _beside(name: str, address: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(address)))
