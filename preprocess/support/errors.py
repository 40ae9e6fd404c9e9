"""The one error that users can mend, and the way to show them text safely."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


class InputError(ValueError):
    """A file, flag or argument is at fault. The message is one line that names the cause."""


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put `place` before any InputError, so that nested records spell out where it arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def first_line(error: BaseException) -> str:
    """Of a library's error, which may run to pages."""
    return str(error).strip().partition("\n")[0]


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal shows them and does not obey them."""
    return "".join(
        char if char.isprintable() else " " if char.isspace() else ascii(char)[1:-1]
        for char in text
    )


def some_of(names: list[str], shown: int = 5) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def imported(module: str, purpose: str, extra: str) -> Any:
    """A heavy package, or else the line that installs it."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f'{purpose} needs the `{extra}` extra: pip install ".[{extra}]" in the checkout'
        ) from None
