"""--include: running a user's own file, which adds to NETWORKS or FUSIONS."""

import argparse
import sys
import traceback
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from preprocess.support.errors import InputError, first_line


def add_include_flag(parser: argparse.ArgumentParser) -> None:
    about = "a file of yours that adds a network or a fusion; repeat it for more"
    parser.add_argument("--include", type=Path, action="append", metavar="FILE.py", help=about)


def include(path: Path) -> None:
    spec = spec_from_file_location(f"included_{path.stem}", path)
    if not (spec and spec.loader and path.is_file()):
        raise InputError(f"{path}: no such .py file")
    sys.modules[spec.name] = module = module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # so that it can import the files beside it
    try:
        spec.loader.exec_module(module)
    except Exception as error:  # the user's code may fail in any way
        raise InputError(fault_in(path, error)) from None


def fault_in(path: Path, error: Exception) -> str:
    """One line, with the last line of the user's file that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [each.lineno for each in frames if Path(each.filename).resolve() == path.resolve()]
    where = f"{path}, line {lines[-1]}" if lines else str(path)
    return f"{where}: {type(error).__name__}: {first_line(error)}"
