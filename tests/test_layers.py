"""Each folder imports only from those below it."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["host", "scenes", "models", "quant", "hw", "sim", "workflows", "cli"]


def imported_modules(path):
    package = ".".join(["skysieve", *path.relative_to(ROOT).parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield resolve_name("." * node.level + (node.module or ""), package)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_imports_run_one_way(layer):
    forbidden = tuple(f"skysieve.{above}" for above in LAYERS[LAYERS.index(layer) + 1 :])
    if layer in ("host", "scenes"):
        forbidden += ("torch", "brevitas", "finn")
    imports = [
        (path.name, module) for path in (ROOT / layer).rglob("*.py") for module in imported_modules(path)
    ]
    assert imports
    assert [pair for pair in imports if pair[1].startswith(forbidden)] == []


#: From the bottom up. Each imports only from those before it.
HOST = [
    *("errors", "files", "detections", "imaging", "io", "inference", "board", "astrometry", "tracking"),
    *(
        "solving",
        "orbits",
        "config",
        "record",
        "writers",
        "stages",
        "pipeline",
        "detector",
        "web",
        "run",
        "stream",
    ),
    *("bundle", "frames"),  # names that the manual shows
]


def test_the_host_has_these_packages_and_few_loose_files():
    files = list((ROOT / "host").glob("*.py"))
    packages = [path.parent for path in (ROOT / "host").glob("*/__init__.py")]
    assert {path.stem for path in files + packages} == {"__init__", *HOST} and len(files) <= 10


@pytest.mark.parametrize("part", HOST)
def test_the_hosts_imports_run_one_way(part):
    paths = [*(ROOT / "host").glob(f"{part}.py"), *(ROOT / "host" / part).rglob("*.py")]
    modules = (module.split(".") for path in paths for module in imported_modules(path))
    used = {words[2] for words in modules if words[:2] == ["skysieve", "host"] and len(words) > 2}
    assert paths and used <= set(HOST[: HOST.index(part) + 1])
