"""SVG drawings: their own text, and their picture."""

import io
import math
from xml.etree import ElementTree

import resvg_py
from PIL import Image

from crossfind.media.decoding import stills
from crossfind.media.passages import passages
from crossfind.media.pieces import Pieces, Reader
from crossfind.media.readers.images import picture_pieces
from crossfind.model.content import TOKEN_SIDE
from crossfind.model.place import Place

_PLACE = Place(anchor=1)


class Svg(Reader):
    def words(self) -> Pieces:
        labels = (
            element for element in self._drawing().iter() if element.tag.rpartition("}")[2] in ("text", "title", "desc")
        )
        return passages("\n".join(" ".join(label.itertext()) for label in labels), _PLACE)

    def media(self) -> Pieces:
        return picture_pieces(self.picture(_PLACE, self.options.detail * TOKEN_SIDE**2), _PLACE, self.options.detail)

    def picture(self, place: Place, pixels: int) -> Image.Image:
        side = int(1.5 * math.sqrt(pixels))
        png = resvg_py.svg_to_bytes(ElementTree.tostring(self._drawing(), "unicode"), width=side, height=side, dpi=96)
        return stills.upright(Image.open(io.BytesIO(png)), pixels)

    def _drawing(self) -> ElementTree.Element:
        """The drawing without its references to other files, which the renderer would open."""
        root = ElementTree.fromstring(self.source.text().lstrip())
        for element in root.iter():
            for name, value in list(element.items()):
                if name.endswith("href") and not (
                    value.startswith("#") or (value.startswith("data:image/") and "," in value)
                ):
                    del element.attrib[name]
        return root
