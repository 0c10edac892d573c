"""Frames of the catalogue's real stars, placed by astropy's WCS and not by the code under test."""

import numpy as np
from astropy.coordinates import angular_separation
from astropy.wcs import WCS
from skysieve.host.astrometry.earth import to_places, to_vectors
from skysieve.host.imaging.blobs import find_blobs
from skysieve.host.solving.frame_stars import MOST_BLOBS, measure_stars
from skysieve.host.solving.star_catalogue import gaia
from skysieve.scenes.optics import draw_trails, gaussian_psf

SHAPE, SKY, NOISE = (360, 480), 500, 10


def true_wcs(place=(83, 20), width=12, *, roll=30, mirrored=False, lens="TAN", shape=SHAPE):
    """`width` is in degrees, at the scale of the middle."""
    wcs, cos, sin = WCS(naxis=2), np.cos(np.radians(roll)), np.sin(np.radians(roll))
    wcs.wcs.ctype, wcs.wcs.crval = [f"RA---{lens}", f"DEC--{lens}"], place
    wcs.wcs.crpix = [shape[1] / 2 + 3, shape[0] / 2 - 2]
    wcs.wcs.cd = np.array([[cos, -sin], [sin, cos]]) * [1 if mirrored else -1, 1] * width / shape[1]
    wcs.array_shape = shape
    return wcs


def sky(wcs, *, stars=150, trail=0, faintest=500, more=(), seed=0):
    """The faintest star has a flux of `faintest`. `more` has pairs of a segment and a magnitude."""
    (height, width), rng = wcs.array_shape, np.random.default_rng(seed)
    centre, corner = to_vectors(np.array(wcs.pixel_to_world_values([width / 2, 0], [height / 2, 0])).T)
    near = gaia().near(centre, min(1.1 * np.nan_to_num(np.arccos(centre @ corner), nan=9), 1.5), 4 * stars)
    x, y = wcs.world_to_pixel_values(*to_places(near.vectors).T)
    shown = np.flatnonzero((x > -5) & (x < width + 5) & (y > -5) & (y < height + 5))[:stars]
    segments = (x + 1j * y)[shown, None] + np.array([-0.5, 0.5]) * trail
    segments = np.vstack([segments, *(segment for segment, _ in more)]).astype(complex)
    magnitudes = np.append(near.magnitudes[shown], [magnitude for _, magnitude in more])
    light = np.zeros((height, width), np.float32)
    fluxes = faintest * 10 ** (0.4 * (near.magnitudes[shown].max() - magnitudes))
    draw_trails(light, segments.view(float), fluxes, gaussian_psf(1.0), faintest=0.1)
    return (light + rng.normal(SKY, NOISE, light.shape)).round().clip(0, 65535).astype(np.uint16)


def stars_of(pixels):
    return measure_stars(pixels, find_blobs(pixels, None, MOST_BLOBS))


def misses(places, truth, positions):
    """How many pixels each RA and Dec is from where the true WCS puts that position."""
    true, beside = (
        np.radians(truth.pixel_to_world_values(each.real, each.imag)) for each in (positions, positions + 1)
    )
    return angular_separation(*np.radians(places).T, *true) / angular_separation(*beside, *true)


def grid(shape=SHAPE, margin=0.05):
    x, y = (np.linspace(margin * side, (1 - margin) * side, 9) for side in shape[::-1])
    return (x + 1j * y[:, None]).ravel()
