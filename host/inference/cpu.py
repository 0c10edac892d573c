"""The `cpu` engine: the fabric's arithmetic, exactly, on Numba and ONNX Runtime."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, repeat

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .bundle import Bundle
from .engine import Tile
from .events import TileEvents
from .software import SoftwareEngine


class CpuEngine(SoftwareEngine):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        options = onnxruntime.SessionOptions()
        # Spinning threads would take the core from the conditioner and the file reader between runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(bundle.kernel, options, ["CPUExecutionProvider"])
        self._workers = ThreadPoolExecutor(2)

    def run(self, tiles: Iterable[Tile], *thresholds: int) -> Iterator[TileEvents]:
        # Tiles with a plane come a frame at a time. Two at once keep a core busy while one is conditioned.
        for has_plane, some in groupby(tiles, lambda tile: tile.reference is not None):
            yield from (self._workers.map if has_plane else map)(self._search, some, repeat(thresholds))

    def run_network(self, cells: NDArray[np.int8]) -> list[NDArray[np.int32]]:
        return [outputs[0] for outputs in self._session.run(None, {"codes": cells[None]})]

    def close(self) -> None:
        self._workers.shutdown()
        del self._session
