"""Find satellites in image files."""

import argparse

from ..host.run.options import add_archive_options as add_arguments
from ..host.run.options import archive_job

__all__ = ["add_arguments", "run"]


def run(options: argparse.Namespace) -> int:
    from ..host.run.archive import run_archive

    return run_archive(archive_job(options))
