"""Darknet networks: parsing, discarding heads, weights and export."""
