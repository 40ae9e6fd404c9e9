"""BiDAF reading comprehension: `Reader.load().answer(question, passage)`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bidaf.inference.reader import Answer, Reader

__all__ = ["Answer", "Reader"]


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `--help` should not wait for.
    if name in __all__:
        from bidaf.inference import reader

        return getattr(reader, name)
    raise AttributeError(f"module 'bidaf' has no attribute {name!r}")
