"""The flux and SNR of points and streaks, from the pixels near them. docs/stars.md gives the method."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detections import Detection
from .cutouts import cut_out
from .geometry import Floats, Positions, from_columns
from .sky import estimate_sky

#: An object is measured in a cut-out of the first radius, in pixels, and in the next while it overfills that.
_REACHES = (9, 18, 36)
#: Apertures grow in this many rings to 2/3 of the reach. The sky is the rest of the cut-out.
_RINGS = 12
_PLAIN_SNR = 3
#: A bent trail is measured as this many straight links.
_ARC_LINKS = 6
_PIXELS_AT_ONCE = 1 << 15
#: Two terms of a point's position error, in aperture radii: the noise's at an SNR of 1, and the network's
#: at any SNR. The third is its floor, in pixels. All were fitted to `fullres-s3od` on simulated scenes.
_NOISE_ERROR, _NETWORK_ERROR, _LEAST_ERROR = 1.0, 0.07, 0.13


@dataclass(frozen=True)
class Photometry:
    """Aperture photometry of several objects, with NaN where there is no background to measure against.

    `radius` is that of the aperture with the best SNR, in pixels.
    """

    flux: Floats
    snr: Floats
    radius: Floats

    @property
    def point_error(self) -> Floats:
        """Return the standard error of a point's x and of its y, in pixels. It grows as radius / SNR."""
        radius, snr = np.nan_to_num(self.radius, nan=2), np.fmax(self.snr, _PLAIN_SNR)
        return np.asarray(np.hypot(radius * np.hypot(_NOISE_ERROR / snr, _NETWORK_ERROR), _LEAST_ERROR))


def segments_of(detections: list[Detection]) -> Positions:
    """Return a row of two ends for each detection. A point's ends are the same."""
    rows = [(d.x, d.y) * 2 if d.x1 is None else (d.x1, d.y1, d.x2, d.y2) for d in detections]
    return from_columns(np.array(rows, float).reshape(-1, 4))


def measure_detections(image: NDArray[Any], detections: list[Detection]) -> Photometry:
    """Measure detections, following the curve of any streak whose middle lies off the line of its ends."""
    segments = segments_of(detections)
    light = measure(image, segments)
    bends = np.array([complex(each.x, each.y) for each in detections]) - segments.mean(axis=1)
    for index in np.flatnonzero(np.abs(bends) > 1):
        (start, end), steps = segments[index], np.linspace(0, 1, _ARC_LINKS + 1)
        path = start + steps * (end - start) + 4 * steps * (1 - steps) * bends[index]
        links = measure(image, np.column_stack([path[:-1], path[1:]]))
        radius = np.median(links.radius)
        # The apertures of neighbouring links overlap, by twice the radius each way.
        counted = 1 + 4 * radius * (_ARC_LINKS - 1) / abs(end - start)
        light.flux[index], light.radius[index] = links.flux.sum() / counted, radius
        light.snr[index] = links.snr.sum() / np.sqrt(_ARC_LINKS)
    return light


def measure(image: NDArray[Any], segments: Positions) -> Photometry:
    measured = np.full((3, len(segments)), np.nan)
    wide = np.arange(len(segments))
    for reach in _REACHES:
        if not len(wide):
            break
        light, variance = _growth(image, segments[wide], reach)
        with np.errstate(divide="ignore", invalid="ignore"):
            snrs = light / np.sqrt(variance)
        snrs[~np.isfinite(snrs)] = -np.inf
        best = np.where(variance[:, -1] > 0, _first_peak(snrs), _RINGS // 2 - 1)
        # The best aperture holds about three quarters of the light, and one twice as wide holds it all.
        each, whole = np.arange(len(wide)), np.minimum(2 * best + 1, _RINGS - 1)
        snr = snrs[each, best]
        measured[:, wide] = light[each, whole], snr, (best + 1) * _ring_width(reach)
        # A faint object's best aperture is set by noise or a neighbour, so only bright ones are remeasured.
        wide = wide[(best >= _RINGS // 2) & (snr > 10)]
    measured[np.isinf(measured)] = np.nan
    return Photometry(*measured)


def _first_peak(snrs: Floats) -> NDArray[np.intp]:
    """Return the first ring whose SNR beats the next two and is significant. Later peaks are neighbours."""
    later = np.hstack([snrs, np.full((len(snrs), 2), -np.inf)])
    peaks = (snrs >= np.maximum(later[:, 1:-1], later[:, 2:])) & (snrs > _PLAIN_SNR)
    return np.where(peaks.any(axis=1), peaks.argmax(axis=1), snrs.argmax(axis=1)).clip(1)


def _ring_width(reach: int) -> float:
    return reach * 2 / 3 / _RINGS


def _growth(image: NDArray[Any], segments: Positions, reach: int) -> tuple[Floats, Floats]:
    """Return each segment's curve of growth: the flux within each ring, and its variance.

    A long segment is cut into pieces that fit a cut-out, so each has its own sky.
    """
    widest = _ring_width(reach) * _RINGS
    starts, spans = segments[:, 0], segments[:, 1] - segments[:, 0]
    lengths, directions = np.abs(spans), np.exp(1j * np.angle(spans))
    counts = 1 + np.ceil(lengths / (2 * widest)).astype(np.intp)
    owners = np.repeat(np.arange(len(segments)), counts)
    halves = ((lengths / 2 + widest) / counts)[owners]
    middles = (2 * (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]) + 1) * halves - widest
    places = starts[owners] + middles * directions[owners]
    steps = np.arange(-reach, reach + 1)
    grid = (steps + 1j * steps[:, None]).astype(np.complex64).ravel()
    totals = np.zeros((2, len(segments), _RINGS))
    for part in np.array_split(np.arange(len(owners)), len(owners) * grid.size // _PIXELS_AT_ONCE + 1):
        owner = owners[part]
        cutouts = cut_out(image, places[part], reach).reshape(-1, grid.size)
        local = (np.rint(places[part]) - places[part]).astype(np.complex64)[:, None] + grid
        local *= directions[owner, None].conj().astype(np.complex64)
        along = local.real + np.float32(1e-3)  # no pixel may lie just between two pieces
        before, after = (np.stack([-middles[part], lengths[owner] - middles[part]])[..., None]).astype(
            np.float32
        )
        beyond = along - np.minimum(np.maximum(along, before), after)
        rings = (np.sqrt(beyond**2 + local.imag**2) / _ring_width(reach)).astype(np.intp)
        around = np.where(rings >= _RINGS, cutouts, np.nan)
        sky, noise = estimate_sky(around)
        inside = (rings < _RINGS) & (np.abs(along) < halves[part, None]) & ~np.isnan(cutouts)
        cells = (np.arange(len(part))[:, None] * _RINGS + rings)[inside]
        area, total = (
            np.bincount(cells, weights, len(part) * _RINGS).reshape(-1, _RINGS).cumsum(axis=1)
            for weights in (None, cutouts[inside])
        )
        sky_pixels = np.maximum(np.count_nonzero(around == around, axis=1), 1)[:, None]
        light, variance = total - area * sky[:, None], noise[:, None] ** 2 * area * (1 + area / sky_pixels)
        for summed, values in zip(totals, (light, variance), strict=True):
            np.add.at(summed, owner, np.where(area > 0, values, 0))
    return totals[0], totals[1]
