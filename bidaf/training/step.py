"""One training step, and the state that it changes."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from bidaf.config import TrainConfig
from bidaf.inputs.batch import Collate, Output
from bidaf.machine.devices import bfloat16, can_use_bf16
from bidaf.model.base import Network, to_tensors
from bidaf.model.loss import teacher_loss
from bidaf.training.example import Example, padded_chances

WARM_UP_STEPS = 100
MAX_GRADIENT_NORM = 5.0


class Trainer:
    def __init__(self, model: Network, collate: Collate, config: TrainConfig, steps: int) -> None:
        self.model, self.collate, self.config = model.train(), collate, config
        self.step, self.steps = 0, steps
        self.bf16 = config.bf16 and can_use_bf16(model.device)
        self.optimizer = torch.optim.AdamW(
            model.parameters(),
            lr=config.learning_rate,
            betas=(0.9, 0.98),
            weight_decay=config.weight_decay,
            fused=True,
        )
        self.schedule = LambdaLR(self.optimizer, self.share_of_rate)
        # A moving average of the weights, which validation scores and checkpoints keep.
        self.average = copy.deepcopy(model).to(model.device).eval().requires_grad_(False)

    def train_step(self, examples: list[Example]) -> Tensor:
        """Learn from one batch. Returns its mean loss."""
        torch.manual_seed(self.seed())
        self.optimizer.zero_grad()
        loss = self.backward(examples)
        nn.utils.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM)
        self.optimizer.step()
        self.schedule.step()
        self.step += 1
        self.update_average()
        return loss.detach()

    def backward(self, examples: list[Example]) -> Tensor:
        """Set each weight's `.grad`. The trainers in parallel/ share this work out."""
        loss = self.loss(self.model, examples) / len(examples)
        loss.backward()
        return loss

    def loss(self, model: nn.Module, examples: list[Example]) -> Tensor:
        """Summed over the examples."""
        device = self.model.device
        batch = self.collate([e.passage for e in examples], [e.question for e in examples])
        targets = to_tensors(np.array([e.target for e in examples], np.int64), device)  # (B, 2)
        with bfloat16(model, device, self.bf16):
            output: Output[Tensor] = model(to_tensors(batch, device))
        losses = self.model.loss(output, targets, [e.id for e in examples])  # (B,)
        if any(e.teacher is not None for e in examples):
            chances = to_tensors(padded_chances(examples, output.logits.size(2)), device)
            taught = teacher_loss(output.logits, chances, self.config.teacher_temperature)
            losses = torch.lerp(losses.float(), taught, self.config.teacher_weight)
        return losses.sum()

    def share_of_rate(self, step: int) -> float:
        """The learning rate warms up, stays flat until half way, then falls to zero."""
        warm_up = (step + 1) / min(WARM_UP_STEPS, 1 + self.steps // 10)
        return min(warm_up, 1, 2 * (1 - step / self.steps))

    def seed(self, *more: int) -> int:
        """Dropout is seeded by its place in the run, so resuming needs no saved random state."""
        place = [self.config.seed, self.step, *more]
        return int(np.random.SeedSequence(place).generate_state(1)[0])

    @torch.no_grad()
    def update_average(self) -> None:
        if self.config.keep_start:  # so that decay ** steps of the starting weights remain
            decay = self.config.keep_start ** (1 / self.steps)
        else:  # it forgets quickly at first, or a random start would linger in it
            decay = min(self.config.average_decay, self.step / (self.step + 9))
        # Not torch's AveragedModel, which waits for a GPU at every step.
        torch._foreach_lerp_([*self.average.parameters()], [*self.model.parameters()], 1 - decay)
        for mean, buffer in zip(self.average.buffers(), self.model.buffers(), strict=True):
            mean.copy_(buffer)

    def state(self) -> dict[str, Any]:
        """The optimiser's moments go by name, so that reordering layers cannot mix them up."""
        moments = self.optimizer.state
        named = {name: moments[w] for name, w in self.model.named_parameters() if w in moments}
        return {"weights": self.model.state_dict(), "optimizer": named}

    def restore(self, step: int, state: dict[str, Any]) -> None:
        """Go on from a saved step. The average is the model that this trainer began with."""
        self.step = step
        self.model.load_state_dict(state["weights"])
        number = {name: i for i, (name, _) in enumerate(self.model.named_parameters())}
        moments = {number[name]: copy.deepcopy(each) for name, each in state["optimizer"].items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.schedule = LambdaLR(self.optimizer, self.share_of_rate, last_epoch=step - 1)
