"""How a network's output leaves `sieve_network`: a whole cell a beat, or with classes a value a beat."""

from ..host.inference.settings import PickerSettings

#: A head with classes is padded to a multiple of this many outputs, so that a prime number of them folds.
CLASS_PADDING = 4


def network_outputs(picker: PickerSettings) -> int:
    """The values of a cell, with the zeros that pad them."""
    return picker.channels + (-picker.channels % CLASS_PADDING if picker.classes else 0)


def outputs_per_beat(picker: PickerSettings) -> int:
    return 1 if picker.classes else picker.channels
