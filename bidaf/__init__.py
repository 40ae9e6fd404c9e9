"""BiDAF reading comprehension: `Reader.load().answer(question, passage)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bidaf.answer_types.explanation import explain
    from bidaf.inference.reader import Reader
    from bidaf.inference.reading import Answer
    from bidaf.model.qlsc import QLSC

__all__ = ["QLSC", "Answer", "Reader", "explain"]
_MODULES = {
    "QLSC": "model.qlsc",
    "Answer": "inference.reading",
    "Reader": "inference.reader",
    "explain": "answer_types.explanation",
}


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `--help` should not wait for.
    if name in _MODULES:
        return getattr(import_module(f"bidaf.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'bidaf' has no attribute {name!r}")
