"""Orbit catalogues, and the naming of tracks by them."""
