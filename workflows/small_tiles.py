"""Keeps the simulation of a slow design short."""

from ..host.inference.bundle import Bundle

_SMALL_TILE = 128


def quick_to_simulate(bundle: Bundle) -> Bundle:
    """Return the bundle, with small tiles if it has an output for every pixel: whole ones take minutes."""
    return bundle.with_tile(_SMALL_TILE, _SMALL_TILE) if bundle.tile.stride == 1 else bundle
