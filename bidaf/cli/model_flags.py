"""The flags that choose a reader, shared by `test` and `ask`."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from bidaf.runs import SAVE_DIR, default_checkpoint

if TYPE_CHECKING:
    from bidaf import Reader

log = logging.getLogger(__name__)


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--checkpoint",
        metavar="FILE",
        help="a checkpoint, a run's folder or 'bundled' "
        "(default: the newest run's best.pt, or else the bundled reader)",
    )
    add("--save-dir", type=Path, default=SAVE_DIR, metavar="DIR", help="where to look for runs")
    add("--ner-filter", action="store_true", help="prefer spans with the kind of entity asked for")
    add("--ner-model", default="en_core_web_lg", metavar="NAME", help="--ner-filter's spaCy model")
    add("--batch-size", type=int, default=64, metavar="N", help="most questions read at once")
    add("--device", default="auto", help="cpu, cuda or cuda:N; auto takes CUDA if there is one")


def load_reader(arguments: argparse.Namespace) -> "Reader":
    from bidaf import Reader
    from bidaf.hardware import tune_process

    tune_process()
    reader = Reader.load(
        arguments.checkpoint or default_checkpoint(arguments.save_dir),
        device=arguments.device,
        ner_model=arguments.ner_model if arguments.ner_filter else None,
        batch_size=arguments.batch_size,
    )
    if arguments.checkpoint:
        log.info("Using the checkpoint %s", arguments.checkpoint)
    return reader
