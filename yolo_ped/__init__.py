"""Pedestrian emergency braking from a camera and a range sensor."""
