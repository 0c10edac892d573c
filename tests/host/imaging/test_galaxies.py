import numpy as np
import pytest
from skysieve.host.imaging.galaxies import are_galaxies
from support.star_fields import NOISE, Field


@pytest.mark.parametrize("angle", [0, 0.6, 2.0])
@pytest.mark.parametrize(("long", "short", "snr"), [(20, 3, 40), (10, 2, 30), (30, 2.5, 200)])
def test_a_disc_is_a_galaxy_and_a_flare_that_fades_alike_is_not(angle, long, short, snr):
    y, x = np.indices((256, 256)) - 128
    local, way = (x + 1j * y) * np.exp(-1j * angle), np.exp(1j * angle)
    disc = np.exp(-np.hypot(local.real / long, local.imag / short))
    flares = [np.exp(-abs(local.real) / long - 0.5 * (local.imag / sigma) ** 2) for sigma in (1, 3)]
    found = []
    for light in (disc, *flares):
        field = Field(1, (256, 256)).stars(40)
        field.light += snr * NOISE * light
        found += are_galaxies(field.pixels(), 128 + 128j + 3.3 * long * way * np.array([[-1, 1]])).tolist()
    assert found == [True, False, False]
