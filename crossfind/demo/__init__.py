"""A small library that the product makes itself, for a first look."""
