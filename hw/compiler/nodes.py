"""Matrix products with no DSP and no HLS, which FINN lacks. Importing this registers them."""

from collections.abc import Iterable
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from finn.custom_op.fpgadataflow.matrixvectoractivation import MVAU
from finn.custom_op.fpgadataflow.rtlbackend import RTLBackend
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import add_op_to_domain

from ..design import RTL
from ..rendering import render
from .datapaths import Product, fold, unroll

RTL_DOMAIN = "finn.custom_op.fpgadataflow.rtl"


def generated_file(node: RTLBackend) -> Path:
    return Path(node.get_nodeattr("code_gen_dir_ipgen")) / f"{node.onnx_node.name}.sv"


def rtl_files(node: RTLBackend, modules: Iterable[str], abspath: bool) -> list[Path]:
    """FINN's list of a node's sources: fixed `modules` under `rtl/`, and the generated one."""
    files = [*(RTL / f"{module}.sv" for module in modules), generated_file(node)]
    return files if abspath else [Path(file.name) for file in files]


def product_of(node: MVAU, model: ModelWrapper) -> Product:
    """What any of the MVAU nodes computes, FINN's or ours."""
    weights = model.get_initializer(node.onnx_node.input[1]).astype(np.int64)
    bias = node.get_nodeattr("bias") if isinstance(node, ConstantMVAU) else 0
    inputs = node.get_input_datatype()
    return Product(weights, np.zeros_like(weights[0]) + bias, inputs.bitwidth(), inputs.signed())


class ConstantMVAU(MVAU, RTLBackend):
    """An MVAU that takes a whole vector a beat, holds its weights in its logic, and adds a free `bias`.

    It never stalls, and so sends no more beats than the `credits` of the next FIFO downstream.
    """

    modules: tuple[str, ...]

    def get_nodeattr_types(self) -> dict[str, Any]:
        return {
            **MVAU.get_nodeattr_types(self),
            **RTLBackend.get_nodeattr_types(self),
            "bias": ("ints", True, []),
            "credits": ("i", True, 0),
        }

    def execute_node(self, context: dict[str, Any], graph: Any) -> None:
        MVAU.execute_node(self, context, graph)
        context[self.onnx_node.output[0]] += np.array(self.get_nodeattr("bias"), np.float32)

    def generate_hdl(self, model: ModelWrapper, fpgapart: str, clk: float) -> None:
        self.set_nodeattr("gen_top_module", self.onnx_node.name)
        generated_file(self).write_text(self._render(product_of(self, model)))

    def get_rtl_file_list(self, abspath: bool = False) -> list[Path]:
        modules = ("bit_counter", "credit_counter", *self.modules)
        return rtl_files(self, (f"nodes/{module}" for module in modules), abspath)

    def _render(self, product: Product) -> str:
        raise NotImplementedError


class UnrolledMVAU_rtl(ConstantMVAU):
    """All outputs at once, a vector a clock. A zero weight costs nothing."""

    modules = ()

    def _render(self, product: Product) -> str:
        return render("nodes/unrolled_mvau.sv", node=self, datapath=unroll(product))


class LutMVAU_rtl(ConstantMVAU):
    """A share of the outputs in each of `phases`, one bit of every input a clock. They leave PE a beat."""

    modules = ("lut_rom", "plane_sequencer", "plane_accumulator")

    def get_nodeattr_types(self) -> dict[str, Any]:
        return {**super().get_nodeattr_types(), "phases": ("i", True, 1), "hold": ("i", True, 0)}

    def get_exp_cycles(self) -> int:
        vectors = prod(self.get_nodeattr("numInputVectors"))
        return int(vectors * self.get_nodeattr("phases") * self.get_input_datatype().bitwidth())

    def _render(self, product: Product) -> str:
        phases = self.get_nodeattr("phases")
        datapath, constants = fold(product, phases), product.lowest.tolist()
        return render("nodes/lut_mvau.sv", node=self, datapath=datapath, phases=phases, constants=constants)


for _node_class in (UnrolledMVAU_rtl, LutMVAU_rtl):
    add_op_to_domain(RTL_DOMAIN, _node_class)
