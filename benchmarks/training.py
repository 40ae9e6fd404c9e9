"""Training steps alone: python -m benchmarks.training PREPARED PRESET NETWORK STEPS CHECKPOINT."""

import json
import sys
import time
from pathlib import Path

import torch

from bidaf.machine.devices import choose_device
from bidaf.machine.memory import refresh_heap, tune_process
from bidaf.model.lstm import BiLSTM
from bidaf.storage.checkpoint import Checkpoint
from bidaf.training.loop import REFRESH_STEPS
from bidaf.training.parallel.processes import Processes
from bidaf.training.start import from_scratch
from preprocess.folder import load_prepared


def matrix_rate(device: torch.device) -> float:
    """Operations a second in the best of some large float32 products."""
    size, times = 2048, []
    matrix = torch.randn(size, size, device=device)
    for _ in range(10):
        began = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - began)
    return 2 * size**3 / min(times)


def main(prepared: str, preset: str, network: str, steps: str, checkpoint: str) -> None:
    tune_process()
    device, data = choose_device(), load_prepared(Path(prepared))
    # Whole passages and equal batches, as the peers are timed.
    settings = {"network": network, "epochs": 1, "batch_size": 64, "excerpts": 0.0}
    run = from_scratch(data, preset, settings, Processes(device))
    operations = []

    def count(layer: BiLSTM, inputs: tuple[torch.Tensor, torch.Tensor]) -> None:
        """A multiply and an add for each weight and real token; twice more going backward."""
        weights = sum(weight.numel() for weight in layer.parameters() if weight.dim() == 2)
        operations.append(6 * weights * inputs[1].sum())

    for layer in run.trainer.model.modules():
        if isinstance(layer, BiLSTM):
            layer.register_forward_pre_hook(count)

    examples, began = 0, time.perf_counter()
    for step in range(min(int(steps) or len(run.batches), len(run.batches))):
        batch = run.batches[step]
        run.trainer.train_step(batch)
        if step % REFRESH_STEPS == 0:
            refresh_heap()
        examples += len(batch)
    seconds = time.perf_counter() - began
    Checkpoint(run.trainer.average, data.vocabulary, {}).save(Path(checkpoint))
    rate = float(sum(operations)) / seconds
    print(json.dumps([examples / seconds, rate / 1e9, matrix_rate(device) / 1e9]))


if __name__ == "__main__":
    main(*sys.argv[1:])
