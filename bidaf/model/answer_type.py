"""Predicts from a question alone what kind of entity answers it (the report, section 6.4).

It shares no weight with the reader, so its loss cannot move the span logits.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from bidaf.model.masking import hide_padding
from preprocess.vocabulary import PADDING, UNKNOWN


class AnswerTypeHead(nn.Module):
    def __init__(self, words: list[str], labels: list[str]) -> None:
        super().__init__()
        self.words, self.labels = words, labels
        self.word_id = {word: index for index, word in enumerate(words, UNKNOWN + 1)}
        self.embedding = nn.Embedding(2 + len(words), 32, padding_idx=PADDING)
        self.embedding.weight.data *= 0.1  # or a rare word would stay noise
        self.convolution = nn.Conv1d(32, 64, kernel_size=3, padding="same")
        self.output = nn.Linear(64, len(labels))

    def forward(self, questions: Sequence[Sequence[str]]) -> Tensor:
        rows = [[self.word_id.get(word.lower(), UNKNOWN) for word in words] for words in questions]
        width = max(1, *map(len, rows))
        ids = torch.tensor([row + [PADDING] * (width - len(row)) for row in rows])  # (B, J)
        phrases = self.convolution(self.embedding(ids).mT)  # (B, 64, J)
        pooled = hide_padding(phrases, ids[:, None] != PADDING).amax(dim=2).relu()
        return self.output(pooled)  # (B, labels)
