"""The folder of marked pictures that `--preview` fills."""

from collections import Counter
from pathlib import Path

from ..config import Job
from ..errors import SkySieveError
from ..files import refuse_existing, write_atomically
from ..io.folders import is_preview
from ..record import Record
from ..writers.preview import marked_png


class Previews:
    """Writes NAME-FRAME.png for each frame. It never replaces one of the job's own frames."""

    def __init__(self, folder: Path, job: Job, *, overwrite: bool, colour: bool) -> None:
        self._folder, self._overwrite, self._colour = folder, overwrite, colour
        self._inputs, self._recursive = {path.resolve() for path in job.paths}, job.recursive
        self._uses: Counter[str] = Counter()
        self._repeats: dict[Path, int] = {}

    @classmethod
    def for_job(cls, job: Job, *, overwrite: bool, colour: bool) -> "Previews | None":
        folder = job.outputs.previews
        return cls(folder, job, overwrite=overwrite, colour=colour) if folder else None

    def add(self, record: Record) -> None:
        path, index = record.path, record.frame.index
        if index == 0 or path not in self._repeats:
            self._uses[path.stem] += 1
            self._repeats[path] = self._uses[path.stem]
        # The same name may come from another folder.
        repeat = f"({self._repeats[path]})" if self._repeats[path] > 1 else ""
        target = self._folder / f"{path.stem}-{index}{repeat}.png"
        if target.exists() and self._is_input(target):
            raise SkySieveError(
                f"{target}: a preview would replace this frame; give --preview another folder"
            )
        refuse_existing(target, overwrite=self._overwrite)
        write_atomically(
            target, record.preview or marked_png(record.frame, record.listed(), colour=self._colour)
        )

    def _is_input(self, target: Path) -> bool:
        real = target.resolve()
        holders = {real, *(real.parents if self._recursive else [real.parent])}
        return bool(holders & self._inputs) and not is_preview(target)
