"""The BiLSTM of the contextual, modelling and output layers."""

import torch
from torch import Tensor, nn


class BiLSTM(nn.Module):
    """A BiLSTM that padding cannot reach, without packing, which is slow on the CPU.

    The backward direction meets the padding first. With zero input and zero state, the cell's
    candidate is tanh(bias). Holding that one bias at zero keeps the state at zero until the last
    real token, just as if the sequence began there.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size, hidden_size, batch_first=True, bidirectional=True)
        for name, bias in self.lstm.named_parameters():
            if name.startswith("bias") and name.endswith("reverse"):
                bias.data = _without_candidate(bias.data)
                bias.register_hook(_without_candidate)  # no gradient, so it stays zero

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # (B, T, input_size), (B, T)
        return self.lstm(x * mask[:, :, None])[0]  # (B, T, 2d)


def _without_candidate(bias: Tensor) -> Tensor:
    input_gate, forget_gate, candidate, output_gate = bias.chunk(4)
    return torch.cat([input_gate, forget_gate, torch.zeros_like(candidate), output_gate])
