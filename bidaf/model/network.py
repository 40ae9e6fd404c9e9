"""BiDAF from words to start and end logits, in the order of the paper's section 2."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bidaf.config import ModelConfig
from bidaf.model.attention import AttentionFlow
from bidaf.model.batch import Batch
from bidaf.model.dropout import SequenceDropout
from bidaf.model.embedding import Embedding
from bidaf.model.encoder import BiLSTM
from bidaf.model.features import feature_size, token_features
from bidaf.model.masking import hide_padding, mean_state
from bidaf.model.output import Output
from bidaf.model.qlsc import configured_qlsc
from preprocess.vocabulary import Vocabulary


class BiDAF(nn.Module):
    def __init__(self, config: ModelConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config = config
        d = config.hidden_size
        extra = feature_size(config)
        self.dropout = SequenceDropout(config.dropout)
        self.embedding = Embedding(config, vocabulary.vectors.width, len(vocabulary.alphabet))
        self.contextual = BiLSTM(self.embedding.size + extra, d)
        self.qlsc = configured_qlsc(config, 2 * d)
        self.attention = AttentionFlow(2 * d)
        inputs = [8 * d + extra] + [2 * d] * (config.modelling_layers - 1)
        self.modelling = nn.ModuleList(BiLSTM(size, d) for size in inputs)
        self.end_modelling = BiLSTM(2 * d, d)
        # The paper's w · [G; M], in parts, so that the wide G is not copied twice more.
        self.from_attention = nn.Linear(8 * d + extra, 2)
        self.start = nn.Linear(2 * d, 1, bias=False)
        self.end = nn.Linear(2 * d, 1, bias=False)

    def forward(self, batch: Batch) -> Output:
        passages, questions = batch.passages[batch.passage_of], batch.questions  # (B, T), (B, J)
        passage_mask, question_mask = passages != 0, questions != 0

        # Layers 1 and 2, once for each distinct word. Layer 3, contextual embedding.
        words = self.embedding(batch.words)  # (W, size)
        features = token_features(self.config, batch.words, passages, questions)
        if features:
            H = self.encode(words, passages, *features)  # (B, T, 2d)
        else:  # a passage reads the same for all its questions, so encode it once
            H = self.encode(words, batch.passages).index_select(0, batch.passage_of)
        question_features = token_features(self.config, batch.words, questions, passages)
        U = self.encode(words, questions, *question_features)  # (B, J, 2d)
        before = mean_state(U, question_mask)
        if self.qlsc:
            U, H = self.qlsc(U, H, question_mask)
        question = torch.stack([before, mean_state(U, question_mask)], dim=1)  # (B, 2, 2d)

        # Layer 4, attention flow.
        G, attention = self.attention(H, U, passage_mask, question_mask)  # (B, T, 8d)
        G = self.dropout(G)
        if features:
            G = torch.cat([G, *features], dim=2)

        # Layer 5, modelling.
        M = G
        for layer in self.modelling:
            M = self.dropout(layer(M, passage_mask))  # (B, T, 2d)

        # Layer 6, output.
        M2 = self.dropout(self.end_modelling(M, passage_mask))  # (B, T, 2d)
        logits = self.from_attention(G) + torch.cat([self.start(M), self.end(M2)], dim=2)
        return Output(hide_padding(logits.mT, passage_mask[:, None]), question, attention)

    def encode(self, words: Tensor, tokens: Tensor, *features: Tensor) -> Tensor:
        x = self.dropout(functional.embedding(tokens, words))  # (rows, tokens, size)
        return self.contextual(torch.cat([x, *features], dim=2), tokens != 0)
