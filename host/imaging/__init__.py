"""Measurements on one frame's pixels: the sky, sources, photometry, trails and bad pixels."""
