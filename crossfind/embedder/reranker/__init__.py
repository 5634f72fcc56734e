"""A cross-encoder, which reads a query and a passage together."""
