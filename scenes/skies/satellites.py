"""Satellites of every length, from a point to the whole frame, and the head that should find each."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...host.imaging.geometry import Floats, clip_segments, from_columns, to_columns
from ..draws import log_uniform, per_tile, segments
from ..optics import FWHM_SIGMAS
from .exposure import UNTAUGHT_SNR, Image, Targets
from .lenses import Lens

#: An object is a streak if it is this long, in pixels and in FWHMs, and a point otherwise.
_STREAK_PIXELS, _STREAK_FWHMS = 6.5, 1.8
#: Either head may find an object that is within this many pixels of that length.
_EITHER = 2.0
#: No streak's whole light has a lower SNR than this.
_LEAST_WHOLE_SNR = 9.0
#: A streak up to this long, in pixels, is plain and straight.
_SHORT = 32.0
_WIDEST = 14.0  # pixels, at half the peak
_LINK, _LINKS_A_LABEL = 2.0, 8
#: The network is taught to bridge a gap between flashes of up to this many links.
_BRIDGED_LINKS = 19


def add_points(
    light: Image, rng: np.random.Generator, count: int, noise: Image, lens: Lens, *, faintest: float = 2
) -> Targets:
    """Add points, some a little trailed. Those with a peak SNR under `faintest` are not taught."""
    boundary = _streak_length(lens)
    lengths = np.where(rng.random(count) < 0.55, 0.01, rng.uniform(0, boundary, count))
    snrs = _tiered(rng, count, (1.8, 12, 400, 1e5), (0.78, 0.16, 0.06))
    rows = _add_straight(light, rng, lengths, snrs, noise, lens)
    rows[snrs < faintest, 4] = UNTAUGHT_SNR
    return Targets(rows, _rows(rows[lengths > boundary - _EITHER, :4], UNTAUGHT_SNR, 0, 0))


def short_streak_count(rng: np.random.Generator, shape: tuple[int, ...], most: int) -> int:
    """Draw a number of short streaks.

    Crowds teach quickly, but a network that saw only crowds would doubt a lone streak.
    """
    return per_tile(rng, most * rng.uniform(0.2, 1) if rng.random() < 0.65 else rng.uniform(2, 12), shape)


def add_short_streaks(
    light: Image, rng: np.random.Generator, count: int, noise: Image, lens: Lens, *, shortest: float = 0
) -> Targets:
    """Add straight streaks. Those no longer than `shortest` look like the stars, and are not taught."""
    boundary = _streak_length(lens)
    lengths = log_uniform(rng, boundary, _SHORT, count)
    snrs = _tiered(rng, count, (1, 4, 40, 2000), (0.35, 0.4, 0.25)) * _faintest(lengths, lens)
    rows = _add_straight(light, rng, lengths, snrs, noise, lens)
    rows[lengths <= shortest, 4] = UNTAUGHT_SNR
    return Targets(_rows(rows[lengths < boundary + _EITHER, :4], UNTAUGHT_SNR), _rows(rows, 0, 0))


def add_streaks_along(
    light: Image, rng: np.random.Generator, count: int, noise: Image, lens: Lens, stars: complex
) -> Targets:
    """Add streaks that run about as the stars' long trails do, and that only their shortness tells apart.

    `stars` is the step from one end of a star's trail to the other.
    """
    lengths = log_uniform(rng, _streak_length(lens) + _EITHER, min(abs(stars) / 3, 64), count)
    snrs = log_uniform(rng, 3, 300, count) * _faintest(lengths, lens)
    angles = rng.normal(np.angle(stars), 0.3, count)
    return Targets(streaks=_rows(_add_straight(light, rng, lengths, snrs, noise, lens, angles), 0, 0))


def add_trails(
    light: Image, rng: np.random.Generator, count: int, noise: Image, lens: Lens, *, train: bool = False
) -> Targets:
    """Add longer streaks, with all the variety of real ones. Those of a `train` are long and parallel."""
    shape = (light.shape[0], light.shape[1])
    lengths = _tiered(rng, count, (_SHORT, 150, 1100), (0, 1) if train else (0.65, 0.35))
    # A trail along a row looks like a band, and one down a column like blooming too, so those need practice.
    aligned = rng.integers(2, size=count) * np.pi / 2 + rng.normal(0, 0.02, count)
    angles = np.where(rng.random(count) < 0.1, aligned, rng.uniform(0, np.pi, count))
    angles[1:] = angles[:1] if train else angles[1:]
    trails = to_columns(clip_segments(from_columns(segments(rng, shape, lengths, angles)), shape))
    snrs = _tiered(rng, count, (1, 10, 150, 5000), (0.42, 0.38, 0.2)) * _faintest(lengths, lens)
    links = [
        _draw_trail(light, rng, trail, snr, local, lens)
        for trail, snr, local in zip(trails, snrs, _noise_at(noise, trails), strict=True)
        if local > 0 and np.any(trail[:2] != trail[2:])
    ]
    return Targets(streaks=np.vstack([Targets().streaks, *links]))


def _tiered(
    rng: np.random.Generator, count: int, edges: tuple[float, ...], shares: tuple[float, ...]
) -> Floats:
    """Draw values with these shares between each pair of edges, log-uniform there."""
    tiers = rng.choice(len(shares), count, p=shares)
    return np.asarray(log_uniform(rng, np.take(edges, tiers), np.take(edges, tiers + 1)))


def _faintest(lengths: Floats, lens: Lens) -> Floats:
    """Return the least peak SNR at which streaks of these lengths can be told from points and noise."""
    return np.maximum(1.0, _LEAST_WHOLE_SNR / np.sqrt(lengths * lens.fwhm)) * (1 + (8 / lengths) ** 2)


def _add_straight(
    light: Image,
    rng: np.random.Generator,
    lengths: Floats,
    snrs: Floats,
    noise: Image,
    lens: Lens,
    angles: Floats | None = None,
) -> Floats:
    """Draw plain objects anywhere, by default at any angle, and return their ends and peak SNRs."""
    angles = rng.uniform(0, np.pi, len(lengths)) if angles is None else angles
    ends = segments(rng, (light.shape[0], light.shape[1]), lengths, angles)
    local = _noise_at(noise, ends)
    lens.draw(
        light, from_columns(ends), lens.fluxes(snrs * local, lengths)[:, None], local.max(initial=1) / 2
    )
    return _rows(ends, np.where(local > 0, snrs, 0))


def _streak_length(lens: Lens) -> float:
    return max(_STREAK_PIXELS, _STREAK_FWHMS * lens.fwhm)


def _noise_at(noise: Image, ends: Floats) -> Floats:
    """Return the noise at each segment's middle."""
    x, y = ((ends[:, :2] + ends[:, 2:]) / 2).round().clip(0, np.array(noise.shape[::-1]) - 1).astype(int).T
    return np.asarray(noise[y, x], float)


def _rows(ends: Floats, *columns: Floats | float) -> Floats:
    return np.column_stack([ends, *(np.broadcast_to(column, len(ends)) for column in columns)])


def _draw_trail(
    light: Image, rng: np.random.Generator, trail: Floats, snr: float, noise: float, lens: Lens
) -> Floats:
    """Draw a trail that may be wide, bent, wobbling or flashing, and return the links that label it."""
    start, span = complex(*trail[:2]), complex(*(trail[2:] - trail[:2]))
    length = abs(span)
    if length > 50 and rng.random() < 0.3:  # a low satellite is out of focus
        blur = rng.uniform(2, min(_WIDEST, length / 10)) / FWHM_SIGMAS
        lens = Lens(np.column_stack([lens.psf[:, 0], np.hypot(lens.psf[:, 1:3], blur), lens.psf[:, 3:]]))
    along = np.linspace(0, 1, int(length / _LINK) + 2)
    bend = rng.normal(0, 0.02) * min(length / 400, 1) * (rng.random() < 0.3)
    path = start + span * (along + 4j * bend * along * (1 - along))
    wobble = np.zeros(len(along))
    if rng.random() < 0.3:
        for period in log_uniform(rng, 6, 200, 3):
            wobble += rng.uniform(0, 0.7) * np.sin(2 * np.pi * (along * length / period + rng.random()))
    brightness = _light_curve(rng, along[1:] * length)
    fluxes = brightness * lens.fluxes(snr * noise, length) / len(brightness)
    lens.draw(light, np.asarray(path + 1j * wobble * span / length, complex)[None], fluxes, noise / 4)

    knots = np.append(np.arange(0, len(along) - 1, _LINKS_A_LABEL), len(along) - 1)
    seen = snr * maximum_filter1d(brightness, _BRIDGED_LINKS)[(knots[:-1] + knots[1:] - 1) // 2]
    ends = to_columns(np.column_stack([path[knots[:-1]], path[knots[1:]]]))
    return _rows(ends, seen.clip(UNTAUGHT_SNR), along[knots[:-1]] * length, (1 - along[knots[1:]]) * length)


def _light_curve(rng: np.random.Generator, along: Floats) -> Floats:
    """Return a trail's brightness at these distances along it, as a share of its peak."""
    length, kind = along[-1], rng.random()
    curve = np.exp(rng.normal(0, rng.uniform(0, 0.2) * (rng.random() < 0.3), len(along)))
    if length < 40 or kind > 0.44:
        return curve
    if kind > 0.36:  # an aircraft's strobe draws a row of beads, often on a steady line
        beads = (along / rng.uniform(3, 16) + rng.random()) % 1 < rng.uniform(0.25, 0.6)
        return np.asarray(curve * np.maximum(beads, rng.uniform(-0.2, 0.5)))
    if kind > 0.3:  # it flares, or enters the Earth's shadow
        return np.asarray(curve * np.exp(-(((along / length - rng.random()) / rng.uniform(0.3, 0.8)) ** 2)))
    phase = along / log_uniform(rng, 7, min(length / 3, 200)) + rng.random()
    tumbling = np.sin(np.pi * phase) ** 2
    wave = tumbling ** log_uniform(rng, 0.4, 5) if kind < 0.2 else phase % 1 < rng.uniform(0.3, 0.8)
    floor = max(rng.uniform(-0.4, 0.5), 0)
    return np.asarray(curve * (floor + (1 - floor) * wave))
