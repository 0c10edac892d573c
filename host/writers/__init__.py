"""Detections in the formats that other programs read, and as pictures."""
