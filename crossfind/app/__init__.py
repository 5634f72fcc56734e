"""The REST API, the MCP endpoint, the access guard and the command line."""
