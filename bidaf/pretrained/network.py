"""A pretrained encoder with a start and end head: the host of the QLSC paper."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from bidaf.config import ModelConfig
from bidaf.model.batch import Batch
from bidaf.model.masking import hide_padding, mean_state
from bidaf.model.output import Output
from bidaf.model.qlsc import configured_qlsc
from bidaf.pretrained.hub import Encoder
from bidaf.pretrained.pieces import NO_TOKEN, Piece, PieceInputs

INPUTS_AT_ONCE = 64  # text that splits into many pieces makes far more inputs than examples


class PretrainedNetwork(nn.Module):
    def __init__(self, config: ModelConfig, encoder: Encoder) -> None:
        super().__init__()
        self.config, self.description = config, encoder.description()
        self.encoder = encoder.model
        if hasattr(self.encoder, "pooler"):  # it serves whole-text tasks, and would get no gradient
            self.encoder.pooler = None
        for module in self.encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = config.dropout

        # RoBERTa numbers its positions from after the padding's id.
        unused = getattr(self.encoder.embeddings, "padding_idx", -1) + 1
        limit = min(config.input_pieces, self.encoder.config.max_position_embeddings - unused)
        self.inputs = PieceInputs(encoder.tokenizer, limit, config.question_pieces)
        self.size = self.encoder.config.hidden_size
        self.output = nn.Linear(self.size, 2)
        self.qlsc = configured_qlsc(config, self.size)

    def forward(self, batch: Batch) -> Output:
        passages, questions = batch.passages[batch.passage_of], batch.questions  # (B, T), (B, J)
        B, J, T = *questions.shape, passages.size(1)

        # Number the batch's tokens row by row, the question's first.
        inputs: list[list[Piece]] = []
        for row, tokens in enumerate(torch.cat([questions, passages], dim=1).tolist()):
            question, passage = (
                {row * (J + T) + i: batch.words.text[tokens[i]] for i in places if tokens[i]}
                for places in (range(J), range(J, J + T))
            )
            inputs += self.inputs(question, passage)
        states, read = self.token_states(inputs, B * (J + T))
        U, H = states.view(B, J + T, -1).split([J, T], dim=1)  # (B, J, n), (B, T, n)
        question_mask = read.view(B, J + T)[:, :J]

        before = mean_state(U, question_mask)
        if self.qlsc:
            U, H = self.qlsc(U, H, question_mask)
        logits = hide_padding(self.output(H).mT, passages[:, None] != 0)
        return Output(logits, torch.stack([before, mean_state(U, question_mask)], dim=1))

    def token_states(self, inputs: list[list[Piece]], count: int) -> tuple[Tensor, Tensor]:
        """For each of `count` tokens, the mean of its pieces' states, and whether it had any."""
        sums = self.output.weight.new_zeros(count, self.size)
        pieces = self.output.weight.new_zeros(count)
        for first in range(0, len(inputs), INPUTS_AT_ONCE):
            rows = [torch.tensor(row) for row in inputs[first : first + INPUTS_AT_ONCE]]
            padded = pad_sequence(rows, batch_first=True, padding_value=NO_TOKEN).to(sums.device)
            ids, segments, tokens = padded.unbind(dim=2)  # (inputs, pieces) each
            arguments = {"input_ids": ids.clamp(min=0), "attention_mask": (ids >= 0).long()}
            if getattr(self.encoder.config, "type_vocab_size", 0) > 1:
                arguments["token_type_ids"] = segments.clamp(min=0)
            states, own = self.encoder(**arguments).last_hidden_state, tokens != NO_TOKEN
            sums = sums.index_add(0, tokens[own], states[own])
            pieces += torch.bincount(tokens[own], minlength=count)
        return sums / pieces.clamp(min=1)[:, None], pieces > 0
