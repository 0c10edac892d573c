"""Times plate solving beside the bare solvers, and naming beside propagating the catalogue for each track."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...host.astrometry.wcs import NoWcs
from ...host.imaging.blobs import find_blobs
from ...host.io.headers.instants import DAY, J2000, Reading, to_instant, utc_text
from ...host.io.text_tables import find_table
from ...host.solving import solve_field, tetra
from ...host.solving.frame_stars import MOST_BLOBS, measure_stars
from ...host.solving.solver import Hints, solve
from ...scenes.orbits import as_tle, random_orbits, random_tracks
from ...scenes.passes import MOUNTS, SITE, simulate_pass
from ...scenes.sequences import START

_SEED, _FIELDS = 0x7A17, 5
_FRAMES = ("fixed", 800, 600), ("tracking", 800, 600), ("fixed", 1936, 1216), ("fixed", 6000, 4000)
_NIGHT_SECONDS = 8 * 3600


def solving(scratch: Path, fields: int = _FIELDS) -> Iterator[dict[str, Any]]:
    """Yield the median wall seconds from pixels to a WCS, once the indexes are loaded."""
    for mount, width, height in _FRAMES:
        passes = (
            simulate_pass(_SEED + each, mount=mount, frames=1, width=width, height=height)
            for each in range(fields)
        )
        frames, field = [next(each.frames).pixels for each in passes], MOUNTS[mount][0]
        solvers: dict[str, Callable[[NDArray[np.uint16]], object]] = {
            "with --field": partial(_ours, Hints(field)),
            "with no hint": partial(_ours, Hints()),
            "tetra3rs alone, with the field": partial(_by_tetra, field),
        }
        if solve_field.is_installed():
            solvers["solve-field alone, with the field"] = partial(_by_solve_field, field, scratch)
        for name, solver in solvers.items():
            solver(frames[0])
            outcomes = [_timed(partial(solver, pixels)) for pixels in frames]
            yield {
                "stars": "trails" if mount == "tracking" else "points",
                "frame": f"{width}×{height}",
                "solver": name,
                "solved": f"{sum(bool(done) for _, done in outcomes)} of {fields}",
                "seconds": float(np.median([seconds for seconds, _ in outcomes])),
            }


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.monotonic()
    outcome = work()
    return time.monotonic() - started, outcome


def _ours(hints: Hints, pixels: NDArray[np.uint16]) -> object:
    try:
        return solve(measure_stars(pixels, find_blobs(pixels, None, MOST_BLOBS)), hints)
    except NoWcs:
        return None


def _by_tetra(field: float, pixels: NDArray[np.uint16]) -> object:
    from tetra3rs import extract_centroids

    stars = extract_centroids(pixels, max_centroids=60, max_elongation=None).centroids
    return tetra.database_for(field).solve_from_centroids(
        stars, fov_estimate_deg=field, image_shape=pixels.shape
    )


def _by_solve_field(field: float, scratch: Path, pixels: NDArray[np.uint16]) -> bool:
    from astropy.io import fits

    shutil.rmtree(folder := scratch / "solve-field", ignore_errors=True)
    folder.mkdir()
    fits.writeto(folder / "frame.fits", pixels)
    options = [
        "--no-plots",
        "--new-fits=none",
        "--cpulimit=5",
        f"--scale-low={0.8 * field}",
        f"--scale-high={1.25 * field}",
    ]
    subprocess.run([solve_field.PROGRAM, *options, "frame.fits"], cwd=folder, capture_output=True)
    return (folder / "frame.wcs").exists()


def naming(scratch: Path, objects: int = 30_000, tracks: int = 1000) -> Iterator[dict[str, Any]]:
    """Yield the wall seconds of `skysieve identify` on a night's tracks, with fresh elements and with old."""
    from sgp4.api import Satrec, SatrecArray

    start, rng = to_instant(Reading.of(START), "UTC"), np.random.default_rng(_SEED)
    table, elements = scratch / "tracks.csv", scratch / "elements.tle"
    for age in (1, 25):
        elements.write_text(as_tle(random_orbits(range(1, objects + 1), start / DAY - age, rng)))
        lines = elements.read_text().splitlines()
        orbits = list(map(Satrec.twoline2rv, lines[1::3], lines[2::3]))
        seen = list(islice(random_tracks(orbits, SITE, start, _NIGHT_SECONDS, rng), tracks))
        rows = (
            f"{track},{utc_text(instant)},{ra},{dec},{orbit.satnum}\n"
            for track, (orbit, instants, places) in enumerate(seen, 1)
            for instant, (ra, dec) in zip(instants, places, strict=True)
        )
        table.write_text("track,time_utc,ra_deg,dec_deg,truth\n" + "".join(rows))
        command = [sys.executable, "-m", "skysieve", "identify", table, "--catalog", elements]
        command.append(f"--location={','.join(map(str, SITE))}")
        seconds, done = _timed(partial(subprocess.run, command, capture_output=True, text=True, check=True))
        named = find_table(done.stdout, ["norad_id"])
        names = {(row["track"], row["norad_id"], row["truth"]) for _, row in (named[1] if named else ())}
        array, started = SatrecArray(orbits), time.monotonic()
        for _, instants, _ in seen:
            array.sgp4(np.array([J2000]), instants[:1] / DAY)
        yield {
            "objects": objects,
            "tracks": tracks,
            "age_days": age,
            "identify_s": seconds,
            "right": sum(number == truth for _, number, truth in names),
            "wrong": sum(number not in ("", truth) for _, number, truth in names),
            "sgp4_once_a_track_s": time.monotonic() - started,
        }
