"""Silences the libraries that read cameras' headers, whose many warnings do not help the user."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

#: Warning filters belong to the whole process, so two threads must not swap them at once.
_FILTERS = threading.RLock()


@contextmanager
def quietly() -> Iterator[None]:
    with _FILTERS, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # astropy logs its advice to standard output, where the rows go.
        previous = logging.root.manager.disable
        logging.disable(logging.WARNING)
        try:
            yield
        finally:
            logging.disable(previous)
