"""Hits as HTML. Users' text reaches the page only through here, escaped: Streamlit's own labels render Markdown."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from html import escape

import streamlit as st

from crossfind.errors import CrossfindError
from crossfind.indexer.keywords.analyzer import tokens
from crossfind.search.hits import Attachment, Hit
from crossfind.search.query.excerpts import merged, term_spans
from crossfind.viewer.viewer import Viewer

_FIELDS = 12
_CELL_CHARACTERS = 400


def notice(message: object) -> None:
    is_error, text = isinstance(message, Exception), str(message)
    st.html(f'<div class="notice{" error" * is_error}" role="{"alert" if is_error else "status"}">{escape(text)}</div>')


def faint(text: str) -> None:
    st.html(f'<span class="faint">{escape(text)}</span>')


def card(hit: Hit, viewer: Viewer) -> str:
    folder, _, name = hit.path.rpartition("/")
    where = " · ".join(filter(None, (folder, hit.where, hit.section, "offline" * hit.offline)))
    lines = [_link(_address(hit), name, "name"), f'<div class="faint">{escape(where)}</div>']
    if hit.fields:
        terms = {" ".join(own) for start, end in hit.highlights if (own := tokens(hit.snippet[start:end]))}
        cells = ((field, value[:_CELL_CHARACTERS]) for field, value in list(hit.fields.items())[:_FIELDS])
        lines += [
            "<dl>",
            *(
                f"<dt>{escape(field)}</dt><dd>{_marked(value, merged(term_spans(value, terms)))}</dd>"
                for field, value in cells
            ),
            "</dl>",
        ]
    elif hit.snippet:
        lines.append(f"<p>{_marked(hit.snippet, hit.highlights)}</p>")
    lines += [f'<span class="tag">{escape(reason)}</span>' for reason in (f"match {hit.score:.2f}", *hit.why)]
    if others := [_other_place(other) for other in hit.more if other.where]:
        lines.append(f'<div><span class="faint">Also at</span> {"".join(others)}</div>')
    if hit.start is not None and hit.end is not None:
        clip = f"/v1/segments/{hit.id}/clip?start={hit.start}&end={hit.end}"
        lines.append(f'<a class="tag" download href="{clip}">Download clip</a>')
    if hit.copies:
        lines.append(f'<div class="faint">Also in {escape(", ".join(hit.copies[:5]))}</div>')
    media = attached = ""
    with suppress(CrossfindError):  # a file that cannot be previewed is still a hit
        media = "" if hit.offline else _media(hit, viewer)
        attached = "".join(_attachment(file, viewer) for file in hit.attachments[:3])
    before, after = (part and f'<div class="media">{part}</div>' for part in (media, attached))
    return f'<div class="hit">{before}<div class="text">{"".join(lines)}</div>{after}</div>'


def _media(hit: Hit, viewer: Viewer) -> str:
    if hit.kind == "video":
        return _player("video", hit.id, hit.file_id, hit.start or 0, viewer)
    if hit.kind == "audio" or hit.matched == "sound":
        return _waveform(hit, viewer) + _player("audio", hit.id, hit.file_id, hit.start or 0, viewer)
    if hit.kind == "image" or hit.matched == "picture" or (hit.page and hit.path.lower().endswith(".pdf")):
        return _picture(hit.id, _address(hit) if hit.kind == "document" and not hit.embedded else None)
    return ""


def _attachment(file: Attachment, viewer: Viewer) -> str:
    shown = _picture(file.segment_id, None) if file.kind == "image" else ""
    if file.kind in ("audio", "video"):
        shown = _player(file.kind, file.segment_id, file.file_id, 0, viewer)
    return f"{shown}<div>{_link(f'/v1/files/{file.file_id}/content', file.path.rpartition('/')[2], 'faint')}</div>"


def _picture(segment_id: int, address: str | None) -> str:
    thumbnail = f"/v1/segments/{segment_id}/thumbnail"
    image = f'<img loading="lazy" alt="Preview" src="{thumbnail}">'
    return f'<a target="_blank" href="{address or thumbnail + "?size=1600"}">{image}</a>'


def _player(tag: str, segment_id: int, file_id: int, start: float, viewer: Viewer) -> str:
    """The file itself where browsers can play it, and otherwise a converted clip."""
    clips = f"/v1/segments/{segment_id}/clip"
    direct = viewer.plays_in_browser(segment_id)
    source = (
        f'src="/v1/files/{file_id}/content#t={start}"'
        if direct
        else f'src="{clips}?start={start}" data-clips="{clips}"'
    )
    poster = f'playsinline poster="/v1/segments/{segment_id}/thumbnail"' if tag == "video" else ""
    return f'<{tag} controls preload="{"metadata" if direct and tag == "audio" else "none"}" {source} {poster}></{tag}>'


def _waveform(hit: Hit, viewer: Viewer) -> str:
    wave = viewer.waveform(hit.id)
    spans = [(each.start, each.end) for each in (hit, *hit.more) if each.start is not None and each.end is not None]
    step, bars = (wave.end - wave.start) / len(wave.peaks), []
    for index, peak in enumerate(wave.peaks):
        is_on = any(start <= wave.start + (index + 0.5) * step <= end for start, end in spans)
        bars.append(f'<i class="{"on" * is_on}" style="height:{peak:.0%}"></i>')
    span = f'data-start="{wave.start}" data-end="{wave.end}"'
    return f'<div class="wave" role="img" aria-label="Waveform" {span}>{"".join(bars)}</div>'


def _other_place(hit: Hit) -> str:
    if hit.start is not None:
        return f'<button class="tag" data-start="{hit.start}">{escape(hit.where)}</button>'
    return _link(_address(hit), hit.where, "tag")


def _address(hit: Hit) -> str:
    place = f"#page={hit.page}" if hit.page else f"#t={hit.start}" if hit.start else ""
    return f"/v1/files/{hit.file_id}/content{place}"


def _link(address: str, text: str, style: str) -> str:
    return f'<a class="{style}" target="_blank" href="{address}">{escape(text)}</a>'


def _marked(text: str, spans: Iterable[Sequence[int]]) -> str:
    pieces, done = [], 0
    for start, end in spans:
        pieces += [escape(text[done:start]), f"<mark>{escape(text[start:end])}</mark>"]
        done = end
    return "".join([*pieces, escape(text[done:])])
