"""The Streamlit app: its configuration, style and navigation."""

from collections.abc import Callable
from importlib import resources

import streamlit as st

from crossfind.errors import CrossfindError
from crossfind.library import Library
from crossfind.private_apis import streamlit_configure
from crossfind.ui import library_page, markup, search_page

_UPLOAD_MEGABYTES = 500  # Streamlit holds an upload in memory; the API takes larger ones


def streamlit_app(library: Library) -> st.App:
    def page(show: Callable[[Library], None]) -> Callable[[], None]:
        def run() -> None:
            try:
                show(library)
            except CrossfindError as error:
                markup.notice(error)

        return run

    def main() -> None:
        st.set_page_config("crossfind", "🔎", layout="wide")
        st.html(f"<style>{_asset('style.css')}</style>")
        st.html(f"<script>{_asset('page.js')}</script>", unsafe_allow_javascript=True)
        pages = [
            st.Page(page(search_page.show), title="Search", default=True),
            st.Page(page(library_page.show), title="Library", url_path="library"),
        ]
        current = st.navigation(pages, position="hidden")
        with st.container(horizontal=True, vertical_alignment="center", key="bar"):
            st.html("<h1>crossfind</h1>", width="content")
            for each in pages:
                st.page_link(each)
        current.run()

    app = st.App(main)
    streamlit_configure(
        {
            "browser.gatherUsageStats": False,
            "client.showErrorDetails": "none",
            "client.showErrorLinks": False,
            "client.toolbarMode": "minimal",
            "global.developmentMode": False,
            "logger.level": "warning",
            "server.enableAgentApi": False,
            "server.fileWatcherType": "none",
            "server.headless": True,
            "server.maxUploadSize": min(_UPLOAD_MEGABYTES, library.settings.upload_megabytes),
            "server.corsAllowedOrigins": [
                f"{scheme}://{host}" for host in library.settings.proxy_hosts for scheme in ("http", "https")
            ],
            "theme.light.primaryColor": "#1d63d8",
            "theme.dark.primaryColor": "#4d8ef7",
        }
    )
    return app


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")
