"""The Query Latent Semantic Calibrator (Ouyang et al.), in the paper's notation.

l question tokens of width n, K centres, m subspaces. The paper uses one index for tokens and
subspaces; this sums over both, as NeXtVLAD does.
"""

import torch
from torch import Tensor, nn

from bidaf.model.encoder import BiLSTM


class QLSC(nn.Module):
    def __init__(self, size: int, centres: int = 32, subspaces: int = 2) -> None:
        super().__init__()
        self.encoder = BiLSTM(size, size // 2)
        self.C = nn.Parameter(torch.randn(centres, size) / size**0.5)
        self.W = nn.Linear(size, subspaces * size, bias=False)
        self.assignment = nn.Linear(size, centres)
        self.selection = nn.Linear(size, 1)

    def forward(self, question: Tensor, passage: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Calibrate question (B, l, n) and passage (B, tokens, n). `mask` is the question's."""
        T = self.semantic_centres(self.encoder(question, mask), mask)
        return calibrate(question, T), calibrate(passage, T)

    def semantic_centres(self, H: Tensor, mask: Tensor) -> Tensor:
        n = H.size(2)
        H_tilde = self.W(H).unflatten(2, (-1, n))  # (B, l, m, n)
        C_tilde = self.W(self.C).unflatten(1, (-1, n))  # (K, m, n)
        f = self.assignment(H_tilde).softmax(dim=3)  # (B, l, m, K), equation 1
        alpha = self.selection(H_tilde).sigmoid()  # (B, l, m, 1), equation 3
        weight = alpha * f * mask[:, :, None, None]

        # Equations 2, 4 and 5, with the sum split so that no (B, l, m, K, n) is built.
        states = torch.einsum("blmk,blmn->bkn", weight, H_tilde)
        centres = torch.einsum("bmk,kmn->bkn", weight.sum(dim=1), C_tilde)
        return states - centres  # T: (B, K, n)


def calibrate(x: Tensor, T: Tensor) -> Tensor:
    return x + (x @ T.mT).softmax(dim=2) @ T  # equations 7 and 8
