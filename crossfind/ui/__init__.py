"""Streamlit pages. They call the library directly, in the server's own process."""
