"""Installs Verilator, ccache, Yosys and GNU patch into the user's cache, with no need for root or conda."""

import asyncio
import os
import sys
from pathlib import Path

from filelock import FileLock

from ..host.errors import SkySieveError
from ..host.files import cache_folder

CONDA_PACKAGES = {"verilator": "5.052", "yosys": "0.69", "ccache": "4.11.3", "patch": "2.8"}


def conda_tool(name: str) -> Path:
    """Return the path of a program named in CONDA_PACKAGES, and install it on first use."""
    version = CONDA_PACKAGES[name]
    prefix = cache_folder() / f"{name}-{version}"
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "installed").exists():
            print(f"Installing {name} {version} into {prefix}", file=sys.stderr)
            asyncio.run(_install(f"{name}={version}", prefix))
            (prefix / "installed").touch()
    return prefix / "bin" / name


def tool_environment(*names: str) -> dict[str, str]:
    """Return the environment with these tools on the PATH, where Verilator's makefiles look for them."""
    folders = [str(conda_tool(name).parent) for name in names]
    return {**os.environ, "PATH": os.pathsep.join([*folders, os.environ.get("PATH", "")])}


async def _install(spec: str, prefix: Path) -> None:
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)
    except Exception as error:  # rattler's errors share no base class
        raise SkySieveError(f"could not install {spec} from conda-forge: {error}") from error
