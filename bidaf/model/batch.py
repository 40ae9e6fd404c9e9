"""The network's input, and how examples are gathered into it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from preprocess.vocabulary import Lexicon, rarity


@dataclass(frozen=True)
class Words:
    """Each distinct word of a batch, once. Row 0 pads."""

    text: list[str]
    ids: Tensor  # (W,) by frequency in the training data
    rarity: Tensor  # (W,) from 0 to 1
    vectors: Tensor  # (W, width) frozen GloVe; zero where it lacks the word
    chars: Tensor  # (W, characters)
    lengths: Tensor  # (W,)
    forms: Tensor  # (W, 3) ids of the spelling, lower case and stem
    shapes: Tensor  # (W, 3) capital, digit and punctuation flags


@dataclass(frozen=True)
class Batch:
    words: Words
    passages: Tensor  # (P, T) rows of `words`
    questions: Tensor  # (B, J) rows of `words`
    passage_of: Tensor  # (B,) rows of `passages`


@dataclass(frozen=True)
class Collator:
    """Makes batches from the tokens of one corpus."""

    words: list[str]
    lexicon: Lexicon
    vectors: np.ndarray  # stays on the host: a batch needs few of its rows
    device: torch.device

    def __call__(self, passages: Sequence[np.ndarray], questions: Sequence[np.ndarray]) -> Batch:
        row_of: dict[bytes, int] = {}
        passage_of = [row_of.setdefault(passage.tobytes(), len(row_of)) for passage in passages]
        distinct = dict(zip(passage_of, passages, strict=True))
        passage_tokens, question_tokens = _pad(list(distinct.values())), _pad(questions)

        used = np.unique(np.concatenate([[0], passage_tokens.ravel(), question_tokens.ravel()]))
        lengths = self.lexicon.lengths[used]
        words = Words(
            text=[self.words[word] for word in used.tolist()],
            ids=self._tensor(self.lexicon.word_ids[used]),
            rarity=self._tensor(rarity(self.lexicon.word_ids[used]), torch.float),
            vectors=self._tensor(self.vectors[self.lexicon.vector_ids[used]], torch.float),
            chars=self._tensor(self.lexicon.char_ids[used, : lengths.max()]),
            lengths=self._tensor(lengths),
            forms=self._tensor(self.lexicon.forms[used]),
            shapes=self._tensor(self.lexicon.shapes[used], torch.float),
        )
        return Batch(
            words,
            passages=self._tensor(np.searchsorted(used, passage_tokens)),
            questions=self._tensor(np.searchsorted(used, question_tokens)),
            passage_of=self._tensor(np.array(passage_of)),
        )

    def _tensor(self, array: np.ndarray, dtype: torch.dtype = torch.long) -> Tensor:
        return torch.from_numpy(array).to(self.device, dtype)


def _pad(rows: Sequence[np.ndarray]) -> np.ndarray:
    # Each new shape builds new LSTM kernels and leaves holes in the heap, so keep to a few.
    width = -(-max(map(len, rows)) // 4) * 4
    padded = np.zeros((len(rows), width), np.int32)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded
