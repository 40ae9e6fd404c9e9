"""Train a reader on a prepared folder."""

import argparse
import logging
from dataclasses import fields
from pathlib import Path
from typing import Any

from bidaf.config import PRESETS, WITH_ENCODER, WITHOUT_VECTORS, ModelConfig, TrainConfig, flag
from bidaf.runs import SAVE_DIR, checkpoint_file, new_run, run_to_resume
from preprocess.errors import printable
from preprocess.sources import PREPARED_DIR

log = logging.getLogger(__name__)

_SETTINGS = {"model": fields(ModelConfig), "training": fields(TrainConfig)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help=f"what setup wrote (default: {PREPARED_DIR})")
    add("--name", help="the run's name (default: preset and fusion, numbered if taken)")
    add("--save-dir", type=Path, default=SAVE_DIR, metavar="DIR", help="where runs live")
    add("--preset", choices=list(PRESETS), help="a set of the settings below (default: classic)")
    add("--device", default="auto", help="cpu, cuda or cuda:N; auto takes CUDA if there is one")
    add("--resume", action="store_true", help="go on with the named run, or else the newest")
    add(
        "--init",
        metavar="CHECKPOINT",
        help="fine-tune this file, or 'bundled' (default: random weights)",
    )
    add(
        "--save-seconds", type=float, default=120, metavar="S", help="time between saves of last.pt"
    )

    for title, settings in _SETTINGS.items():
        group = parser.add_argument_group(title)
        for setting in settings:
            name, kind = setting.name, type(setting.default)
            variants = {**PRESETS, "without vectors": WITHOUT_VECTORS, "--encoder": WITH_ENCODER}
            others = "".join(f"; {key}: {v[name]}" for key, v in variants.items() if name in v)
            options: dict[str, Any] = {"type": kind, "metavar": {int: "N", float: "X"}.get(kind)}
            if kind is bool:
                options = {"action": argparse.BooleanOptionalAction}
            default = "none" if setting.default == "" else setting.default
            about = f"{setting.metadata['help']} (default: {default}{others})"
            group.add_argument(flag(name), help=about, **options)


def run(arguments: argparse.Namespace) -> int:
    from bidaf.hardware import choose_device, tune_process
    from bidaf.training import start
    from bidaf.training.team import join_team
    from preprocess.folder import load_prepared

    tune_process()
    given, preset = _given_settings(arguments), arguments.preset or "classic"
    with join_team(choose_device(arguments.device)) as team:
        if not team.leads:
            logging.getLogger("bidaf").setLevel(logging.ERROR)
        if arguments.resume:
            folder = team.from_leader(lambda: run_to_resume(arguments.save_dir, arguments.name))
            asked = given | ({"preset": preset} if arguments.preset else {})
            run = start.resume(folder, arguments.data, asked, team)
        else:
            data_dir = arguments.data or PREPARED_DIR
            data = load_prepared(data_dir)
            if arguments.init:
                run = start.fine_tune(data, preset, given, team, checkpoint_file(arguments.init))
            else:
                run = start.from_scratch(data, preset, given, team)
            run.origin = {"data": str(data_dir), "preset": preset, "given": given}
            config = run.learner.model.config
            _warn_of_idle_flags(given, config)
            host = "encoder" if config.encoder else f"{preset}-{config.combine}"
            stem = ("tuned" if arguments.init else host) + "-qlsc" * config.qlsc
            folder = team.from_leader(lambda: new_run(arguments.save_dir, arguments.name, stem))

        weights = sum(weight.numel() for weight in run.learner.model.parameters())
        log.info(
            "Training %s from step %d of %d: %s weights on %s",
            *(folder, run.learner.step, len(run.batches), f"{weights:,}", team.device),
        )
        if signal := run.train(folder, arguments.save_seconds):
            log.warning("Stopped and saved at step %d; add --resume to go on", run.learner.step)
            return 128 + signal
        if team.leads:
            best = max(entry["f1"] for entry in run.history)
            print(f"{printable(str(folder / 'best.pt'))}: validation F1 {best:.2f}")
    return 0


def _warn_of_idle_flags(given: dict[str, Any], config: ModelConfig) -> None:
    for name in given:
        if name.startswith("qlsc_") and not config.qlsc:
            log.warning("%s does nothing without --qlsc", flag(name))
        if name.endswith("_pieces") and not config.encoder:
            log.warning("%s does nothing without --encoder", flag(name))


def _given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    names = [setting.name for settings in _SETTINGS.values() for setting in settings]
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if "combine" in given:
        given["combine"] = given["combine"].replace("/", "-")  # the report writes 80/20
    if given.get("max_steps") and not arguments.resume:
        given.setdefault("epochs", 0)  # alone, it sets the run's length, longer or shorter
    return given
