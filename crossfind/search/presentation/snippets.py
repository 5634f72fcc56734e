"""Choose the part of a passage to show."""

from crossfind.search.query.terms import Terms


def snippet(text: str, terms: Terms | None, length: int) -> tuple[str, list[tuple[int, int]]]:
    """The stretch that holds the most different keywords, and their spans in it."""
    text = " ".join(text.split())
    spans = terms.highlights(text) if terms else []
    if len(text) <= length:
        return text, spans

    def variety(start: int) -> int:
        return len({text[begin:end].lower() for begin, end in spans if start <= begin and end <= start + length - 20})

    start = min(max([0, *(max(0, begin - 40) for begin, _ in spans)], key=variety), len(text) - length)
    start = start and max(start, text.find(" ", start, start + 20) + 1)
    end = start + length
    if end < len(text):
        end = max(end - 20, text.rfind(" ", end - 20, end))
    opening = "…" if start else ""
    shift = len(opening) - start
    shown = [(begin + shift, finish + shift) for begin, finish in spans if start <= begin and finish <= end]
    return opening + text[start:end] + ("…" if end < len(text) else ""), shown
