"""Predicts from a question alone what kind of entity answers it (the course report, 6.4).

It shares no weight with the reader, so its loss cannot move the span logits.
"""

import numpy as np
import torch
from torch import Tensor, nn

from preprocess.vocabulary import PADDING


class AnswerTypeHead(nn.Module):
    def __init__(self, words: int, labels: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(2 + words, 32, padding_idx=PADDING)
        self.embedding.weight.data *= 0.1  # or a rare word would stay noise
        self.convolution = nn.Conv1d(32, 64, kernel_size=3, padding="same")
        self.output = nn.Linear(64, labels)

    def forward(self, ids: Tensor) -> Tensor:  # (B, J)
        phrases = self.convolution(self.embedding(ids).transpose(1, 2)).relu()  # (B, 64, J)
        pooled = phrases.masked_fill(ids[:, None] == PADDING, 0).amax(dim=2)  # (B, 64)
        return self.output(pooled)  # (B, labels)

    @torch.inference_mode()
    def chances(self, ids: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(ids)).softmax(dim=1).numpy()
