import numpy as np
from skysieve import Detection
from skysieve.scenes.track_scoring import score_tracks


def test_tracked_split_missed_and_false():
    targets = [np.array([[10 * n, y, 10 * n, y, 9] for y in (0, 50, 100)], float) for n in range(6)]
    found = [
        [
            Detection("point", 10 * n + 2, 0, 1, track=1),
            Detection("point", 10 * n, 50, 1, track=2 + n // 3),
            Detection("point", 10 * n, 100 + 4 * (n > 0), 1, track=4),
            Detection("point", 10 * n, 100, 1),
        ]
        for n in range(6)
    ]
    assert score_tracks(found, targets, [np.arange(3)] * 6) == {
        "objects": 3,
        "tracked": 2,
        "split": 1,
        "tracks": 4,
        "false_tracks": 1,
        "false_rows_per_frame": 5 / 6,
    }
