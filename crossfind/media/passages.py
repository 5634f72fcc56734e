"""Cut text into passages at its natural boundaries."""

import re
import unicodedata
from collections.abc import Iterator

from semantic_text_splitter import TextSplitter

from crossfind.media.pieces import Piece
from crossfind.media.secrets import without_keys
from crossfind.model.content import Text
from crossfind.model.place import Place

PASSAGE_TOKENS = 300
OVERLAP_TOKENS = 30
TITLE_CHARACTERS = 120
_BLOCK_CHARACTERS = 50_000  # the splitter's time grows faster than its input, so it gets blocks

# Counted without the model's tokenizer: words are searchable before the model has downloaded, and passages
# stay the same under another model. Subword vocabularies split about like this.
_TOKEN = re.compile(r"[A-Za-z]{1,7}|[\u0370-\u052f]{1,3}|\n+|\S")
_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u00ad\ud800-\udfff\ufeff\ufffe\uffff]")
_WRAPPED_LINE = re.compile(r"(?<=[a-z,])\n(?=[a-z])")


def count_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


_splitter = TextSplitter.from_callback(count_tokens, PASSAGE_TOKENS, overlap=OVERLAP_TOKENS)


def clean(text: str) -> str:
    """One form for line ends, spaces and accents, with nothing that a database or terminal would choke on."""
    lines = _CONTROL.sub("", "\n".join(unicodedata.normalize("NFC", text).splitlines()).replace("\0", " ")).split("\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(" ".join(line.split()) for line in lines)).strip()


def one_line(text: str | None) -> str | None:
    return " ".join(clean(text or "").split())[:TITLE_CHARACTERS] or None


def split(text: str) -> Iterator[str]:
    """`text` must be clean."""
    start = 0
    while start < len(text):
        end = start + _BLOCK_CHARACTERS
        if end < len(text):
            cuts = (text.rfind(gap, end - _BLOCK_CHARACTERS // 2, end) for gap in ("\n\n", "\n", ". ", " "))
            end = next((cut + 1 for cut in cuts if cut > 0), end)
        block = text[start:end].strip()
        chunks = [block] if count_tokens(block) <= PASSAGE_TOKENS else _splitter.chunks(block)
        yield from (chunk for chunk in chunks if any(map(str.isalnum, chunk)))
        start = end


def unwrapped(text: str) -> str:
    """Clean, and with each sentence on one line."""
    return _WRAPPED_LINE.sub(" ", clean(text))


def passages(text: str, place: Place, title: str | None = None) -> Iterator[Piece]:
    title = one_line(title)
    return (Piece(Text(passage, title), place) for passage in split(without_keys(unwrapped(text))))
