"""Recognises a star field with Astrometry.net's `solve-field`, and whatever indexes are installed for it."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..astrometry.earth import to_vectors
from ..astrometry.wcs import NoWcs
from ..io.quiet import quietly
from .frame_stars import FrameStars
from .matching import Pairs
from .star_catalogue import StarCatalogue

PROGRAM = "solve-field"
_MOST_STARS = 150
#: It makes patterns of so many stars if it knows the width or the place, and of so many if not.
_HINTED_DEPTH, _BLIND_DEPTH = 25, 15
#: The search ends with its stars. This is for a slow machine with very many indexes.
_MOST_SECONDS = 60
#: With no hint, it tries the fields between these widths, in degrees.
_NARROWEST, _WIDEST = 0.1, 120
#: A hint may be off by this factor, and a mount by this many degrees.
_SLACK, _MOUNT_ERROR = 1.25, 5


def is_installed() -> bool:
    return shutil.which(PROGRAM) is not None


def guess(
    stars: FrameStars, widths: tuple[float | None, float | None], place: tuple[float, float] | None
) -> tuple[Pairs, StarCatalogue] | None:
    """Return the field that the stars may be, with the index's stars there.

    `widths` bound the frame's, in degrees, and `place` is near its RA and Dec.
    """
    from astropy.io import fits

    low, high = widths[0] / _SLACK if widths[0] else _NARROWEST, widths[1] * _SLACK if widths[1] else _WIDEST
    depth = _HINTED_DEPTH if widths[0] or place else _BLIND_DEPTH
    options = {
        "width": stars.shape[1],
        "height": stars.shape[0],
        "depth": depth,
        "uniformize": 0,
        "scale-units": "degwidth",
        "scale-low": low,
        "scale-high": high,
        "cpulimit": _MOST_SECONDS,
        **({"ra": place[0] % 360, "dec": place[1], "radius": _MOUNT_ERROR + high} if place else {}),
    }
    command = [PROGRAM, "--no-plots", "--no-remove-lines", "--no-tweak", "--tag-all", "--temp-dir=."]
    command += [f"--{name}={value}" for name, value in options.items()]
    places = stars.places[:_MOST_STARS] + (1 + 1j)
    with TemporaryDirectory() as name:
        folder = Path(name)
        columns = [fits.Column("X", "D", array=places.real), fits.Column("Y", "D", array=places.imag)]
        fits.BinTableHDU.from_columns(columns).writeto(folder / "stars.xyls")
        done = subprocess.run(
            [*command, "stars.xyls"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if not (folder / "stars.corr").exists():
            if done.returncode:
                raise NoWcs(_failure(done.stdout + done.stderr))
            return None
        with quietly():
            pairs, known = (fits.getdata(folder / f"stars.{end}", memmap=False) for end in ("corr", "rdls"))
    band = next((name for name in known.names if "mag" in name.lower()), None)
    magnitudes = np.array(known[band], float) if band else np.full(len(known), np.nan)
    vectors = to_vectors(np.column_stack([pairs["index_ra"], pairs["index_dec"]]).astype(float))
    catalogue = StarCatalogue.of(np.column_stack([known["RA"], known["DEC"]]).astype(float), magnitudes)
    return Pairs(pairs["field_id"].astype(np.intp), vectors), catalogue


def _failure(output: str) -> str:
    if "at least one index" in output:
        return f"{PROGRAM} has no index; install some, such as Debian's astrometry-data-tycho2"
    return f"{PROGRAM} failed: {(output.strip().splitlines() or ['it said nothing'])[-1]}"
