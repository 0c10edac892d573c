import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from skysieve.host.imaging.rgb import resample
from skysieve.host.inference.decode.boxes import overlaps
from skysieve.scenes.overhead.crops import Cropper
from skysieve.scenes.overhead.labels import Label, LabelledImage
from skysieve.scenes.overhead.sources import IGNORED, load_source
from support.overhead import save


@pytest.fixture
def harbour(tmp_path):
    """A disc and a slanting ship, white on black."""
    picture = Image.new("RGB", (400, 320))
    ImageDraw.Draw(picture).ellipse((60, 100, 119, 159), "white")
    ImageDraw.Draw(picture).line((260, 180, 330, 250), "white", 16)
    labels = [Label("tank", (59.5, 99.5, 119.5, 159.5)), Label("ship", (254, 174, 336, 256))]
    return LabelledImage(save(tmp_path / "harbour.png", np.asarray(picture)), labels)


def test_boxes_follow_their_objects_through_every_change(harbour):
    cropper = Cropper([load_source(harbour, ("tank", "ship"), 0.25)], 128, augment=True)
    fits = {0: [], 1: []}
    for seed in range(40):
        crop = cropper.crop(np.random.default_rng(seed))
        blobs = ndimage.find_objects(ndimage.label(crop.rgb[..., 1] > 110)[0])
        seen = np.array([(x.start, y.start, x.stop, y.stop) for y, x in blobs]).reshape(-1, 4) - 0.5
        assert (crop.boxes[:, 2:4] <= (crop.width, crop.height)).all()
        for *edges, kind in crop.boxes[crop.boxes[:, 4] != IGNORED]:
            fits[kind].append(overlaps(np.array(edges), seen).max())
        for blob in seen[(seen[:, 2:] - seen[:, :2]).prod(axis=1) > 100]:
            assert overlaps(blob, crop.boxes[:, :4]).max() > 0
    assert np.median(fits[0]) > 0.9 and np.percentile(fits[1], 20) > 0.6


def test_a_plain_crop_is_a_window_of_what_the_detector_would_see(harbour):
    crop = Cropper([load_source(harbour, ("tank",), 0.25)], 128, augment=False).crop(np.random.default_rng(0))
    reduced = resample(np.asarray(Image.open(harbour.path)), 0.25)
    assert np.abs(crop.rgb[:80, :100] - reduced.astype(int)).max() <= 1
    assert crop.boxes[0] == pytest.approx([14.5, 24.5, 29.5, 39.5, 0])
