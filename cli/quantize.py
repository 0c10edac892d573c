"""Fine-tune a trained model with Brevitas, and export its bundle. Run it again to resume."""

import argparse

from ..host.errors import needs_extra
from .train import add_stage_options as add_arguments

__all__ = ["add_arguments", "run"]


def run(options: argparse.Namespace) -> int:
    with needs_extra("train", "quantising"):
        from ..workflows.training import quantize_model

        print(
            quantize_model(
                options.model, options.out, device=options.device, steps=options.steps, data=options.data
            )
        )
    return 0
