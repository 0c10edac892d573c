import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skysieve.host.errors import SkySieveError
from skysieve.host.inference.engine import Tile
from skysieve.host.inference.reference.conditioner import condition
from skysieve.host.inference.settings import ConditionerSettings

SHAPE = (256, 512)


def sigmas(frame):
    """The codes, turned back into units of the noise."""
    return 2 * np.sinh(condition(Tile.whole(frame.round().astype(np.uint16)), ConditionerSettings()) / 8)


def noise(sigma, seed=0):
    return np.random.default_rng(seed).normal(20000, sigma, SHAPE)


@pytest.mark.parametrize("sigma", [1, 10, 300, 3000])
def test_any_noise_comes_out_at_one_sigma_from_the_first_rows(sigma):
    result = sigmas(noise(sigma))
    assert result.std() == pytest.approx(1, abs=0.08)
    assert result[:32].std() == pytest.approx(1, abs=0.15)
    assert abs(result.mean()) < 0.2


def test_bands_and_a_sloping_sky_are_removed():
    rng = np.random.default_rng(1)
    rows, columns = np.indices(SHAPE)
    bands = rng.normal(0, 7, (SHAPE[0], 1)) + rng.normal(0, 7, SHAPE[1])
    result = sigmas(noise(10) + bands + 0.3 * columns + 0.3 * rows)[64:]
    assert result.mean(axis=0).std() < 0.15
    assert result.mean(axis=1).std() < 0.15


@pytest.mark.parametrize(
    ("trail", "least"),
    [(np.s_[99:101, 150:330], 7), (np.s_[40:240, 99:101], 7), (np.s_[:, 99:101], 7), (np.s_[99:101, :], 4)],
    ids=["along a row", "down a column", "a whole column", "a whole row"],
)
def test_a_trail_of_eight_sigma_is_not_erased(trail, least):
    frame = noise(10)
    frame[trail] += 80
    assert sigmas(frame)[trail].mean() > least


def test_a_bright_star_leaves_the_sky_around_it_alone():
    frame = noise(10)
    frame[100:112, 200:230] = 65535
    assert np.abs(sigmas(frame) - sigmas(noise(10)))[112:, 200:230].mean() < 0.25


@given(st.integers(0, 65535))
def test_a_blank_frame_is_all_sky(level):
    assert not sigmas(np.full((32, 64), level)).any()


@given(st.integers(0, 2**32), st.integers(0, 30000))
def test_an_offset_changes_nothing(seed, offset):
    frame = np.random.default_rng(seed).integers(0, 35000, (40, 64))
    assert np.array_equal(sigmas(frame), sigmas(frame + offset))


def test_what_lies_outside_the_frame_is_sky():
    codes = condition(Tile(noise(10).astype(np.uint16), 100, 50), ConditionerSettings())
    assert codes[49, :100].any() and codes[:50, 99].any()
    assert not codes[50:].any() and not codes[:, 100:].any()


def test_settings_that_the_fabric_cannot_hold_are_refused():
    with pytest.raises(SkySieveError, match="slowness must be from 1 to 7"):
        ConditionerSettings(slowness=8)


def test_the_codes_are_those_that_format_1_bundles_were_trained_on():
    rows, columns = np.indices((96, 128))
    scrambled = (rows * 7919 + columns * 104729) ** 2 % 1009
    frame = 3000 + 2 * rows + columns + scrambled // 10 + 9000 * (scrambled == 4)
    codes = condition(Tile.whole(frame.astype(np.uint16)), ConditionerSettings())
    assert zlib.crc32(codes.tobytes()) == 2912464911
