"""Build stages that keep logs, are skipped when up to date, and leave the last result whole when killed."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...host.errors import SkySieveError

STAMP, SECONDS = "stamp.json", "seconds.txt"
#: How Yosys, nextpnr, Vivado, apt and our own Tcl report an error.
ERROR_LINE = re.compile(r"\berror:|^E: |^timing failed", re.IGNORECASE)


def say(message: str) -> None:
    sys.stderr.write(f"{message}\n")  # One write, as stages run in threads.


def digest(inputs: Iterable[str | Path]) -> str:
    """A hash of texts, and of the names and contents of files and folders."""
    parts: list[object] = []
    for item in inputs:
        if isinstance(item, str):
            parts.append(item)
        elif item.is_dir():
            parts.append((item.name, digest(_contents(item))))
        else:
            parts.append((item.name, hashlib.sha256(item.read_bytes()).hexdigest()))
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _contents(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name not in (STAMP, SECONDS, "__pycache__"))


def replace_folder(new: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    new.rename(target)


@dataclass(frozen=True)
class Step:
    """A stage in progress: it writes its results into `folder`."""

    name: str
    folder: Path
    log: Path

    def call(
        self,
        command: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        milestones: Mapping[str, str] | None = None,
    ) -> None:
        """Run a tool into the log. `milestones` maps text in its output to what to tell the user then."""
        pending = dict(milestones or {})
        error = ""
        with (
            self.log.open("a", buffering=1) as log,
            subprocess.Popen(
                command,
                cwd=cwd or self.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            ) as tool,
        ):
            try:
                for line in tool.stdout or ():
                    log.write(line)
                    if not error and ERROR_LINE.search(line):
                        error = line.strip()
                    for text in [text for text in pending if text in line]:
                        say(f"{self.name}: {pending.pop(text)}")
            except BaseException:
                tool.kill()
                raise
        if tool.returncode < 0:
            error = error or f"its tool was killed by signal {-tool.returncode}"
        if tool.returncode:
            reason = error or f"exit status {tool.returncode}"
            raise SkySieveError(f"{self.name} failed: {reason} (see {self.log})")


@dataclass(frozen=True)
class Stages:
    """Each stage has a folder in `work` and a log in `logs`."""

    work: Path
    logs: Path

    def run(self, name: str, inputs: Iterable[str | Path], action: Callable[[Step], None]) -> Path:
        """Return the stage's folder, calling `action` unless it holds the intact results of these inputs."""
        folder = self.work / name
        key = digest(inputs)
        if (folder / STAMP).exists() and (folder / STAMP).read_text() == _stamp(key, folder):
            say(f"{name}: up to date")
            return folder
        step = Step(name, self.work.absolute() / f"{name}.partial", self.logs / f"{name}.log")
        shutil.rmtree(step.folder, ignore_errors=True)
        step.folder.mkdir(parents=True)
        self.logs.mkdir(parents=True, exist_ok=True)
        step.log.unlink(missing_ok=True)
        say(f"{name}: started")
        start = time.monotonic()
        action(step)
        (step.folder / STAMP).write_text(_stamp(key, step.folder))
        seconds = round(time.monotonic() - start)
        (step.folder / SECONDS).write_text(str(seconds))
        replace_folder(step.folder, folder)
        say(f"{name}: done in {seconds} s")
        return folder

    def seconds(self) -> dict[str, int]:
        """What each finished stage took when it last ran."""
        return {path.parent.name: int(path.read_text()) for path in sorted(self.work.glob(f"*/{SECONDS}"))}


def _stamp(key: str, folder: Path) -> str:
    return json.dumps({"inputs": key, "results": digest(_contents(folder))})
