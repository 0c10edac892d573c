"""Diffraction spikes are told from trails by the star that they fade from."""

import numpy as np
import pytest
from skysieve.host.imaging.geometry import clip_segments, from_columns
from skysieve.host.imaging.spikes import are_spikes
from support.star_fields import Field

SHAPE = (300, 300)
TRAIL = (30.0, 60.0, 270.0, 220.0)


@pytest.mark.parametrize("seed", range(12))
def test_each_arm_is_a_spike_wherever_the_frame_cuts_it(seed):
    rng = np.random.default_rng(seed)
    star, angle = complex(rng.choice([150, 280, 315]), rng.uniform(100, 200)), rng.uniform(-0.6, 0.6)
    pixels = Field(seed, SHAPE).stars(40).spiked_star(star.real, star.imag, angle).pixels()
    whole, one_arm = (star + np.exp(1j * angle) * np.array([-140, end]) for end in (140, -20))
    assert are_spikes(pixels, clip_segments(np.array([whole, one_arm]), SHAPE)).all()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["crossing", "through a star", "dashed through a star", "flare", "meteor"])
def test_a_trail_is_no_spike(seed, kind):
    field, knots = Field(seed, SHAPE, sigma=1.5).stars(40), np.linspace(TRAIL[:2], TRAIL[2:], 61)
    along = np.linspace(-1, 1, 60)
    snrs = {
        "dashed through a star": 20.0 * ((np.arange(60) + seed) % 6 < 2),
        "flare": 8000 * np.exp(-8 * along**2),
        "meteor": 3000 * np.exp(3 * (along - 1)),
    }.get(kind, 15)
    field.lines(np.hstack([knots[:-1], knots[1:]]), snrs)
    if kind == "crossing":
        field.lines((60, 260, 240, 20), 500)
    if "star" in kind:
        field.spiked_star(*knots[10 + 8 * seed], angle=-0.3, snr=300)
    assert not are_spikes(field.pixels(), from_columns(np.array([TRAIL, (9, 9, 9, 9)]))).any()
