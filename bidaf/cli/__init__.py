"""The `bidaf` command. Each module adds its flags, and imports torch only once it runs."""

import argparse
import atexit
import gc
import io
import logging
import os
import signal
import sys
from importlib import import_module
from types import ModuleType

from bidaf import __version__
from bidaf.cli.include import add_include_flag, include
from bidaf.cli.parser import Parser, command_parser
from bidaf.machine.memory import is_out_of_memory
from preprocess.support.errors import InputError, printable

log = logging.getLogger(__name__)

COMMANDS = [
    "setup",
    "train",
    "test",
    "ask",
    "compare",
    "runs",
    "explore",
    "export",
    "check",
    "generate",
    "adapt",
]
_WITHOUT_NETWORKS = {"runs", "check", "generate"}


class _PlainText(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def _command(name: str) -> ModuleType:
    return import_module(f"bidaf.cli.{name}")


def _overview() -> Parser:
    parser = Parser(prog="bidaf", description="Train and run BiDAF reading comprehension.")
    parser.add_argument("--help-all", action="help", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"bidaf {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        commands.add_parser(name, help=_command(name).__doc__)
    return parser


def _parsed(name: str, argv: list[str]) -> argparse.Namespace:
    shared = Parser(add_help=False, allow_abbrev=False)
    if name not in _WITHOUT_NETWORKS:
        add_include_flag(shared)
        # First, since a network in such a file may bring flags of its own.
        for path in shared.parse_known_args(argv)[0].include or []:
            include(path)
    # Intermixed, so that a flag may stand between a question and its files.
    return command_parser(name, _command(name), shared).parse_intermixed_args(argv)


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if not argv or argv[0] not in COMMANDS:
        _overview().parse_args(argv)  # prints the help, the version or an error, and exits
    arguments = argparse.Namespace()
    gc.set_threshold(100_000)  # imports and parsing make millions of objects, and few cycles
    atexit.register(gc.freeze)  # or Python would take a quarter of a second to free them
    if sys.stdout is None:  # it was closed before we began
        sys.stdout = io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):  # an answer may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainText())
    loggers = [logging.getLogger(package) for package in ("bidaf", "preprocess")]
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    try:
        arguments = _parsed(argv[0], argv[1:])
        return _command(argv[0]).run(arguments) or 0
    except InputError as error:
        log.error("error: %s", error)
    except BrokenPipeError:  # piped into `head`; keep Python from complaining again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        log.error("error: %s", f"{error.filename}: {error.strerror}" if error.filename else error)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        advice = "; try a smaller --batch-size" if "batch_size" in arguments else ""
        log.error("error: out of memory%s", advice)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
    return 1
