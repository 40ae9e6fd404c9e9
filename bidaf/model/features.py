"""Token features: what attention would otherwise need epochs to learn. Not in the paper."""

import torch
from torch import Tensor
from torch.nn import functional

from bidaf.config import ModelConfig
from bidaf.model.batch import Words
from preprocess.tokens import sentence_ends
from preprocess.vocabulary import SHAPES


def feature_size(config: ModelConfig) -> int:
    return config.match_features * (4 + len(SHAPES)) + config.overlap_features * 4


def token_features(
    config: ModelConfig, words: Words, tokens: Tensor, others: Tensor
) -> list[Tensor]:
    wanted = {match_features: config.match_features, overlap_features: config.overlap_features}
    return [features(words, tokens, others) for features, on in wanted.items() if on]


def match_features(words: Words, tokens: Tensor, others: Tensor) -> Tensor:
    """For `tokens` (B, T): matches among `others` (B, J), and each word's shape."""
    forms, other_forms = words.forms[tokens].mT, words.forms[others].mT  # (B, 3, T), (B, 3, J)
    # Is the spelling, the lower case, the stem there too? Padding matches only padding.
    matches = (forms[:, :, None] == other_forms[:, :, :, None]).any(dim=2).mT  # (B, T, 3)
    rare_match = matches[:, :, 2:] * words.rarity[tokens][:, :, None]  # (B, T, 1)
    features = torch.cat([matches, rare_match, words.shapes[tokens]], dim=2)
    return features.to(words.shapes.dtype)  # (B, T, 7)


def overlap_features(words: Words, tokens: Tensor, others: Tensor) -> Tensor:
    """Matches wider than a token. They matter in Chinese, where single ones match by chance."""
    stems, other_stems = words.forms[tokens, 2], words.forms[others, 2]
    same = (stems[:, :, None] == other_stems[:, None]) & (others != 0)[:, None]
    matches = same.to(words.rarity.dtype)  # (B, T, J)

    # Do this token and the one before, or the one after, stand together there too?
    pairs = (matches[:, :-1, :-1] * matches[:, 1:, 1:]).amax(dim=2, keepdim=True)  # (B, T - 1, 1)
    with_previous, with_next = (functional.pad(pairs, (0, 0, *sides)) for sides in [(1, 0), (0, 1)])

    # How much of the other side is in this token's sentence? A word counts for more if it is rare,
    # and if few sentences have it.
    ends = torch.from_numpy(sentence_ends(words.text)).to(tokens)[tokens]
    sentence = (ends.cumsum(dim=1) - ends)[:, :, None]  # (B, T, 1), numbered from 0
    has = torch.zeros_like(matches)  # (B, sentences, J), with room for T sentences
    has = has.scatter_reduce(1, sentence.expand_as(matches), matches, "amax")
    rarity = (words.rarity[others] * (others != 0))[:, None]  # (B, 1, J)
    weight = rarity / rarity.sum(dim=2, keepdim=True) / has.sum(1, keepdim=True).clamp(min=1).sqrt()
    share = has @ weight.mT  # (B, sentences, 1)
    of_best = share / share.amax(dim=1, keepdim=True).clamp(min=1e-3)
    by_sentence = [each.gather(1, sentence) for each in (share, of_best)]
    return torch.cat([with_previous, with_next, *by_sentence], dim=2)  # (B, T, 4)
