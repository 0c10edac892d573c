"""The time and exposure that a camera records in EXIF tags, as header cards."""

from collections.abc import Mapping
from typing import Any

from .headers.cards import Card, Cards, cards_from
from .headers.stamps import EXIF_STAMP

EXIF_DIRECTORY = 0x8769
EXIF_TAGS = {
    0x9003: EXIF_STAMP,
    0x9291: "SubsecTimeOriginal",
    0x9011: "OffsetTimeOriginal",
    0x829A: "ExposureTime",
}


def exif_cards(tags: Mapping[str, Any]) -> Cards:
    stamp, fraction, zone, exposure = (tags.get(name) or "" for name in EXIF_TAGS.values())
    stamp, fraction, zone = (str(text).strip("\0 :") for text in (stamp, fraction, zone))
    if isinstance(exposure, tuple):
        exposure = exposure[0] / exposure[1] if exposure[1] else ""
    stamp = stamp and f"{stamp}.{fraction}".rstrip(".") + zone
    return cards_from([Card(EXIF_STAMP, stamp), Card("ExposureTime", str(exposure and float(exposure)))])
