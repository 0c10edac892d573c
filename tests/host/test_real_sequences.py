"""The default pipeline, with linking, on real sequences. docs/results.md gives the figures."""

import json
from collections import defaultdict
from contextlib import closing

import numpy as np
import pytest
import sep
from scipy.optimize import linear_sum_assignment
from scipy.signal import fftconvolve
from skysieve import Detector
from skysieve.host.config import Config
from skysieve.host.io import read_frames
from skysieve.host.pipeline import Pipeline
from skysieve.scenes.optics import draw_trails, gaussian_psf, peak_pixels

SNRS = np.repeat([2, 3, 5, 10, 30], 4)


def drift_of(frames):
    """How far each frame's stars lie from the first's, to the pixel, by other means than the product's."""

    def stars(frame):
        image = frame.astype("f4") - (sky := sep.Background(frame.astype("f4"))).back()
        labels = sep.extract(image, 4, err=sky.globalrms, minarea=5, segmentation_map=True)[1]
        return np.log1p(image.clip(0) / sky.globalrms) * (labels > 0)

    first, drifts = stars(frames[0])[::-1, ::-1], []
    for frame in frames:
        match = fftconvolve(stars(frame), first)
        y, x = np.unravel_index(match.argmax(), match.shape)
        lines = match[y, x - 1 : x + 2], match[y - 1 : y + 2, x]
        fine = complex(*((a - c) / (2 * (a - 2 * b + c)) for a, b, c in lines))
        drifts.append(complex(x - first.shape[1] + 1, y - first.shape[0] + 1) + fine)
    return np.array(drifts)


def with_movers(frames, drift, rng):
    """One mover for each of SNRS, at 3 to 20 px a frame against the stars. Returns frames and places."""
    (height, width), paths, halves = frames[0].shape, [], []
    while len(paths) < len(SNRS):
        velocity = np.exp(rng.uniform(np.log(3), np.log(20)) + 2j * np.pi * rng.random())
        path = rng.uniform(0, (width, height)) @ [1, 1j] + drift + velocity * (np.arange(8) - 3.5)
        is_inside = (abs(path.real - width / 2) < width / 2 - 12) & (
            abs(path.imag - height / 2) < height / 2 - 12
        )
        if is_inside.all() and all(abs(path - other).min() > 15 for other in paths):
            paths.append(path)
            halves.append(0.15 * velocity)
    places, psf, added = np.transpose(paths), gaussian_psf(0.8), []  # 0.85 px, with the pixel's own width
    for frame, middles in zip(frames, places, strict=True):
        light, ends = frame.astype("f4"), np.column_stack([middles - halves, middles + halves]).view(float)
        fluxes = SNRS * sep.Background(light).globalrms / peak_pixels(ends, psf)
        draw_trails(light, ends, fluxes, psf, faintest=0.01)
        added.append(light.round().clip(0, 65535).astype(np.uint16))
    return added, places


@pytest.mark.parametrize("draws", [2, pytest.param(10, marks=pytest.mark.full)])
def test_movers_added_to_a_crowded_night(exams, draws):
    frames = [next(read_frames(path)).pixels for path in sorted((exams / "sequences/hat-p-32").iterdir())]
    rng, found, false_rows = np.random.default_rng(0), [], []
    with Detector(link=True) as detector:
        for run in (frames[:8], frames[8:16], frames[16:]):
            drift = drift_of(run)
            for added, places in (with_movers(run, drift, rng) for _ in range(draws)):
                near = [
                    abs(np.array([complex(row.x, row.y) for row in rows])[:, None] - truth) <= 3
                    for rows, truth in zip(detector.detect_many(added), places, strict=True)
                ]
                found.append(sum(each.any(axis=0) for each in near) >= 4)
                false_rows += [np.count_nonzero(~each.any(axis=1)) for each in near]
    recalls = np.reshape(found, (-1, 5, 4)).mean(axis=(0, 2))
    print("recall by SNR:", recalls, "false rows a frame:", np.mean(false_rows))
    assert recalls[1] >= 0.85 and recalls[2:].min() >= 0.95 and np.mean(false_rows) <= 0.5


def tracks_by_label(video, labels, first=0):
    """The rows of each track that follows each label, and under None those of the tracks that follow none."""
    tracks, matched = defaultdict(list), defaultdict(list)
    with closing(Pipeline(Config())) as pipeline:
        for record in pipeline.run(read_frames(video, first)):
            for row in record.listed():
                tracks[row.track].append((record.frame.index, complex(row.x, row.y)))
    assert None not in tracks

    def follows(track, label):
        frames, x, y = np.array([(at["frame"], at["x"], at["y"]) for at in label["path"]]).T
        misses = [
            abs(place - np.interp(n, frames, x + 1j * y))
            for n, place in track
            if frames[0] <= n <= frames[-1]
        ]
        return len(misses) >= 3 and np.median(misses) < 5

    for track in tracks.values():
        matched[next((n for n, label in enumerate(labels) if follows(track, label)), None)].append(len(track))
    print(dict(matched))
    return matched


def test_each_clear_satellite_in_compressed_video_is_one_track(exams):
    labels = json.loads((exams / "sequences/satellites.json").read_text())
    matched = tracks_by_label(exams / "sequences/satellites.mp4", labels, 70)
    assert [len(matched[n]) for n, label in enumerate(labels) if label["clear"]] == [1, 1, 1]
    assert len(matched[None]) <= 3


def test_a_meteor_is_tracked_and_the_roof_and_the_skyline_are_not(exams):
    (video,) = exams.glob("sequences/CZ0003_*.mp4")
    matched = tracks_by_label(video, json.loads(video.with_suffix(".json").read_text()))
    assert list(matched) == [0] and len(matched[0]) == 1 and matched[0][0] >= 80


def test_geostationary_objects_by_the_rule_of_the_spotgeo_challenge(exams):
    labels, hits, rows = json.loads((exams / "sequences/spotgeo/labels.json").read_text()), 0, 0
    with Detector(link=True) as detector:
        for run in (labels[:5], labels[5:]):
            images = (next(read_frames(exams / "sequences/spotgeo" / entry["file"])).image for entry in run)
            for entry, found in zip(run, detector.detect_many(images), strict=True):
                truth = np.array([complex(point["x"], point["y"]) for point in entry["points"]])
                is_far = abs(truth[:, None] - [complex(row.x, row.y) for row in found]) > 10
                hits, rows = (
                    hits + np.count_nonzero(~is_far[linear_sum_assignment(is_far)]),
                    rows + len(found),
                )
    print(hits, "hits in", rows, "rows")
    assert 2 * hits / (rows + 20) >= 0.75
