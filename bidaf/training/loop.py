"""A training run: steps, validation, checkpoints, and stopping safely."""

import logging
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from bidaf.checkpoint import Checkpoint, Network
from bidaf.config import TrainConfig
from bidaf.inference.ner import Weights
from bidaf.inference.reader import Reader
from bidaf.model.answer_type import AnswerTypeHead
from bidaf.model.batch import Collator
from bidaf.training.batching import Batches
from bidaf.training.dashboard import Dashboard
from bidaf.training.learner import Learner
from bidaf.training.team import Team
from bidaf.training.validation import validate
from preprocess.files import remove_partials
from preprocess.folder import Prepared

log = logging.getLogger(__name__)

MAX_VALIDATIONS = 20
DRAW_SECONDS = 10


class Run:
    def __init__(self, data: Prepared, model: Network, config: TrainConfig, team: Team) -> None:
        self.data, self.config, self.team = data, config, team
        self.batches = Batches(data, model.config, config)
        self.learner = Learner(model, config, len(self.batches), team)
        vectors = data.vocabulary.vectors.table
        self.collate = Collator(data.train.words, data.train_lexicon, vectors, team.device)
        # Once an epoch, unless epochs are so many that validation would be most of the run.
        per_epoch = self.batches.per_epoch
        self.validate_every = per_epoch * -(-len(self.batches) // (per_epoch * MAX_VALIDATIONS))
        self.history: list[dict[str, float]] = []  # one entry for each validation
        self.origin: dict[str, Any] = {}  # the caller's notes, saved with each checkpoint
        self.head: AnswerTypeHead | None = None
        self.threshold = 0.0  # this and the NER weights come from the latest validation
        self.ner_weights: Weights | None = None
        self._began = self._saved_at = self._drawn_at = time.monotonic()

    def restore(self, last: Checkpoint) -> None:
        self.head, self.threshold, self.ner_weights = last.head, last.threshold, last.ner_weights
        training = last.training
        self.learner.restore(training["step"], training["state"])
        self.history, self.origin = training["history"], training["origin"]
        self._began -= training["seconds"]

    def train(self, folder: Path, save_seconds: float) -> int:
        """Train to the end and return 0, or save and return the signal that asked to stop."""
        learner, total = self.learner, len(self.batches)
        with ExitStack() as stack:
            signals = stack.enter_context(_deferred_signals())
            hidden = None if self.team.leads else True
            bar = tqdm(total=total, initial=learner.step, unit="step", leave=False, disable=hidden)
            stack.enter_context(bar)
            dashboard = None
            if self.team.leads:
                dashboard = stack.enter_context(closing(Dashboard(folder, learner.step)))
                remove_partials(folder)
                self._save(folder / "last.pt")

            while learner.step < total:
                began, rate = time.perf_counter(), learner.learning_rate
                examples = self.batches[learner.step]
                loss = learner.learn(examples, self.collate)
                speed = len(examples) / (time.perf_counter() - began)
                bar.set_postfix(loss=f"{loss:.2f}", examples_per_s=f"{speed:.0f}", refresh=False)
                bar.update()

                # All processes stop after the same step, whichever of them got the signal.
                stop = self.team.total(torch.tensor(len(signals), device=self.team.device)).item()
                if dashboard:
                    dashboard.step(learner.step, loss, rate, speed)
                    due = learner.step % self.validate_every == 0 or learner.step == total
                    if due:
                        self._validate(folder, dashboard)
                    if stop or due or time.monotonic() - self._saved_at > save_seconds:
                        dashboard.flush()
                        self._save(folder / "last.pt")
                if stop and learner.step < total:
                    return signals[0] if signals else signal.SIGTERM
        return 0

    def _validate(self, folder: Path, dashboard: Dashboard) -> None:
        data, step = self.data, self.learner.step
        reader = Reader(self.learner.average, data.vocabulary)
        score, answers, self.threshold, ner_weights = validate(reader, data, self.head)
        self.ner_weights = ner_weights or self.ner_weights
        improved = all(score.f1 >= earlier["f1"] for earlier in self.history)
        seconds = time.monotonic() - self._began
        self.history.append({"step": step, "seconds": seconds, **score._asdict()})
        with tqdm.external_write_mode():
            log.info(
                "step %d of %d, %.1f minutes: validation EM %.2f, F1 %.2f%s%s",
                *(step, len(self.batches), seconds / 60, *score),
                f", abstaining under {self.threshold:.3g}" if self.threshold else "",
                " (best)" if improved else "",
            )
        if improved:
            self._save(folder / "best.pt")
        settings = asdict(reader.model.config) | asdict(self.config)
        dashboard.validation(step, score, settings)
        # Drawing takes a second or so, which a run of seconds should not pay at every epoch.
        if step == len(self.batches) or time.monotonic() - self._drawn_at > DRAW_SECONDS:
            dashboard.examples(step, reader, data, answers)
            self._drawn_at = time.monotonic()

    def _save(self, path: Path) -> None:
        training = {
            "config": asdict(self.config),
            "data": self.data.identity,
            "origin": self.origin,
            "step": self.learner.step,
            "seconds": time.monotonic() - self._began,
            "history": self.history,
        }
        if path.name == "last.pt":
            training["state"] = self.learner.state()
            self._saved_at = time.monotonic()
        fitted = self.threshold, self.head, self.ner_weights
        Checkpoint(self.learner.average, self.data.vocabulary, training, *fitted).save(path)


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM, to act on them between steps, when the state is whole."""
    received: list[int] = []
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
