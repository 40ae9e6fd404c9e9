"""The output layer (Seo et al., layer 6): start = w1 · [G; M], and end = w2 · [G; M2]."""

import torch
from torch import Tensor, nn

from bidaf.model.dropout import SequenceDropout
from bidaf.model.lstm import BiLSTM
from bidaf.model.masking import hide_padding


class OutputLayer(nn.Module):
    def __init__(self, attention_size: int, d: int, dropout: float) -> None:
        super().__init__()
        self.lstm = BiLSTM(2 * d, d)
        self.dropout = SequenceDropout(dropout)
        # w1 and w2 are kept in parts, since joining G to M would copy the wide G twice.
        self.from_G = nn.Linear(attention_size, 2)
        self.from_M = nn.Linear(2 * d, 1, bias=False)
        self.from_M2 = nn.Linear(2 * d, 1, bias=False)

    def forward(self, G: Tensor, M: Tensor, mask: Tensor) -> Tensor:
        M2 = self.dropout(self.lstm(M, mask))  # (B, T, 2d)
        logits = self.from_G(G) + torch.cat([self.from_M(M), self.from_M2(M2)], dim=2)  # (B, T, 2)
        return hide_padding(logits.transpose(1, 2), mask[:, None])  # (B, 2, T)
