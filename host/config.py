"""What a run is asked to do. The commands and the Python API both fill in these."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from numpy.typing import ArrayLike

from .detections import TrackingMode
from .errors import SkySieveError
from .inference.bundle import Bundle
from .inference.engine import EngineChoice
from .io.headers.participants import Participants
from .io.headers.timing import Clock


@dataclass(frozen=True)
class Config:
    """The settings for searching frames, which decide the rows of the table.

    Parameters
    ----------
    model : str, Path or Bundle, optional
        A shipped model's name, or the path of a bundle or a checkpoint. By default streaks are found, and
        points too unless the stars are points.
    engine : str or EngineChoice, optional
        "cpu", "rtl", "fpga" or "torch". The default is "torch" for a checkpoint, "fpga" on a board, and
        "cpu" elsewhere.
    threshold : float, optional
        The least score to report, from 0 to 1. The default is each model's own, or less with `link`.
    scale : float, optional
        The factor by which overhead images are resampled. The default is the model's own.
    device : str, optional
        "cpu" or "cuda", for the torch engine.
    stars : "points" or "trails", optional
        How the stars look. By default that is judged from each frame.
    dark : array, str or Path, optional
        A dark frame or its file. Its hot pixels are replaced in every frame.
    link : bool, optional
        Whether to join each camera's detections into tracks. By default that is done for video files only.
    flagged : bool
        Whether to list what is flagged as no satellite too.
    clock : Clock
        What is known of the camera's clock and shutter, beyond the header.
    ignore : array, str or Path, optional
        A mask of the frames' size, or its file. Nothing is listed where it is bright.
    """

    model: str | Path | Bundle | None = None
    engine: str | EngineChoice | None = None
    threshold: float | None = None
    scale: float | None = None
    device: str | None = None
    stars: TrackingMode | str | None = None
    dark: ArrayLike | Path | None = None
    link: bool | None = None
    flagged: bool = False
    clock: Clock = field(default_factory=Clock)
    ignore: ArrayLike | Path | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise SkySieveError(f"the threshold must be from 0 to 1, not {self.threshold}")
        if self.stars not in (None, *TrackingMode):
            raise SkySieveError(f"the stars must be 'points' or 'trails', not {self.stars!r}")

    @property
    def tracking_mode(self) -> TrackingMode | None:
        return TrackingMode(self.stars) if self.stars else None

    def with_full_paths(self) -> "Config":
        """Return a copy with absolute paths, for a process that has another working directory."""
        is_file = isinstance(self.model, str | Path) and Path(self.model).exists()
        return replace(
            self,
            model=Path(str(self.model)).absolute() if is_file else self.model,
            dark=_full_path(self.dark),
            ignore=_full_path(self.ignore),
        )


def _full_path(image: ArrayLike | Path | None) -> ArrayLike | Path | None:
    return Path(image).absolute() if isinstance(image, str | Path) else image


@dataclass(frozen=True)
class Outputs:
    """Where the rows and previews go. With no `table`, CSV goes to standard output.

    `participants` override those of the header. `time_error`, in seconds, and `position_error`, in
    arcseconds, are for IOD. `tracks` is a CSV file for a summary of each track.
    """

    table: Path | None = None
    previews: Path | None = None
    overwrite: bool = False
    participants: Participants = field(default_factory=Participants)
    time_error: float | None = None
    position_error: float | None = None
    tracks: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Job:
    """A run over files and folders, and their subfolders if it is `recursive`."""

    paths: Sequence[Path]
    recursive: bool = False
    config: Config = field(default_factory=Config)
    outputs: Outputs = field(default_factory=Outputs)


@dataclass(frozen=True, kw_only=True)
class ArchiveJob(Job):
    """A run of `skysieve detect`, in local `processes` or on the Dask cluster at `scheduler`."""

    processes: int = 1
    scheduler: str | None = None


@dataclass(frozen=True, kw_only=True)
class StreamJob(Job):
    """A run of `skysieve stream`. docs/live.md describes each field under its option's name."""

    follow: bool | None = None
    wcs_wait: float = 0
    size: tuple[int, int] | None = None
    pixel_format: str | None = None
    drop: bool = False
    serve: tuple[str, int] | None = None
