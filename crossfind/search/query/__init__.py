"""The parts of a query: its terms, its filters and its vectors."""
