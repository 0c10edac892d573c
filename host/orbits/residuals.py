"""How far an object was seen from where its elements put it, along its track and across it."""

from dataclasses import dataclass

import numpy as np

from ..imaging.geometry import Floats
from ..io.headers.instants import DAY
from .elements import Elements
from .observer import Observer, site_velocities, states


@dataclass(frozen=True)
class Residuals:
    """How far directions are from their predictions: `ahead` in seconds, and `aside` in radians.

    `rates` are the predicted ones in radians a second, and `ranges` are in kilometres. `drifts` are the
    radians aside that each second of a wrong time gives, as the site moves too.
    """

    ahead: Floats
    aside: Floats
    rates: Floats
    ranges: Floats
    drifts: Floats


def residuals(elements: list[Elements], shifts: Floats, observer: Observer, sights: Floats) -> Residuals:
    """Return a row of residuals for each orbit, whose object is roughly that row of `shifts` ahead.

    The object moves along its orbit while the site stays where it was, as an error of the elements has it.
    """
    moved = [
        states(each.satrec, observer.days + shift / DAY) for each, shift in zip(elements, shifts, strict=True)
    ]
    places, velocities = np.reshape(moved, (len(elements), 2, len(sights), 3)).swapaxes(0, 1)
    offsets = places - observer.places
    ranges = np.linalg.norm(offsets, axis=-1)
    towards = offsets / ranges[..., None]
    turning = (velocities - towards * (towards * velocities).sum(axis=-1, keepdims=True)) / ranges[..., None]
    rates = np.linalg.norm(turning, axis=-1).clip(1e-12)
    forward = turning / rates[..., None]
    along = np.arctan2((sights * forward).sum(axis=-1), (sights * towards).sum(axis=-1))
    sideways, carried = np.cross(towards, forward), site_velocities(observer.places)
    aside = np.arcsin((sights * sideways).sum(axis=-1).clip(-1, 1))
    # The site's own motion also slows the object's, by up to a sixth.
    slowing = 1 - (carried * forward).sum(axis=-1) / ranges / rates
    drifts = -(carried * sideways).sum(axis=-1) / ranges / slowing.clip(0.5)
    return Residuals(shifts + along / rates, aside, rates, ranges, drifts)
