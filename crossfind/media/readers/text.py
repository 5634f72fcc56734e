"""Plain text, source code and Markdown."""

import itertools
import re

from crossfind.media import sections
from crossfind.media.passages import TITLE_CHARACTERS, clean, one_line, passages, unwrapped
from crossfind.media.pieces import Pieces, Reader
from crossfind.model.place import Place


class PlainText(Reader):
    def words(self) -> Pieces:
        text = clean(self.source.text())
        first, gap, _ = text.partition("\n\n")
        is_title = gap and "\n" not in first and len(first) <= TITLE_CHARACTERS
        return passages(text, Place(), first if is_title else None)


class Markdown(Reader):
    def words(self) -> Pieces:
        from markdown_it import MarkdownIt

        lines = self.source.text().splitlines()
        front_matter = re.match(r"---\n(.*?\n)---\n", "\n".join(lines[:100]) + "\n", re.DOTALL)
        skipped = front_matter[0].count("\n") if front_matter else 0
        tokens = MarkdownIt().disable("inline").parse("\n".join([""] * skipped + lines[skipped:]))
        headings = {
            opening.map[0]: (int(opening.tag[1]), inline.content)
            for opening, inline in itertools.pairwise(tokens)
            if opening.type == "heading_open" and opening.map
        }
        declared = front_matter and re.search(r"^title:(.+)$", front_matter[1], re.MULTILINE)
        title = declared[1].strip(" \"'") if declared else next((text for _, text in headings.values()), None)
        carried, path = 0, dict[int, str]()
        for start, end in itertools.pairwise(sorted({0, *headings, len(lines)})):
            path = sections.under(path, *headings[start]) if start in headings else path
            # A heading with nothing under it goes with the next section.
            if end == len(lines) or start not in headings or any(line.strip("=- ") for line in lines[start + 1 : end]):
                place = Place(section=one_line(headings[start][1]) if start in headings else None)
                yield from sections.pieces(unwrapped("\n".join(lines[carried:end])), place, title, list(path.values()))
                carried = end
