"""Lets FINN run as a library, although it expects to own the environment, stdout and a build folder."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from finn.util.logging import log
from finn.util.settings import get_settings

from .patching import patched_copy


@contextmanager
def finn_session() -> Iterator[Path]:
    """Yield a temporary build folder, with FINN silenced and reading a patched copy of its RTL library.

    On exit the folder is deleted, and the environment and FINN's settings are restored.
    """
    with (
        TemporaryDirectory(prefix="skysieve-finn-") as folder,
        patch.dict(os.environ, FINN_BUILD_DIR=folder),
        patch("finn.util.settings._SETTINGS", None),
        patch.object(log, "disabled", True),
        redirect_stdout(io.StringIO()),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        settings = get_settings()
        settings.finn_rtllib = str(patched_copy(Path(settings.finn_rtllib), Path(folder, "finn-rtllib")))
        yield Path(folder)
