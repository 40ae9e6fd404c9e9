"""A training run: steps, validation, checkpoints, and stopping safely."""

import logging
import math
import signal
import time
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NoReturn

import torch
from tqdm import tqdm

from bidaf.config import TrainConfig, flat_settings
from bidaf.inference.predictor import Predictor
from bidaf.machine.devices import forget_shapes
from bidaf.machine.memory import refresh_heap
from bidaf.model.base import Network
from bidaf.storage.checkpoint import Checkpoint
from bidaf.storage.contents import Fitted
from bidaf.storage.run_summaries import best_of
from bidaf.training.batching import Batches
from bidaf.training.calibration import MIN_QUESTIONS
from bidaf.training.parallel.processes import Processes
from bidaf.training.parallel.trainers import trainer_for
from bidaf.training.progress import Progress
from bidaf.training.run_data import keep_data, release_data
from bidaf.training.stopping import StopRequests
from bidaf.training.tensorboard_log import TensorBoardLog
from bidaf.training.validation import Validator
from preprocess.folder import Prepared
from preprocess.support.errors import InputError

log = logging.getLogger(__name__)

MAX_VALIDATIONS = 20
SAVE_SECONDS = 120
DRAW_SECONDS = 10
REFRESH_STEPS = 25  # giving back the heap's holes costs a third of a step
GPU_REPORT_STEPS = 20  # a report waits for the GPU


class Run:
    def __init__(
        self, data: Prepared, model: Network, config: TrainConfig, processes: Processes
    ) -> None:
        self.data, self.config, self.processes = data, config, processes
        self.batches = Batches(data, model, config)
        model.to(processes.device)
        self.trainer = trainer_for(
            processes, model, self.batches.collate, config, len(self.batches)
        )
        self.validator = Validator(data, config)
        # Once an epoch, unless epochs are so many that validation would be most of the run.
        per_epoch = self.batches.per_epoch
        epochs_apart = math.ceil(len(self.batches) / (per_epoch * MAX_VALIDATIONS))
        self.validate_every = per_epoch * epochs_apart
        self.history: list[dict[str, float]] = []  # one entry for each validation
        self.origin: dict[str, Any] = {}  # the caller's notes, saved with each checkpoint
        self.fitted = Fitted()
        self._stop, self._save_took = StopRequests(), 0.0
        self._began = self._saved_at = self._drawn_at = time.monotonic()

    def restore(self, last: Checkpoint) -> None:
        training = last.training
        self.trainer.restore(training["step"], training["state"])
        self.fitted, self.history, self.origin = (
            last.fitted,
            training["history"],
            training["origin"],
        )
        self._began -= training["seconds"]

    def train(self, folder: Path, save_seconds: float | None = None) -> int:
        """Train to the end and return 0, or save and return the signal that asked to stop."""
        trainer, total = self.trainer, len(self.batches)
        self._introduce(folder)
        with ExitStack() as stack:
            stack.enter_context(self._stop.collected())
            board = None  # only the main process has one, and only it validates and saves
            if self.processes.is_main:
                self._save(folder / "last.pt")  # first: from here on, the run can be resumed
                keep_data(self.data, folder)
                board = stack.enter_context(closing(TensorBoardLog(folder, trainer.step)))
            progress = stack.enter_context(closing(Progress(trainer.step, total, board)))

            while True:
                if board and self._validation_due() and self._validate(folder, board):
                    self._saved_at = -math.inf
                if trainer.step == total or self._asked_to_stop():
                    break
                if board and time.monotonic() - self._saved_at > self._pause(save_seconds):
                    board.flush()
                    self._save(folder / "last.pt")
                self._take_steps(progress)

            if board:
                board.flush()
                self._save(folder / "last.pt")
        if trainer.step == total and not (board and self._validation_due()):
            if board:
                release_data(folder)
                if self.best["step"] == 0:
                    log.warning("No step matched the starting model, so best.pt holds its weights")
            return 0
        return self._stop.signals[0] if self._stop.signals else signal.SIGTERM

    @property
    def best(self) -> dict[str, float]:
        """The validation of best.pt."""
        return best_of(self.history, self.config.best_by_loss)

    def _introduce(self, folder: Path) -> None:
        weights = sum(weight.numel() for weight in self.trainer.model.parameters())
        log.info(
            "Training %s from step %d of %d: %s weights on %s",
            *(folder, self.trainer.step, len(self.batches), f"{weights:,}", self.processes.device),
        )
        if obstacle := self.validator.calibrator.obstacle:
            log.warning("This reader will have no confidence, and cannot doubt: %s", obstacle)
        labelled = sum(golds is not None for golds in self.data.dev_answers)
        if self.origin.get("init") and labelled < MIN_QUESTIONS:
            log.warning(
                "%d validation questions are too few to tell a better model from a lucky one; "
                "give setup.py a --dev file with %d or more",
                *(labelled, MIN_QUESTIONS),
            )

    def _pause(self, asked: float | None) -> float:
        """Between saves. Large vectors take long to write, so they are written less often."""
        return max(SAVE_SECONDS, 50 * self._save_took) if asked is None else asked

    def _take_steps(self, progress: Progress) -> None:
        """One step on the CPU. On a GPU several, unless a validation or the end comes first."""
        trainer = self.trainer
        progress.restart_clock()
        for _ in range(1 if self.processes.device.type == "cpu" else GPU_REPORT_STEPS):
            examples, learning_rate = self.batches[trainer.step], trainer.schedule.get_last_lr()[0]
            progress.add(trainer.train_step(examples), float(learning_rate), len(examples))
            if trainer.step % REFRESH_STEPS == 0:
                refresh_heap()
                forget_shapes(self.processes.device)
            if trainer.step % self.validate_every == 0 or trainer.step == len(self.batches):
                break
        if (loss := progress.show()) is not None:
            self._diverged(progress.step + 1, f"the loss is {loss}")

    def _asked_to_stop(self) -> bool:
        """All processes stop after the same step, whichever of them got the signal."""
        if self.processes.size == 1:
            return bool(self._stop.signals)
        count = torch.tensor(len(self._stop.signals), device=self.processes.device)
        return bool(self.processes.total(count))

    def _validation_due(self) -> bool:
        step = self.trainer.step
        if self.history and self.history[-1]["step"] == step:
            return False
        if step == 0:  # a fine-tuned model has to match the one that it began as
            return bool(self.origin.get("init"))
        return step % self.validate_every == 0 or step == len(self.batches)

    def _validate(self, folder: Path, board: TensorBoardLog) -> bool:
        """False if it was interrupted. It is then still due when the run resumes."""
        self._check_weights()
        step, reader = self.trainer.step, Predictor(self.trainer.average, self.data.vocabulary)
        try:
            with self._stop.interruptible():
                figures, loss, answers, self.fitted = self.validator(reader, self.fitted)
        except KeyboardInterrupt:
            return False
        seconds, least = time.monotonic() - self._began, self.fitted.min_presence
        self.history.append({"step": step, "seconds": seconds, "loss": loss, **figures})
        improved = self.best is self.history[-1]
        answerable = figures.get("answerable_f1")
        with tqdm.external_write_mode():
            log.info(
                "step %d of %d, %.1f minutes: validation loss %.2f, EM %.2f, F1 %.2f%s%s%s",
                *(step, len(self.batches), seconds / 60, loss),
                *(figures["exact_match"], figures["f1"]),
                f" ({answerable:.2f} on answerable questions)" if answerable is not None else "",
                f", abstaining under a presence of {least:.3g}" if least else "",
                " (best)" if improved else "",
            )
        if improved:
            self._save(folder / "best.pt")
        board.validation(step, figures, loss, flat_settings(reader.model.config, self.config))
        # Drawing takes a second or so, which a run of seconds should not pay at every epoch.
        if step == len(self.batches) or time.monotonic() - self._drawn_at > DRAW_SECONDS:
            board.examples(step, reader, self.data, answers)
            self._drawn_at = time.monotonic()
        return True

    def _save(self, path: Path) -> None:
        self._check_weights()
        training = {
            "config": asdict(self.config),
            "data": self.data.identity,
            "origin": self.origin,
            "step": self.trainer.step,
            "steps": len(self.batches),
            "seconds": time.monotonic() - self._began,
            "history": self.history,
        }
        if path.name == "last.pt":
            training["state"] = self.trainer.state()
        fitted, began = self.fitted, time.monotonic()
        if not self.history or self.history[-1]["step"] != self.trainer.step:
            fitted = replace(fitted, calibration=None)  # it suits other weights
        Checkpoint(self.trainer.average, self.data.vocabulary, training, fitted).save(path)
        self._save_took = time.monotonic() - began
        if path.name == "last.pt":
            self._saved_at = time.monotonic()

    def _check_weights(self) -> None:
        if not torch.nn.utils.get_total_norm(self.trainer.model.parameters()).isfinite():
            self._diverged(self.trainer.step, "the weights are no longer finite")

    def _diverged(self, step: int, cause: str) -> NoReturn:
        raise InputError(
            f"training diverged at step {step}: {cause}. The saved checkpoints are from before "
            f"that. Try a --learning-rate below {self.config.learning_rate:g}"
        )
