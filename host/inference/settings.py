"""The settings that, with a network, define a model's output."""

from dataclasses import dataclass

from ..detections import Finds
from ..errors import SkySieveError

MIN_TILE_SIDE = 32
MAX_TILE_SIDE = 8192
#: The conditioner measures noise over runs of this many columns.
TILE_WIDTH_STEP = 32


@dataclass(frozen=True)
class TileSettings:
    """A tile's size, and how the network divides it.

    The network takes cells of `block` pixels a side, and gives one output for `pooling` cells each way.
    `margin` is how far the tile must reach around an output, in pixels. A `cropped` network sees only the
    part of a tile that holds the frame, rounded up to the stride, so a CPU need not compute the padding.
    With `reference`, it takes the reference plane beside the pixels.
    """

    width: int
    height: int
    block: int
    margin: int
    pooling: int = 1
    cropped: bool = False
    reference: bool = False

    def __post_init__(self) -> None:
        sides = (("width", self.width, TILE_WIDTH_STEP), ("height", self.height, self.stride))
        for name, side, step in sides:
            if side % step or not MIN_TILE_SIDE <= side <= MAX_TILE_SIDE:
                raise SkySieveError(
                    f"a tile's {name} must be a multiple of {step} from {MIN_TILE_SIDE} to {MAX_TILE_SIDE}, "
                    f"not {side}"
                )

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def cells(self) -> tuple[int, int]:
        return self.height // self.block, self.width // self.block

    @property
    def stride(self) -> int:
        return self.block * self.pooling

    @property
    def answers(self) -> tuple[int, int]:
        return self.height // self.stride, self.width // self.stride


@dataclass(frozen=True)
class ConditionerSettings:
    """The conditioner's settings, which decide how it tells a band from a trail that lies along it.

    A spread is 0.887 σ of the local noise.
    """

    #: The rows of a tile's first strip, which the trackers need to settle.
    look_ahead: int = 32
    #: The rows of each later strip. All the rows of a strip are given the same column levels.
    strip: int = 8
    #: A settled column's level moves by 2**-slowness spreads a row.
    slowness: int = 5
    #: A row that is brighter all along by over 2**band_limit_log2 spreads holds a trail, and the excess is
    #: kept.
    band_limit_log2: int = 2

    def __post_init__(self) -> None:
        limits = {
            "look_ahead": (8, 64),
            "strip": (2, self.look_ahead),
            "slowness": (1, 7),
            "band_limit_log2": (0, 5),
        }
        for name, (low, high) in limits.items():
            if not low <= getattr(self, name) <= high:
                raise SkySieveError(f"the conditioner's {name} must be from {low} to {high}")


@dataclass(frozen=True)
class PickerSettings:
    """The picker's settings, and the meaning of an event's values.

    A value v in channel c stands for `v * scales[c] + offsets[c]`; docs/formats.md lists the channels. A
    network that `finds` "boxes" gives a logit for each of its `classes`, to which the picker adds
    `class_biases`. The others find "points" or "streaks". For each e-fold of a frame's area beyond 512²
    pixels, the logits of the default thresholds rise with the first picker's `threshold_slope`, so that
    false alarms stay as few.
    """

    scales: tuple[float, ...]
    offsets: tuple[float, ...]
    default_threshold: float
    max_events: int = 16384
    finds: str = "points"
    classes: tuple[str, ...] = ()
    class_biases: tuple[int, ...] = ()
    threshold_slope: float = 0.0

    @property
    def peaks_only(self) -> bool:
        """Return whether only local maxima become events, as they do for points.

        A trail has no peak, and crowded boxes are too close to have one each.
        """
        return self.finds == Finds.POINTS

    @property
    def channels(self) -> int:
        """Return the number of channels in the network's output."""
        return len(self.scales) + max(len(self.classes) - 1, 0)
