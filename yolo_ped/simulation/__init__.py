"""Closed-loop brake scenarios."""
