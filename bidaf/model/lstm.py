"""The BiLSTM of the contextual, modelling and output layers."""

import warnings

import torch
from torch import Tensor, nn

from bidaf.model.masking import zero_padding

# cuDNN copies weights that it is handed one by one. They are small beside the states.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")


class BiLSTM(nn.Module):
    """A BiLSTM that padding cannot reach, without packing, which is slow on the CPU.

    The backward direction meets the padding first. With zero input and zero state, the cell's
    candidate is tanh(bias). Leaving that one bias out keeps the state at zero until the last
    real token, just as if the sequence began there.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size, hidden_size, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # (B, T, input_size), (B, T)
        forward, (w_input, w_hidden, b_input, b_hidden) = self.lstm.all_weights
        backward = [w_input, w_hidden, _without_candidate(b_input), _without_candidate(b_hidden)]
        zeros = x.new_zeros(2, x.size(0), self.lstm.hidden_size)
        x = zero_padding(x.transpose(0, 1), mask.T.contiguous())  # (T, B, ...), the kernel's order
        # What nn.LSTM calls, with those weights in place of its own.
        states, _, _ = torch.lstm(
            x,
            hx=(zeros, zeros),
            params=[*forward, *backward],
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=torch.is_grad_enabled(),
            bidirectional=True,
            batch_first=False,
        )
        return states.transpose(0, 1)  # (B, T, 2d)


def _without_candidate(bias: Tensor) -> Tensor:
    input_gate, forget_gate, candidate, output_gate = bias.chunk(4)
    return torch.cat([input_gate, forget_gate, torch.zeros_like(candidate), output_gate])
