"""The modelling layer (Seo et al., layer 5): passage words meet again, knowing the question."""

from torch import Tensor, nn

from bidaf.model.dropout import SequenceDropout
from bidaf.model.lstm import BiLSTM


class ModellingLayer(nn.Module):
    def __init__(self, input_size: int, d: int, layers: int, dropout: float) -> None:
        super().__init__()
        input_sizes = [input_size] + [2 * d] * (layers - 1)
        self.lstms = nn.ModuleList(BiLSTM(size, d) for size in input_sizes)
        self.dropout = SequenceDropout(dropout)

    def forward(self, G: Tensor, mask: Tensor) -> Tensor:  # (B, T, input_size), (B, T)
        M = G
        for lstm in self.lstms:
            M = self.dropout(lstm(M, mask))
        return M  # (B, T, 2d)
