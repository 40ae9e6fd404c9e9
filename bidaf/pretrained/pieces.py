"""From our tokens to an encoder's inputs of sub-word pieces."""

import logging
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from bidaf.model.windows import windows
from preprocess.errors import InputError

log = logging.getLogger(__name__)

MAX_TOKEN_PIECES = 24  # as the char-CNN reads only the start of a very long word
NO_TOKEN = -1


class Piece(NamedTuple):
    id: int
    segment: int  # BERT's token type
    token: int  # the token whose state it is pooled into


class PieceInputs:
    def __init__(self, tokenizer: str, limit: int, question_limit: int) -> None:
        from tokenizers import Tokenizer

        self.tokenizer = Tokenizer.from_str(tokenizer)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # "<s>" in a passage is text
        self.pieces = lru_cache(maxsize=2**17)(self._pieces)
        self.question_limit, self.warned = question_limit, False

        # One encoded pair shows where this tokeniser puts [CLS] and [SEP], or <s> and </s>.
        pair = self.tokenizer.encode("a", "a")
        self.layout = list(zip(pair.ids, pair.type_ids, pair.sequence_ids, strict=True))
        self.filler = pair.ids[pair.sequence_ids.index(0)]
        self.room = limit - pair.sequence_ids.count(None)
        if self.room < question_limit + 8:
            raise InputError(f"--question-pieces leaves no room for a passage in {limit} pieces")

    def __call__(self, question: dict[int, str], passage: dict[int, str]) -> Iterator[list[Piece]]:
        """As many inputs as the passage needs. Both texts map a token's number to its word."""
        asked, read = (
            [(piece, token) for token, word in text.items() for piece in self.pieces(word)]
            for text in (question, passage)
        )
        if len(asked) > self.question_limit and not self.warned:
            self.warned = True
            log.warning("The encoder reads only a question's first %d pieces", self.question_limit)
        asked = asked[: self.question_limit]
        for window in windows(len(read), self.room - len(asked)):
            part = [
                (piece, token if window.own_start <= place < window.own_end else NO_TOKEN)
                for place, (piece, token) in enumerate(
                    read[window.start : window.end], window.start
                )
            ]
            pieces, texts = [], {0: asked, 1: part}
            for special, segment, text in self.layout:
                found = [(special, NO_TOKEN)] if text is None else texts.pop(text, [])
                pieces += [Piece(piece, segment, token) for piece, token in found]
            yield pieces

    def _pieces(self, word: str) -> list[int]:
        # Byte-level BPE knows a word by the space before it. WordPiece ignores that space.
        ids = self.tokenizer.encode(" " + word, add_special_tokens=False).ids
        return ids[:MAX_TOKEN_PIECES] or [self.filler]  # WordPiece drops control characters

    def __deepcopy__(self, memo: object) -> "PieceInputs":
        return self  # the averaged copy of a network can share the tokeniser and its cache
