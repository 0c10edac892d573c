"""The `cpu` engine: the fabric's arithmetic, exactly, on Numba and ONNX Runtime."""

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .bundle import Bundle
from .software import SoftwareEngine


class CpuEngine(SoftwareEngine):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        options = onnxruntime.SessionOptions()
        # Spinning threads would take the core from the conditioner and the file reader between runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(bundle.kernel, options, ["CPUExecutionProvider"])

    def run_network(self, cells: NDArray[np.int8]) -> list[NDArray[np.int32]]:
        return [outputs[0] for outputs in self._session.run(None, {"codes": cells[None]})]

    def close(self) -> None:
        del self._session
