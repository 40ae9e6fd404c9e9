"""Choosing a device, and asking what it can do."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from preprocess.support.errors import InputError, first_line

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)


def choose_device(name: str = "auto") -> "torch.device":
    import torch

    automatic = name == "auto"
    if automatic:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        # Run a kernel: torch reports CUDA even where it was built with none for the card.
        torch.ones(1, device=device).add(1).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = first_line(error)
        if not automatic:
            raise InputError(
                f"the device {name!r} is not available here ({cause}); try cpu"
            ) from None
        log.warning("Using the CPU, as this torch cannot run on the GPU (%s)", cause)
        return torch.device("cpu")
    return device


def cpu_has_bf16() -> bool:
    import torch

    # Apple silicon's torch is built without oneDNN (mkldnn), and so without this question.
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def can_use_bf16(device: "torch.device") -> bool:
    """Warn, not refuse, so that a run which moves to an older machine can still go on."""
    if device.type == "cpu" and not cpu_has_bf16():
        log.warning("Ignoring --bf16, as this CPU has no bfloat16")
        return False
    return True


@contextmanager
def bfloat16(model: "torch.nn.Module", device: "torch.device", enabled: bool) -> Iterator[None]:
    """torch's autocast, except in cuDNN's LSTMs and GRUs.

    It would run those in float16 whatever type is asked for, and small gradients would be lost.
    """
    import torch

    def before(_: object, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        torch.set_autocast_enabled(device.type, False)
        return inputs[0].float(), *inputs[1:]

    def after(*_: object) -> None:
        torch.set_autocast_enabled(device.type, True)

    with torch.autocast(device.type, torch.bfloat16, enabled=enabled), ExitStack() as hooks:
        for layer in model.modules() if enabled and device.type == "cuda" else []:
            if isinstance(layer, torch.nn.RNNBase):
                hooks.enter_context(layer.register_forward_pre_hook(before))
                hooks.enter_context(layer.register_forward_hook(after))
        yield


def forget_shapes(device: "torch.device") -> None:
    """Apple's GPUs keep a compiled graph for every shape of input, until this is called."""
    import torch

    if device.type == "mps":
        torch.mps.empty_cache()
