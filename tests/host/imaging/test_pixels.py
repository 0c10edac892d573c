import numpy as np
import pytest
from skysieve.host.errors import SkySieveError
from skysieve.host.imaging.pixels import to_counts
from support.frames import sky_with

FRAME = sky_with([(40, 30)])


def relative(counts):
    return counts.astype(int) - counts.min()


@pytest.mark.parametrize(
    "image",
    [
        FRAME.astype(">u2"),
        FRAME.astype(np.int16) - 2000,
        FRAME.astype(np.int64) + 10**12,
        FRAME.astype(np.uint32) + 65000,
        FRAME.astype(">f4") - 30000,
        FRAME.astype(np.float16),
        np.dstack([FRAME] * 3),
        np.dstack([FRAME] * 3 + [np.zeros_like(FRAME)]),
        np.dstack([FRAME, np.zeros_like(FRAME)]),
        FRAME.tolist(),
    ],
)
def test_whole_counts_are_kept_in_any_type(image):
    assert np.array_equal(relative(to_counts(image)), relative(FRAME))


@pytest.mark.parametrize("unit", [1e-20, 1 / 65535, 3.7, 1e9])
def test_other_units_are_scaled_by_the_noise(unit):
    counts = to_counts((FRAME - 1000.0) * unit)
    assert np.corrcoef(counts.ravel(), FRAME.ravel())[0, 1] > 0.999
    assert counts[50:].std() == pytest.approx(16, rel=0.15)


@pytest.mark.parametrize("flag", [-1e30, 1e30, -999999])
def test_a_wild_region_does_not_squeeze_the_sky(flag):
    image = FRAME * 0.01
    image[:10] = flag
    assert to_counts(image)[50:].std() == pytest.approx(16, rel=0.15)


@pytest.mark.parametrize("missing", [np.nan, np.inf, np.ma.masked])
def test_a_missing_pixel_becomes_sky(missing):
    image = np.ma.array(FRAME, float)
    image[5, 5] = missing
    counts = to_counts(image)
    assert counts[5, 5] == np.median(counts)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros(9), "rows by columns"),
        (np.zeros((3, 64, 64)), "rows by columns"),
        (np.zeros((0, 5)), "from 1 to"),
        (np.broadcast_to(np.uint16(0), (20000, 20000)), "not 20000x20000"),
        (np.zeros((4, 4), complex), "real numbers"),
    ],
)
def test_what_is_no_frame_is_refused(image, message):
    with pytest.raises(SkySieveError, match=message):
        to_counts(image)
