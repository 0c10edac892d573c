"""Which streaks are taken for the trails of stars."""

import numpy as np
import pytest
from skysieve.host.astrometry.star_matching import are_stars
from skysieve.host.astrometry.tracking_mode import count_stars
from skysieve.host.imaging.geometry import clip_segments, to_columns
from support.star_fields import Field

STEPS = np.linspace(0, 1, 13)
POLE = -200 + 700j
TRACKS = {
    "short": lambda starts: starts + 16 * STEPS * np.exp(0.4j),
    "straight": lambda starts: starts + 50 * STEPS * np.exp(0.4j),
    "long": lambda starts: starts + 250 * STEPS * np.exp(0.4j),
    "arcs": lambda starts: POLE + (starts - POLE) * np.exp(0.1j * STEPS),
    "hooked": lambda starts: starts + 50 * STEPS + 25j * STEPS**4,
}


def field_of(tracks, seed):
    field = Field(seed, sigma=1.3)
    paths = tracks(field.rng.uniform(0, 500, (14, 2)) @ [[1], [1j]])
    links = np.stack([paths[:, :-1], paths[:, 1:]], axis=2).view(float)
    return field.lines(links, np.repeat(8 * 30 ** field.rng.random(14), len(STEPS) - 1)), paths


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", TRACKS)
def test_star_trails_and_their_pieces_match_but_a_crossing_streak_does_not(name, seed):
    field, paths = field_of(TRACKS[name], seed)
    satellite = np.array([[300 + 200j, 270 + 260j]])
    pixels = field.lines(to_columns(satellite), 15).pixels()
    stars = count_stars(pixels)
    for ends in ([0, -1], [1, 7]):
        trails = clip_segments(paths[:, ends][np.abs(paths[:, 4] - 255 - 255j) < 250], pixels.shape)
        assert are_stars(pixels, stars, trails).mean() >= 0.8
    assert not are_stars(pixels, stars, satellite).any()


@pytest.mark.parametrize("length", [20, 80])
def test_a_parallel_streak_of_another_length_is_no_star(length):
    field, _ = field_of(TRACKS["straight"], 0)
    satellite = 200 + 300j + np.array([[0, length]]) * np.exp(0.4j)
    pixels = field.lines(to_columns(satellite), 15).pixels()
    assert not are_stars(pixels, count_stars(pixels), satellite).any()


def test_no_streak_matches_point_stars():
    pixels = Field().stars(200).train(4, length=40).pixels()
    assert not are_stars(pixels, count_stars(pixels), np.array([[100 + 100j, 83 + 136j]])).any()
