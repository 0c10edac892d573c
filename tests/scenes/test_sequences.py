import numpy as np
import pytest
from skysieve import SkySieveError
from skysieve.host.astrometry.shifts import star_map, star_shift
from skysieve.scenes.sequences import simulate_sequence


def test_a_seed_gives_the_same_frames():
    first, second = (list(simulate_sequence(4, width=64, height=48)) for _ in range(2))
    assert [frame.pixels.shape for frame in first] == [(48, 64)] * 5
    assert all((one.pixels == other.pixels).all() for one, other in zip(first, second, strict=True))


def test_targets_and_stars_move_steadily_but_for_the_mount():
    frames = list(simulate_sequence(1, mix="paper", mount="jittering", targets=20))
    steps, jolts = np.diff([frame.time for frame in frames]), np.diff([frame.pointing for frame in frames])
    assert np.ptp(steps) > 0.1 and np.abs(jolts).max() > 2
    maps = [star_map(frame.pixels) for frame in frames]
    drifts = (np.array(list(map(star_shift, maps, maps[1:]))) - jolts) / steps
    assert abs(drifts[0]) > 9 and drifts == pytest.approx(drifts[0], abs=0.7)

    always = sorted(set.intersection(*(set(frame.identities) for frame in frames)))
    ends = np.array([frame.targets[np.isin(frame.identities, always), :4] for frame in frames]).view(complex)
    velocities = (np.diff(ends.mean(axis=2), axis=0) - jolts[:, None]) / steps[:, None]
    assert velocities == pytest.approx(np.diff(ends[1:])[..., 0], abs=1e-6)
    assert 0 < np.count_nonzero(np.abs(velocities[0]) < 1e-6) < len(always)


def test_an_unknown_mount_is_named():
    with pytest.raises(SkySieveError, match="no mount is named 'alt-az'; choose from steady, jittering"):
        next(simulate_sequence(0, mount="alt-az"))
