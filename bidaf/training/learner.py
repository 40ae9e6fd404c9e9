"""One optimiser step, and the state that it changes."""

import copy
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from bidaf.checkpoint import Network
from bidaf.config import TrainConfig
from bidaf.hardware import refresh_heap
from bidaf.model.batch import Collator
from bidaf.model.dropout import seeded_dropout
from bidaf.model.output import span_loss
from bidaf.training.batching import Example
from bidaf.training.team import Team
from bidaf.workers import side_by_side, split, worker_count
from preprocess.errors import InputError

WARM_UP_STEPS = 100
REFRESH_STEPS = 25  # giving back the heap's holes costs a third of a step
MAX_GRADIENT_NORM = 5.0
TOKENS_PER_PART = 2_600  # at hidden size 100, the backward pass keeps about 120 KB for each


class Learner:
    def __init__(self, model: Network, config: TrainConfig, total_steps: int, team: Team) -> None:
        self.model = model.to(team.device).train()
        self.average = copy.deepcopy(model).to(team.device).eval().requires_grad_(False)
        self.config, self.total_steps, self.team = config, total_steps, team
        self.step = 0
        self.optimizer = torch.optim.AdamW(
            model.parameters(), betas=(0.9, 0.98), weight_decay=config.weight_decay, fused=True
        )
        self._network: Any = team.wrap(model)

    @property
    def learning_rate(self) -> float:
        """Warm up, stay flat until half way, then fall to zero."""
        warm_up = (self.step + 1) / min(WARM_UP_STEPS, 1 + self.total_steps // 10)
        return self.config.learning_rate * min(warm_up, 1, 2 * (1 - self.step / self.total_steps))

    def learn(self, examples: list[Example], collate: Collator) -> float:
        """Take a step on a batch that the whole team shares. Returns its mean loss."""
        self.optimizer.zero_grad()
        loss = self._backward(examples, collate)
        norm = torch.nn.utils.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM).item()
        if not np.isfinite(loss + norm):
            self._diverged(f"the loss is {loss:.4g} and its gradient's norm {norm:.4g}")
        self.optimizer.param_groups[0]["lr"] = self.learning_rate
        self.optimizer.step()
        if not torch.nn.utils.get_total_norm(self.model.parameters()).isfinite():
            self._diverged("the weights are no longer finite")
        self.step += 1
        if self.step % REFRESH_STEPS == 0:
            refresh_heap()

        # The average forgets quickly at first, or the random start would linger in it.
        decay = min(self.config.average_decay, self.step / (self.step + 9))
        for mean, weight in zip(self.average.parameters(), self.model.parameters(), strict=True):
            mean.lerp_(weight.detach(), 1 - decay)
        return loss

    def _diverged(self, cause: str) -> NoReturn:
        raise InputError(
            f"training diverged at step {self.step + 1}: {cause}. The saved checkpoints are from "
            f"before that. Try a --learning-rate below {self.config.learning_rate:g}"
        )

    def _backward(self, examples: list[Example], collate: Collator) -> float:
        team = self.team
        share = examples[team.rank :: team.size]
        weight = 1 / len(examples) if share else 0.0
        # A process with no share still runs one example, at no weight, or the others would wait.
        share = sorted(share or examples[:1], key=lambda example: len(example.passage))
        # A pretrained encoder draws its dropout from torch's one generator, so it takes no threads.
        threaded = team.size == 1 and not self.model.config.encoder
        workers = worker_count(team.device) if threaded else 1
        lengths = [max(len(example.passage), len(example.question)) for example in share]
        parts = split(lengths, TOKENS_PER_PART, team.device, workers)

        def loss_of(part: slice) -> Tensor:
            # Seeded by its place in the run, so that resuming needs no saved random state.
            place = [self.config.seed, self.step, team.rank, part.start]
            seed = int(np.random.SeedSequence(place).generate_state(1)[0])
            batch = collate([e.passage for e in share[part]], [e.question for e in share[part]])
            targets = torch.tensor([e.target for e in share[part]], device=team.device)
            if self.model.config.encoder:
                torch.manual_seed(seed)
            with seeded_dropout(seed, team.device):
                return span_loss(self._network(batch).logits, targets) * weight

        if threaded:
            return self._backward_in_threads(loss_of, parts, workers).item()
        total = torch.zeros((), device=team.device)
        for part in parts:  # the processes exchange gradients once, during the last part
            with nullcontext() if part == parts[-1] or team.size == 1 else self._network.no_sync():
                loss = loss_of(part)
                (loss * team.size).backward()  # the exchange takes a mean, not a sum
            total += loss.detach()
        return team.total(total).item()

    def _backward_in_threads(
        self, loss_of: Callable[[slice], Tensor], parts: list[slice], workers: int
    ) -> Tensor:
        """Adds the parts' gradients in order, not as they finish, to repeat bit for bit."""
        parameters = list(self.model.parameters())

        def differentiate(part: slice) -> tuple[Tensor, tuple[Tensor, ...]]:
            loss = loss_of(part)
            return loss.detach(), torch.autograd.grad(loss, parameters)

        total = torch.zeros((), device=self.team.device)
        sums = [torch.zeros_like(parameter) for parameter in parameters]
        for loss, gradients in side_by_side(differentiate, parts, workers):
            total += loss
            for so_far, gradient in zip(sums, gradients, strict=True):
                so_far.add_(gradient)
        for parameter, gradient in zip(parameters, sums, strict=True):
            parameter.grad = gradient
        return total

    def state(self) -> dict[str, Any]:
        return {"weights": self.model.state_dict(), "optimizer": self.optimizer.state_dict()}

    def restore(self, step: int, state: dict[str, Any]) -> None:
        """Go on from a saved step. The average is the model that this learner began with."""
        self.step = step
        self.model.load_state_dict(state["weights"])
        self.optimizer.load_state_dict(copy.deepcopy(state["optimizer"]))
