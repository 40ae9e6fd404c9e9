"""Test the networks and fusions that a file of yours adds, with no download."""

import argparse
import logging
from pathlib import Path
from typing import Any

from bidaf.cli.include import fault_in, include
from preprocess.support.errors import InputError, printable

EXAMPLE = "bidaf check mine.py"
MAIN_FLAGS = ""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.py", help="it adds to NETWORKS or FUSIONS")


def run(arguments: argparse.Namespace) -> int:
    from bidaf.machine.torch_threads import one_thread
    from bidaf.model.embedding import FUSIONS
    from bidaf.networks import NETWORKS
    from bidaf.training.checks import CHECKS, Fault, Subject, sample_data

    tables: dict[str, dict[str, Any]] = {"network": NETWORKS, "combine": FUSIONS}
    before = {setting: table.copy() for setting, table in tables.items()}
    include(arguments.file)
    added = [
        (setting, name)
        for setting, table in tables.items()
        for name in table
        if table[name] is not before[setting].get(name)
    ]
    if not added:
        raise InputError(f'{arguments.file}: adds nothing; end it with NETWORKS["mine"] = Mine')
    logging.getLogger("bidaf").setLevel(logging.WARNING)
    data, status = sample_data(), 0
    for setting, name in added:
        print(printable(f"--{setting} {name}"))
        subject = Subject(data, {setting: name})
        for title, check in CHECKS.items():
            try:
                with one_thread():
                    check(subject)
                print(f"  ok    {title}", flush=True)
            except Exception as error:  # the user's code may fail in any way
                cause = error if isinstance(error, Fault) else fault_in(arguments.file, error)
                print(printable(f"  FAIL  {title}: {cause}"), flush=True)
                status = 1
                if title == "shapes":  # the other checks would only say the same
                    break
    return status
