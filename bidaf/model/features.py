"""Match features: what attention would otherwise need epochs to learn. Not in the paper."""

import torch
from torch import Tensor

from bidaf.model.batch import Words
from preprocess.vocabulary import SHAPES

FEATURE_SIZE = 4 + len(SHAPES)


def match_features(words: Words, tokens: Tensor, others: Tensor) -> Tensor:
    """For `tokens` (B, T): matches among `others` (B, J), and each word's shape."""
    forms, other_forms = words.forms[tokens].mT, words.forms[others].mT  # (B, 3, T), (B, 3, J)
    # Is the spelling, the lower case, the stem there too? Padding matches only padding.
    matches = (forms[:, :, None] == other_forms[:, :, :, None]).any(dim=2).mT  # (B, T, 3)
    rare_match = matches[:, :, 2:] * words.rarity[tokens][:, :, None]  # (B, T, 1)
    features = torch.cat([matches, rare_match, words.shapes[tokens]], dim=2)
    return features.to(words.shapes.dtype)  # (B, T, FEATURE_SIZE)
