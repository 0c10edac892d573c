"""Name the tracks and streaks of a table that was written earlier."""

import argparse

from ..host.run.options import add_identify_options as add_arguments
from ..host.run.options import identify_job

__all__ = ["add_arguments", "run"]


def run(options: argparse.Namespace) -> int:
    from ..host.run.identifying import run_identify

    return run_identify(identify_job(options))
