"""Plate solving: from a frame's stars to a checked WCS and a photometric zero point."""
