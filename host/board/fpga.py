"""The `fpga` engine: the driver, on a board."""

from dataclasses import dataclass, fields
from pathlib import Path

from ..inference.bundle import SUFFIX, Bundle
from .build_folder import BUNDLE, BuildFolder, find_build
from .driver import Driver

#: AMD's kernels load bitstreams through this file. PYNQ knows a board by it too.
FPGA_MANAGER = Path("/sys/class/fpga_manager/fpga0/firmware")


def on_board() -> bool:
    return FPGA_MANAGER.exists()


@dataclass(frozen=True, repr=False, kw_only=True)
class BuiltBundle(Bundle):
    """A bundle that knows the build it was read from."""

    build: BuildFolder

    @classmethod
    def read(cls, build: BuildFolder) -> "BuiltBundle":
        bundle = Bundle.load(build.path / BUNDLE)
        return cls(**{field.name: getattr(bundle, field.name) for field in fields(Bundle)}, build=build)


def built_bundle(model: str | Path | None) -> Bundle:
    """Return the bundle that `--model` names on a board, where a name means its build at any tile size.

    `model` is a name, a build folder or a bundle file; with none, it is the build at hand.
    """
    if model is None:
        return BuiltBundle.read(find_build())
    path = Path(model)
    if path.name == BUNDLE:
        return BuiltBundle.read(BuildFolder.load(path.parent))
    if path.suffix == SUFFIX or path.is_file():
        return Bundle.load(path)
    if path.is_dir():
        return BuiltBundle.read(BuildFolder.load(path))
    return BuiltBundle.read(find_build(lambda build: build.model == str(model), f"build of {model}"))


class FpgaEngine(Driver):
    """The engine that loads a bundle's build into the fabric, and holds the fabric until it is closed."""

    def __init__(self, bundle: Bundle) -> None:
        # zynq.py needs POSIX, and every platform asks this module whether it is a board.
        from .zynq import ZynqBoard

        if isinstance(bundle, BuiltBundle):
            build = bundle.build
        else:
            name = f"build of {bundle.name} with the hash {bundle.hash[:16]}"
            build = find_build(lambda build: build.bundle_hash == bundle.hash, name)
        board = ZynqBoard(build)
        self.clock_mhz = board.clock_mhz
        super().__init__(board, bundle)
