"""The paper's anomalous streaks: a mask of the trails that differ from the frame's stars."""

from dataclasses import replace

from . import point_mask
from .paper_task import Data

__all__ = ["Data", "Task"]


class Task(point_mask.Task):
    purpose = replace(point_mask.Task.purpose, finds="streaks")
