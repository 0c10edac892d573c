"""Checks operators.sv against the modules of models/blocks.py, which training uses."""

import cocotb
import torch
from skysieve.models import blocks
from skysieve.sim.bench import receive, start, stream_sink, stream_source
from support.beats import to_beats

torch.manual_seed(0)


def tiles(count, shape=(6, 7, 4)):
    return torch.randint(16, (count, *shape)).float()


async def check(dut, module, inputs, output, bits=4):
    def beats(tensor, bits):
        return to_beats(tensor.permute(0, 2, 3, 1).long().numpy(), 2, bits)

    module.in_levels = True
    expected = beats(module(*inputs.values()), bits)
    sources = [stream_source(dut, name, stall=0.2) for name in inputs]
    sink = stream_sink(dut, output, stall=0.4)
    await start(dut)
    for source, tensor in zip(sources, inputs.values(), strict=True):
        source.send_nowait(beats(tensor, 4))
    assert await receive(sink, len(expected), patience=2000) == expected


@cocotb.test()
async def every_pair_of_levels_adds(dut):
    skipped, residual = torch.cartesian_prod(*[torch.arange(16.0)] * 2).T.reshape(2, 1, 2, 1, 128)
    await check(dut, blocks.ResidualAdd(), {"skipped": skipped, "residual": residual}, "added")


@cocotb.test()
async def the_greatest_of_four_is_kept(dut):
    await check(dut, torch.nn.MaxPool2d(2), {"pool": tiles(12, (2, 4, 8))}, "pooled")


@cocotb.test()
async def means_round_down_and_clip(dut):
    levels = tiles(5) * (torch.rand(5, 6, 7, 4) < 0.4)
    levels[1], levels[2, :3], levels[2, 3:] = 15, 0, 4
    await check(dut, blocks.StripMean(1), {"mean": levels}, "means", bits=8)


@cocotb.test()
async def products_round_and_clip(dut):
    await check(dut, blocks.Gate(2), {"gate": tiles(12), "gains": tiles(12, (6, 4, 1))}, "gated")
