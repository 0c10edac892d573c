import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from skysieve.host.detections import Detection, Detections
from skysieve.host.errors import SkySieveError
from skysieve.scenes.overhead.labels import Boxes
from skysieve.scenes.overhead.scoring import match_boxes

CLASSES = ("a", "b")


def found(*rows):
    return Detections(Detection(CLASSES[int(kind)], 0, 0, score, *edges) for *edges, kind, score in rows)


def truth(*rows, crowds=()):
    table = np.array(rows, float).reshape(-1, 5)
    return Boxes(table[:, :4], table[:, 4].astype(int), np.isin(np.arange(len(rows)), crowds))


def random_set(seed):
    """No labels overlap: there COCO gives a second detection the next label, and VOC does not."""
    rng = np.random.default_rng(seed)
    detections, truths = [], []
    for _ in range(6):
        corners = np.column_stack([np.arange(8) * 40, rng.uniform(0, 20, 8)])
        labels = np.column_stack([corners, corners + rng.uniform(10, 25, (8, 2)), np.arange(8) % 2])
        guesses = labels[rng.integers(8, size=14)] + np.pad(rng.normal(0, 2, (14, 4)), ((0, 0), (0, 1)))
        guesses[:2, 4] = 1 - guesses[:2, 4]
        detections.append(found(*np.column_stack([guesses, rng.random(14)])))
        truths.append(truth(*labels[: rng.integers(3, 9)], crowds=[2]))
    return detections, truths


def coco_average_precisions(detections, truths):
    def entry(image, kind, x1, y1, x2, y2):
        box = [x1, y1, x2 - x1, y2 - y1]
        return {"image_id": image, "category_id": kind, "bbox": box, "area": box[2] * box[3]}

    labels = [
        {**entry(image, kind, *edges), "iscrowd": int(crowd)}
        for image, each in enumerate(truths)
        for edges, kind, crowd in zip(each.edges, each.kinds, each.crowds, strict=True)
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(truths))],
        "categories": [{"id": 0}, {"id": 1}],
        "annotations": [{**label, "id": number} for number, label in enumerate(labels, 1)],
    }
    coco.createIndex()
    results = [
        {**entry(image, CLASSES.index(d.kind), d.x1, d.y1, d.x2, d.y2), "score": d.score}
        for image, each in enumerate(detections)
        for d in each
    ]
    judge = COCOeval(coco, coco.loadRes(results), "bbox")
    # Sampling recall finely turns COCO's 101 points into VOC's area.
    judge.params.iouThrs, judge.params.recThrs = np.array([0.5]), (np.arange(20000) + 0.5) / 20000
    judge.params.areaRng, judge.params.maxDets = [[0, 1e9]], [100]
    judge.evaluate()
    judge.accumulate()
    return judge.eval["precision"][0, :, :, 0, 0].mean(axis=0)


@pytest.mark.parametrize("seed", range(8))
def test_pycocotools_agrees(seed):
    detections, truths = random_set(seed)
    ours = list(match_boxes(detections, truths, CLASSES).average_precisions().values())
    assert 0.1 < np.mean(ours) < 0.9
    assert ours == pytest.approx(coco_average_precisions(detections, truths), abs=1e-4)


def test_a_second_detection_is_a_false_alarm_even_beside_a_free_label():
    labels = truth((0, 0, 10, 10, 0), (2, 0, 12, 10, 0))
    matches = match_boxes([found((0, 0, 10, 10, 0, 0.9), (0.5, 0, 10.5, 10, 0, 0.8))], [labels], CLASSES)
    summary = matches.summary(0.5)
    assert (summary["ap"], summary["map"]) == ({"a": 0.5}, 0.5)
    assert (summary["recall_at_threshold"], summary["precision_at_threshold"]) == (0.5, 0.5)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=8))
def test_counting_an_image_twice_is_as_listing_it_twice(chosen):
    detections, truths = random_set(0)
    listed = match_boxes([detections[i] for i in chosen], [truths[i] for i in chosen], CLASSES)
    counted = match_boxes(detections, truths, CLASSES).average_precisions(np.bincount(chosen, minlength=6))
    assert counted == pytest.approx(listed.average_precisions())


def test_the_threshold_parts_hits_from_false_alarms():
    rows = (0, 0, 9, 9, 0, 0.9), (20, 0, 29, 9, 0, 0.6), (40, 0, 49, 9, 0, 0.2)
    matches = match_boxes([found(*rows)], [truth(*(row[:5] for row in rows[:2]))], CLASSES)
    assert matches.best_threshold() == pytest.approx(0.4)


def test_an_overflowed_frame_is_not_scored():
    with pytest.raises(SkySieveError, match="frame 0 overflowed"):
        match_boxes([Detections(dropped=3)], [truth()], CLASSES)
