"""The BiLSTM of the contextual, modelling and output layers."""

import warnings

import torch
from torch import Tensor, nn
from torch.nn import functional

SHUT = -1e4  # a sigmoid of this is zero

# cuDNN copies weights that it is handed one by one. They are small beside the states.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")


class BiLSTM(nn.Module):
    """A BiLSTM that padding cannot reach, without packing, which is slow on the CPU.

    Each token gets one more input, which is 1 at padding, and whose fixed weight shuts every gate.
    So the backward direction, which meets the padding first, reaches the last real token with a
    state of zero, just as if the sequence began there.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size, hidden_size, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # (B, T, input_size), (B, T)
        is_padding = 1 - mask[:, :, None].to(x.dtype)
        x = torch.cat([x.transpose(0, 1), is_padding.transpose(0, 1)], dim=2)  # (T, B, size + 1)
        weights: list[Tensor] = []
        for input_weights, *others in self.lstm.all_weights:  # forward, then backward
            weights += [functional.pad(input_weights, (0, 1), value=SHUT), *others]
        zeros = x.new_zeros(2, x.size(1), self.lstm.hidden_size)
        # What nn.LSTM calls, with those weights in place of its own.
        states, _, _ = torch.lstm(
            x,
            hx=(zeros, zeros),
            params=weights,
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=torch.is_grad_enabled(),
            bidirectional=True,
            batch_first=False,
        )
        return states.transpose(0, 1)  # (B, T, 2d)
