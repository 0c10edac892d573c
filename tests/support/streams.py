"""Running `stream.py` as its own process, or a followed folder in this one."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import skysieve
from skysieve.cli.main import main

STREAM = Path(skysieve.__file__).parent / "host" / "stream.py"
#: Made-up frames have no stars to judge, and one small model is quickest.
POINTS = ("--model", "fullres-lite", "--stars", "trails")


def wait_for(condition, seconds=120, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result


def text_of(path):
    return Path(path).read_text() if Path(path).exists() else ""


@contextmanager
def streaming(*arguments, **options):
    """Its messages go to stream.log in the current folder."""
    with Path("stream.log").open("w") as log:
        command = [sys.executable, STREAM, *arguments]
        with subprocess.Popen(command, stderr=log, **options) as process:
            try:
                yield process
            finally:
                process.kill()


def follow(arguments, camera):
    """Run `skysieve stream` while `camera` runs beside it, then press Ctrl-C. Returns the exit status."""
    errors, usual, ended = [], signal.getsignal(signal.SIGINT), threading.Event()

    def run_camera():
        wait_for(lambda: ended.is_set() or signal.getsignal(signal.SIGINT) is not usual)
        try:
            camera()
        except BaseException as error:
            errors.append(error)
        if not ended.is_set():
            os.kill(os.getpid(), signal.SIGINT)

    thread = threading.Thread(target=run_camera)
    thread.start()
    status = main(["stream", *arguments])
    ended.set()
    thread.join()
    if errors:
        raise errors[0]
    return status
