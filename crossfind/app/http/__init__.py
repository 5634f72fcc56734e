"""The server: the REST API, MCP, and the guard in front of them and the UI."""
