"""The widths of the core's streams: the pixels that enter, and the values that leave `sieve_network`."""

from ..host.inference.bundle import Bundle
from ..host.inference.settings import PickerSettings

#: A head with classes is padded to a multiple of this many outputs, so that a prime number of them folds.
CLASS_PADDING = 4


def network_outputs(picker: PickerSettings) -> int:
    """The values of a cell, with the zeros that pad them."""
    return picker.channels + (-picker.channels % CLASS_PADDING if picker.classes else 0)


def outputs_per_beat(bundle: Bundle) -> list[int]:
    """For each head, a whole cell or one value. A second head has time to spare, and narrow is cheaper."""
    return [1 if head or picker.classes else picker.channels for head, picker in enumerate(bundle.pickers)]


def pixels_per_beat(bundle: Bundle) -> int:
    """A cell's pixels. A network with two heads is folded, so one row of a cell is enough, and cheaper."""
    return bundle.tile.block if bundle.streak_picker else bundle.tile.block**2
