"""The package of constants that fits the fixed RTL to a bundle and a board."""

from ..host.inference.bundle import Bundle
from ..host.inference.reference import codes, conditioner, sky_memory
from ..host.inference.reference.colour import COLOURS
from ..host.inference.settings import ConditionerSettings
from .rendering import render
from .stream_widths import network_outputs, pixels_per_beat

CONFIGURATION = "sieve_config_pkg.sv"
_SHARED_WITH_REFERENCE = (
    "SEGMENT", "COARSE_SAMPLES", "FINE_SAMPLES", "FIRST_LOG_SPREAD", "MAX_LOG_SPREAD", "GUARD_ROWS"
)  # fmt: skip


def configuration(bundle: Bundle, *, axi_data_width: int, cycles_per_tile: int) -> str:
    tile, picker = bundle.tile, bundle.picker
    # The core names the conditioner's constants even when it has no conditioner.
    settings = bundle.conditioner or ConditionerSettings()
    constants = {
        "TILE_WIDTH": tile.width,
        "TILE_HEIGHT": tile.height,
        "BLOCK": tile.block,
        "LANES": pixels_per_beat(bundle),
        "STRIDE": tile.stride,
        "COLOURS": 1 if bundle.conditioner else COLOURS,
        "NETWORK_OUTPUTS": network_outputs(picker),
        "CLASSES": len(picker.classes),
        "CHANNELS": len(picker.scales) + bool(picker.classes),
        "PEAKS_ONLY": int(picker.peaks_only),
        "HEADS": len(bundle.pickers),
        "STREAK_CHANNELS": bundle.streak_picker.channels if bundle.streak_picker else 0,
        "CROPPED": int(tile.cropped),
        "REFERENCE": int(tile.reference),
        "AGE_BITS": sky_memory.AGE_BITS,
        "MEAN_FRACTION_BITS": sky_memory.FRACTION_BITS,
        "AXI_DATA_WIDTH": axi_data_width,
        "CYCLES_PER_PIXEL": -(-cycles_per_tile // (tile.width * tile.height)),
        "LOOK_AHEAD": settings.look_ahead,
        "STRIP": settings.strip,
        "SLOWNESS": settings.slowness,
        "BAND_LIMIT_LOG2": settings.band_limit_log2,
        "CODE_BITS": codes.CODE_BITS,
        **{name: getattr(conditioner, name) for name in _SHARED_WITH_REFERENCE},
    }
    tables = {
        name: (int(table.max()).bit_length(), table.tolist())
        for name in ("LOG_TABLE", "EXP_TABLE", "CODE_TABLE")
        for table in [getattr(codes, name)]
    }
    tables["CLASS_BIASES"] = 16, [bias % 2**16 for bias in picker.class_biases or (0,)]
    return render(CONFIGURATION, hash=bundle.hash, constants=constants, tables=tables)
