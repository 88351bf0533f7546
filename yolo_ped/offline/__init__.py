"""Replay, accuracy and speed, measured away from the vehicle."""
