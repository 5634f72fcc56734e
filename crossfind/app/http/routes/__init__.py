"""The REST API's endpoints."""
