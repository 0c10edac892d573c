"""Keeps the simulation of a slow design short."""

from ..host.inference.bundle import Bundle

_SMALL_TILE = 128


def quick_to_simulate(bundle: Bundle) -> Bundle:
    """A network with an answer for every pixel takes minutes on a whole tile, so it gets small ones."""
    return bundle.with_tile(_SMALL_TILE, _SMALL_TILE) if bundle.tile.stride == 1 else bundle
