"""Applies the files in `hw/patches/` to a copy of FINN's RTL library. Each opens with its reason."""

import shutil
import subprocess
from pathlib import Path

from ...host.errors import SkySieveError
from ..tools import conda_tool

PATCHES = Path(__file__).parents[1] / "patches"
#: A hunk must match all its context, and GNU patch must neither ask a question nor reverse a patch.
PATCH_OPTIONS = ("--strip=1", "--fuzz=0", "--force", "--no-backup-if-mismatch")


def patched_copy(library: Path, copy: Path) -> Path:
    """Copy FINN's RTL `library` to the new folder `copy`, patch the copy, and return its path.

    The patches are applied in the order of their names. One that does not apply raises a SkySieveError.
    """
    shutil.copytree(library, copy)
    command = [str(conda_tool("patch")), *PATCH_OPTIONS]
    for patch in sorted(PATCHES.glob("*.patch")):
        done = subprocess.run(
            [*command, "--input", patch],
            cwd=copy,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode:
            raise SkySieveError(
                f"the patch {patch.name} does not apply to the installed FINN; install the version of "
                f"finn-plus that SkySieve requires. GNU patch said: {'; '.join(done.stdout.splitlines())}"
            )
    return copy
