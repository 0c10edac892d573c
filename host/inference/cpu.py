"""The `cpu` engine: the fabric's arithmetic, exactly, on Numba and ONNX Runtime."""

import os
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
    """The engine for any computer. It runs a tile on so many `threads`, or by default on every core."""

    def __init__(self, bundle: Bundle, threads: int = 0) -> None:
        super().__init__(bundle)
        options = onnxruntime.SessionOptions()
        # Spinning threads would take the core from the conditioner and the file reader between runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(bundle.kernel, options, ["CPUExecutionProvider"])
        self._workers = ThreadPoolExecutor(os.cpu_count())
        self._on_one_core: CpuEngine | None = None

    def run(self, tiles: Iterable[Tile], *thresholds: int) -> Iterator[TileEvents]:
        for has_plane, some in groupby(tiles, lambda tile: tile.reference is not None):
            if has_plane:
                # These come a frame at a time, and a core for each tile is quicker than all for one.
                self._on_one_core = self._on_one_core or CpuEngine(self._bundle, threads=1)
                yield from self._workers.map(self._on_one_core._search, some, repeat(thresholds))
            else:
                yield from super().run(some, *thresholds)

    def run_network(self, cells: NDArray[np.int8]) -> list[NDArray[np.int32]]:
        return [outputs[0] for outputs in self._session.run(None, {"codes": cells[None]})]

    def close(self) -> None:
        self._workers.shutdown()
        del self._session, self._on_one_core
