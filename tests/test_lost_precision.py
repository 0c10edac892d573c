"""Where `fullres-lite` loses its AP: the same scenes again, with one cause taken out. See docs/results.md."""

from dataclasses import replace

import numpy as np
import pytest
from skysieve.host.stages.models import open_finder
from skysieve.scenes import mixes
from skysieve.scenes.evaluation import DEEP_THRESHOLD, match_frames
from skysieve.scenes.examples import validation_scenes
from skysieve.scenes.optics import gaussian_psf

#: A cause is dimmed and not removed, so that the random draws stay the same.
WITHOUT = {
    "nothing": lambda c: c,
    "stars": lambda c: replace(c, star_fluxes=c.star_fluxes * 0),
    "hot pixels": lambda c: replace(c, sensor=replace(c.sensor, hot_pixels=c.sensor.hot_pixels * 0)),
    "bands": lambda c: replace(c, sensor=replace(c.sensor, band_variance=1e-9)),
    "narrow PSFs": lambda c: replace(c, psf=gaussian_psf(max(c.psf[0, 1], 1))),
}


@pytest.mark.full
def test_the_causes_are_ranked_as_the_manual_says(monkeypatch):
    finder, aps = open_finder("fullres-lite", threshold=DEEP_THRESHOLD), {}
    for cause, change in WITHOUT.items():
        monkeypatch.setitem(mixes.MIXES, "changed", lambda *given, change=change: change(mixes.paper(*given)))
        scenes = validation_scenes("changed", 200)
        found, targets = list(finder.find_many(s.pixels for s in scenes)), [s.targets for s in scenes]
        aps[cause] = match_frames(found, targets, "points").average_precision()
        if cause == "nothing":
            inner = [t.copy() for t in targets]
            for rows in inner:
                rows[(np.abs((rows[:, :2] + rows[:, 2:4]) / 2 - 255.5) > 252).any(axis=1), 4] = 0
            aps["edges"] = match_frames(found, inner, "points").average_precision()
    print({cause: round(ap - aps["nothing"], 3) for cause, ap in aps.items()})
    assert max(aps, key=aps.get) == "stars"
