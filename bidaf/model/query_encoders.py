"""QLSC's query encoders, which give it H (its paper's table V). Each takes states and a mask."""

import math
from collections.abc import Callable

from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from bidaf.model.lstm import BiLSTM
from bidaf.model.masking import zero_padding


class BiGRU(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.gru = nn.GRU(size, math.ceil(size / 2), batch_first=True, bidirectional=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # (B, l, n), (B, l)
        packed = pack_padded_sequence(x, mask.sum(dim=1).cpu(), True, enforce_sorted=False)
        return pad_packed_sequence(self.gru(packed)[0], True, total_length=x.size(1))[0]


class CNN(nn.Module):
    def __init__(self, size: int, kernel: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(size, size, kernel, padding="same")

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.convolution(zero_padding(x, mask).transpose(1, 2)).transpose(1, 2).tanh()


class Unchanged(nn.Module):
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return x


QUERY_ENCODERS: dict[str, Callable[[int], nn.Module]] = {
    "lstm": lambda size: BiLSTM(size, math.ceil(size / 2)),
    "bigru": BiGRU,
    "cnn-5": lambda size: CNN(size, 5),
    "cnn-7": lambda size: CNN(size, 7),
    "host": lambda size: Unchanged(),
}
