"""The attention flow layer (Seo et al., layer 4)."""

import torch
from torch import Tensor, nn

from bidaf.model.masking import hide_padding


class TrilinearSimilarity(nn.Module):
    """S[t, j] = w · [h_t; u_j; h_t ∘ u_j], as three products so that no (T, J, 6d) is built."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.passage_weight = nn.Parameter(torch.zeros(size))
        self.question_weight = nn.Parameter(torch.zeros(size))
        # Start as a dot product, under which equal words already match. From random weights,
        # BiDAF spends epochs on a plateau before it finds that out.
        self.product_weight = nn.Parameter(torch.ones(size))

    def forward(self, H: Tensor, U: Tensor) -> Tensor:  # (B, T, 2d), (B, J, 2d)
        from_passage = (H @ self.passage_weight)[:, :, None]  # (B, T, 1)
        from_question = (U @ self.question_weight)[:, None, :]  # (B, 1, J)
        from_product = H @ (U * self.product_weight).transpose(1, 2)  # (B, T, J)
        return from_passage + from_question + from_product


class AttentionFlow(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.similarity = TrilinearSimilarity(size)

    def forward(
        self, H: Tensor, U: Tensor, passage_mask: Tensor, question_mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The query-aware passage G, and the two attentions, a and b."""
        S = hide_padding(self.similarity(H, U), question_mask[:, None])  # (B, T, J)

        # Passage to question: which question words matter to each passage word?
        a = S.softmax(dim=2)  # (B, T, J)
        U_tilde = a @ U  # (B, T, 2d)

        # Question to passage: which passage words are closest to any question word?
        b = hide_padding(S.max(dim=2).values, passage_mask).softmax(dim=1)  # (B, T)
        h_tilde = b[:, None] @ H  # (B, 1, 2d)

        G = torch.cat([H, U_tilde, H * U_tilde, H * h_tilde], dim=2)  # (B, T, 8d)
        return G, a, b
