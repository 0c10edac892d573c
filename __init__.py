"""SkySieve finds faint satellites in telescope frames.

`detect` takes files and returns an astropy Table. `Detector` takes arrays. Both take the options of `Config`.
"""

from .host.config import Config
from .host.detections import Detection, Detections, Flag, Kind, TrackingMode
from .host.detector import Detector
from .host.errors import SkySieveError
from .host.inference.engine import EngineChoice
from .host.io.headers.timing import Clock
from .host.run.table import detect

__all__ = [
    "Clock",
    "Config",
    "Detection",
    "Detections",
    "Detector",
    "EngineChoice",
    "Flag",
    "Kind",
    "SkySieveError",
    "TrackingMode",
    "detect",
]
