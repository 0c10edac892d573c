"""The picker turns a network's output into events. This is the reference for hw/rtl's pickers and chooser."""

import numpy as np
from numpy.typing import NDArray

from ..events import EVENT, TileEvents
from ..settings import PickerSettings


def pick(outputs: NDArray[np.integer], threshold: int, picker: PickerSettings) -> TileEvents:
    """Find the cells whose logit reaches `threshold` and, for points, beats its eight neighbours.

    Of equal neighbours the first in raster order wins.
    """
    if picker.classes:
        outputs = choose_class(outputs, picker.class_biases)
    logits = np.full(np.add(outputs[0].shape, 2), np.iinfo(np.int32).min, np.int32)
    logits[1:-1, 1:-1] = outputs[0]
    stride = logits.shape[1]
    flat = logits.ravel()
    peaks = np.flatnonzero(flat >= threshold)
    for offset in (1, stride - 1, stride, stride + 1) if picker.peaks_only else ():
        peaks = peaks[(flat[peaks] > flat[peaks - offset]) & (flat[peaks] >= flat[peaks + offset])]
    rows, columns = np.divmod(peaks[: picker.max_events] - stride - 1, stride)
    events = np.zeros(len(rows), EVENT)
    events["row"], events["column"] = rows, columns
    events["values"][:, : len(outputs)] = outputs[:, rows, columns].T
    return TileEvents(events, len(peaks))


def choose_class(outputs: NDArray[np.integer], biases: tuple[int, ...]) -> NDArray[np.integer]:
    """Reduce class logits and a box to the best logit, the box, and the first class with that logit."""
    logits = outputs[: len(biases)] + np.array(biases).reshape(-1, 1, 1)
    return np.stack([logits.max(axis=0), *outputs[len(biases) :], logits.argmax(axis=0)])
