"""The catalog, which is the only truth: its tables and every SQL statement on them."""
