"""The `cpu` engine: the fabric's arithmetic, exactly, on Numba and ONNX Runtime."""

from collections.abc import Iterable, Iterator

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .bundle import Bundle
from .engine import Tile
from .events import TileEvents
from .inputs import tile_codes
from .reference.blocks import pack_blocks
from .reference.picker import pick


class CpuEngine:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        options = onnxruntime.SessionOptions()
        # Spinning threads would take the core from the conditioner and the file reader between runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(bundle.kernel, options, ["CPUExecutionProvider"])

    def run_network(self, codes: NDArray[np.int8]) -> NDArray[np.int32]:
        """Return the network's integer outputs for a tile's codes, as channels × rows × columns of cells."""
        (outputs,) = self._session.run(None, {"codes": pack_blocks(codes, self._bundle.tile.block)[None]})
        return outputs[0]

    def run(self, tiles: Iterable[Tile], threshold: int) -> Iterator[TileEvents]:
        for tile in tiles:
            outputs = self.run_network(tile_codes(tile, self._bundle.conditioner))
            yield pick(outputs, threshold, self._bundle.picker)

    def close(self) -> None:
        del self._session
