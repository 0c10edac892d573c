"""Sets the Verilator options and environment that the benches and the simulated board share."""

from ..host.files import cache_folder
from ..hw.tools import tool_environment

#: Lint is a test of its own: FINN's sources and synthesised netlists do not pass it.
VERILATOR_OPTIONS = ("--assert", "--no-timing", "-Wno-fatal", "-Wno-lint", "-Wno-style", "--quiet")


def build_environment(optimisation: str, *make_settings: str) -> dict[str, str]:
    """Return the environment in which Verilator builds a simulator.

    conda-forge's Verilator names a C++ compiler that it does not install, so make is given the system's.
    """
    settings = [
        *("CXX=c++", "LINK=c++", "AR=ar", f"OPT_FAST={optimisation}", f"OPT_GLOBAL={optimisation}"),
        # Verilator's own library is most of a small build, and the same in each.
        "OBJCACHE=ccache",
        # Its own Python must ignore the PYTHONPATH that cocotb sets for ours.
        r"PYTHON3=python3\ -I",
        *make_settings,
    ]
    return {
        **tool_environment("verilator", "ccache"),
        "MAKEFLAGS": f"--silent -- {' '.join(settings)}",
        "CCACHE_DIR": str(cache_folder() / "objects"),
        "CCACHE_MAXSIZE": "200M",
    }
