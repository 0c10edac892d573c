"""Failures that the user can act on. Commands print these as one line, with no traceback."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager


class SkySieveError(Exception):
    """An error for the user. Its message names the cause and, where there is one, the cure."""


def check_name(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise SkySieveError(f"no {what} is named {name!r}; choose from {', '.join(known)}")


@contextmanager
def needs_extra(extra: str, job: str) -> Iterator[None]:
    """Wrap the imports of an optional part, so that a missing library names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SkySieveError(
            f"{job} needs {error.name}, from the '{extra}' extra: run pip install '.[{extra}]' in a checkout"
        ) from error


@contextmanager
def needs_package(package: str, job: str) -> Iterator[None]:
    """Wrap the import of a library that a board's install leaves out, so that its absence is named."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SkySieveError(f"{job} needs {package}: run pip install --no-deps {package}") from error


#: What a caller does with a file or frame that fails, so that the rest can go on.
OnError = Callable[[SkySieveError], None]


def raise_error(error: SkySieveError) -> None:
    raise error
