"""Defines the nodes between layers, which FINN has only in HLS. Importing this module registers them.

Each wraps a fixed module of `rtl/nodes/`. Its streams carry cells in raster order, PE channels a beat.
"""

from math import ceil, prod
from pathlib import Path
from typing import Any

from finn.custom_op.fpgadataflow.rtlbackend import RTLBackend
from onnx import NodeProto
from qonnx.core.datatype import BaseDataType, DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import add_op_to_domain

from ...models.blocks import ACTIVATION_BITS, MEAN_LEVELS, MEAN_STEPS
from ..rendering import render
from .nodes import RTL_DOMAIN, generated_file, rtl_files

LEVEL_TYPE = DataType[f"UINT{ACTIVATION_BITS}"]
#: A beat crosses any of these nodes in fewer clocks than this.
PIPELINE_CLOCKS = 8


class Operator(RTLBackend):
    """An operator is a FINN node that wraps the RTL module named by `module`.

    The attribute `grid` holds the first input's rows and columns, and `channels` has an entry for each input.
    """

    module: str
    #: The modules that it instantiates, as paths under `rtl/`.
    parts: tuple[str, ...] = ("stream_register",)
    output_type: BaseDataType = LEVEL_TYPE
    #: Whether it sums over cells, and so has the port `kept`, which says if a beat is inside a tile's crop.
    takes_kept = False

    def get_nodeattr_types(self) -> dict[str, Any]:
        own = {"grid": ("ints", True, []), "channels": ("ints", True, []), "PE": ("i", False, 1)}
        return {**super().get_nodeattr_types(), **own}

    @property
    def name(self) -> str:
        return str(self.onnx_node.name)

    @property
    def sources(self) -> list[str]:
        return list(self.onnx_node.input)

    @property
    def results(self) -> list[str]:
        return list(self.onnx_node.output)

    @property
    def grid(self) -> tuple[int, int]:
        rows, columns = self.get_nodeattr("grid")
        return rows, columns

    @property
    def channels(self) -> list[int]:
        return list(self.get_nodeattr("channels"))

    @property
    def outputs(self) -> int:
        """The number of channels in each output."""
        return self.channels[0]

    @property
    def output_grid(self) -> tuple[int, int]:
        return self.grid

    @property
    def output_bits(self) -> int:
        return int(self.output_type.bitwidth())

    @property
    def look_ahead(self) -> int:
        """The most input cells that the node reads beyond an output's position before it emits the output."""
        return 0

    def latency(self, pe: int) -> int:
        """Return the clocks from a cell's last input beat to its last output beat."""
        return PIPELINE_CLOCKS + self.outputs // pe

    def get_input_datatype(self, ind: int = 0) -> BaseDataType:
        return LEVEL_TYPE

    def get_output_datatype(self, ind: int = 0) -> BaseDataType:
        return self.output_type

    def get_normal_input_shape(self, ind: int = 0) -> tuple[int, ...]:
        return 1, *self.grid, self.channels[ind]

    def get_normal_output_shape(self, ind: int = 0) -> tuple[int, ...]:
        return 1, *self.output_grid, self.outputs

    def get_folded_input_shape(self, ind: int = 0) -> tuple[int, ...]:
        return self._folded(self.get_normal_input_shape(ind))

    def get_folded_output_shape(self, ind: int = 0) -> tuple[int, ...]:
        return self._folded(self.get_normal_output_shape(ind))

    def get_instream_width(self, ind: int = 0) -> int:
        return int(self.get_nodeattr("PE")) * ACTIVATION_BITS

    def get_outstream_width(self, ind: int = 0) -> int:
        return int(self.get_nodeattr("PE")) * self.output_bits

    def get_exp_cycles(self) -> int:
        return prod(self.grid) * self._fold

    def make_shape_compatible_op(self, model: ModelWrapper) -> NodeProto:
        stand_in: NodeProto = super().make_shape_compatible_op(model)
        stand_in.output[:] = self.results
        return stand_in

    def infer_node_datatype(self, model: ModelWrapper) -> None:
        for result in self.results:
            model.set_tensor_datatype(result, self.output_type)

    def generate_hdl(self, model: ModelWrapper, fpgapart: str, clk: float) -> None:
        self.set_nodeattr("gen_top_module", self.name)
        parameters = {"PE": self.get_nodeattr("PE"), "BITS": ACTIVATION_BITS, **self._parameters()}
        generated_file(self).write_text(render("nodes/stream_operator.sv", node=self, parameters=parameters))

    def get_rtl_file_list(self, abspath: bool = False) -> list[Path]:
        return rtl_files(self, (*self.parts, f"nodes/{self.module}"), abspath)

    def code_generation_ipi(self) -> list[str]:
        raise NotImplementedError("stitching.py joins the nodes, not Vivado's IP integrator")

    @property
    def _fold(self) -> int:
        return self.outputs // int(self.get_nodeattr("PE"))

    def _folded(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        pe = self.get_nodeattr("PE")
        return *shape[:-1], shape[-1] // pe, pe

    def _parameters(self) -> dict[str, object]:
        return {}


class Fork_rtl(Operator):
    module = "stream_fork"

    def _parameters(self) -> dict[str, object]:
        return {"OUTPUTS": len(self.results)}


class ResidualAdd_rtl(Operator):
    module = "residual_add"


class Concat_rtl(Operator):
    module, parts = "channel_concat", ("stream_register", "nodes/lap_counter")

    @property
    def outputs(self) -> int:
        return sum(self.channels)

    def _parameters(self) -> dict[str, object]:
        folds = [str(channels // self.get_nodeattr("PE")) for channels in self.channels]
        return {"INPUTS": len(folds), "FOLDS": f"'{{{', '.join(folds)}}}"}


class MaxPool_rtl(Operator):
    """Pools 2 × 2 cells. It emits nothing during one row, and a result for every other cell of the next."""

    module, parts = "max_pool", ("stream_register", "stream_fifo", "nodes/lap_counter")

    @property
    def output_grid(self) -> tuple[int, int]:
        return self.grid[0] // 2, self.grid[1] // 2

    @property
    def look_ahead(self) -> int:
        return self.grid[1] + 2

    def _parameters(self) -> dict[str, object]:
        return {"FOLD": self._fold, "COLUMNS": self.grid[1]}


class _StripOperator(Operator):
    """These operators work on horizontal strips of a tile, whose height is the attribute `rows`."""

    parts: tuple[str, ...] = ("stream_register", "nodes/lap_counter", "nodes/strip_position")

    def get_nodeattr_types(self) -> dict[str, Any]:
        return {**super().get_nodeattr_types(), "rows": ("i", True, 0)}

    @property
    def _strip_grid(self) -> tuple[int, int]:
        return ceil(self.grid[0] / self.get_nodeattr("rows")), 1

    def _parameters(self) -> dict[str, object]:
        rows, columns = self.grid
        return {"FOLD": self._fold, "COLUMNS": columns, "ROWS": rows, "STRIP": self.get_nodeattr("rows")}


class StripMean_rtl(_StripOperator):
    module, parts = "strip_mean", (*_StripOperator.parts, "stream_fifo", "nodes/credit_counter")
    output_type = DataType[f"UINT{MEAN_LEVELS.bit_length()}"]
    takes_kept = True
    FRACTION_BITS = MEAN_STEPS.bit_length() - 1

    @property
    def output_grid(self) -> tuple[int, int]:
        return self._strip_grid

    @property
    def look_ahead(self) -> int:
        return int(self.get_nodeattr("rows")) * self.grid[1]

    def latency(self, pe: int) -> int:
        division = ACTIVATION_BITS + self.FRACTION_BITS + 2
        return PIPELINE_CLOCKS + division * self.outputs // pe

    def _parameters(self) -> dict[str, object]:
        return {**super()._parameters(), "FRACTION_BITS": self.FRACTION_BITS, "MEAN_BITS": self.output_bits}


class Gate_rtl(_StripOperator):
    module = "strip_gate"

    def get_normal_input_shape(self, ind: int = 0) -> tuple[int, ...]:
        return 1, *(self.grid, self._strip_grid)[ind], self.channels[ind]


#: The key is the type of the exported node that an operator replaces. A fork replaces no node: it is
#: inserted wherever a tensor has several readers.
OPERATORS = {
    operator.__name__.removesuffix("_rtl"): operator
    for operator in (Fork_rtl, ResidualAdd_rtl, Concat_rtl, MaxPool_rtl, StripMean_rtl, Gate_rtl)
}
for _node_class in OPERATORS.values():
    add_op_to_domain(RTL_DOMAIN, _node_class)
