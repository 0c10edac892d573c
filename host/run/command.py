"""Turns a command's errors and signals into messages and an exit status."""

import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from ..errors import SkySieveError


def complain(problem: object) -> None:
    print(f"skysieve: {problem}", file=sys.stderr)


def exit_status(job: Callable[[], int]) -> int:
    # Unwinding stops the board's DMA before its buffers are freed.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return job()
    except SkySieveError as error:
        complain(error)
        return 1
    except BrokenPipeError:
        # As the `signal` module's manual advises, so that the flush at exit does not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)


class Interruption:
    """A context in which the first Ctrl-C or SIGTERM only sets `status`, so that the job can end in order.

    A second one stops the job at once.
    """

    def __init__(self) -> None:
        self.status = 0
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> "Interruption":
        self._previous = {
            number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)
        }
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: object) -> None:
        self.status = 128 + number
        self.__exit__()
