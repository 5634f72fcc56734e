"""The search page's inputs: words, files, the microphone and camera, and filters."""

import base64
from collections.abc import Sequence
from datetime import date
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from crossfind.errors import BadRequestError, UnreadableError
from crossfind.library import Library
from crossfind.media.source import Source
from crossfind.model.kind import Kind
from crossfind.search.request import MOST_FILE_BYTES, MOST_FILES
from crossfind.ui import markup

KIND_NAMES = {
    Kind.DOCUMENT: "Manuals",
    Kind.VIDEO: "Videos",
    Kind.RECORD: "Tickets",
    Kind.IMAGE: "Pictures",
    Kind.AUDIO: "Sounds",
    Kind.TEXT: "Notes",
}


def inputs() -> tuple[str, list[UploadedFile]]:
    words, drop = st.columns([3, 2])
    st.session_state.setdefault("text", st.query_params.get("q", ""))
    text = words.text_input(
        "Words",
        key="text",
        label_visibility="collapsed",
        icon=":material/search:",
        placeholder="Describe it, or give a part number",
    )
    if text != st.query_params.get("q", ""):
        st.query_params.from_dict({"q": text} if text else {})
    files: list[UploadedFile | None] = [
        *drop.file_uploader(
            "Drop a recording, photo, video or PDF",
            accept_multiple_files=True,
            label_visibility="collapsed",
            max_upload_size=MOST_FILE_BYTES // 2**20,
        )
    ]
    with words:
        if can_capture():
            with st.container(horizontal=True):
                recording, photographing = st.toggle("Microphone"), st.toggle("Camera")
            files += [
                st.audio_input("Record the noise") if recording else None,
                st.camera_input("Take a photo") if photographing else None,
            ]
        else:
            st.caption(
                "Browsers give the microphone and camera only to HTTPS pages. Use Upload to pick a recording or photo."
            )
    return text, [file for file in files if file]


def can_capture() -> bool:
    address = urlsplit(st.context.url or "")
    return address.scheme == "https" or address.hostname in ("localhost", "127.0.0.1", "::1")


def previews(library: Library, files: Sequence[UploadedFile]) -> dict[str, Any]:
    """Show the query's files. Returns the span of its recordings that the user has kept."""
    if not files:
        return {}
    known = st.session_state.get("glimpses", {})
    try:
        glimpses = {
            file.file_id: known.get(file.file_id) or library.viewer.glimpse(source(file)) for file in files[:MOST_FILES]
        }
    except UnreadableError as error:
        raise BadRequestError(f"That file cannot be searched with: {error}. Remove it, and try another.") from error
    st.session_state["glimpses"], span = glimpses, {}
    with st.container(horizontal=True, vertical_alignment="center"):
        longest = round(max(seconds or 0 for _, _, seconds in glimpses.values()), 1)
        for file, (kind, picture, _) in zip(files, glimpses.values(), strict=False):
            if picture:
                address = f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}"
                st.html(
                    f'<img class="preview" style="max-height:6rem" alt="The query" src="{address}">', width="content"
                )
            elif kind is Kind.AUDIO:
                st.audio(file.getvalue(), width=300)
        if longest >= 1:
            start, end = st.slider(
                "Search with this part (seconds)", 0.0, longest, (0.0, longest), 0.1, format="%.1f", width=360
            )
            span = {"start": start, "end": end if end < longest else None}
    return span


def source(file: UploadedFile) -> Source:
    return Source(file.name, file.getvalue())


def filters(library: Library) -> dict[str, Any]:
    with st.popover("Filters", icon=":material/filter_list:"):
        kinds = st.pills("Kind", list(KIND_NAMES), selection_mode="multi", format_func=KIND_NAMES.__getitem__)
        under = st.selectbox("Folder", library.folders(), index=None, placeholder="Anywhere")
        days = st.date_input("Modified between", [], min_value=date(1980, 1, 1), format="YYYY-MM-DD")
        fields = st.text_input("Ticket fields", placeholder="machine=Pump 2; status=closed")
        without = st.text_input("Not like", placeholder="words for what you do not want")
    since, until = (*days, None, None)[:2]
    chosen = [
        *map(KIND_NAMES.__getitem__, kinds),
        under,
        since and f"from {since}",
        until and f"to {until}",
        fields,
        without and f"not like {without}",
    ]
    if any(chosen):
        markup.faint("Only: " + ", ".join(map(str, filter(None, chosen))))
    return {
        "kind": tuple(kinds),
        "under": under or "",
        "since": since,
        "until": until,
        "field": tuple(pair for pair in fields.split(";") if pair.strip()),
        "without": without,
    }
