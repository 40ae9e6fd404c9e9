"""A model with its config and vocabulary, as one file of plain data."""

import errno
import pickle
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from bidaf.config import ModelConfig
from bidaf.model.network import BiDAF
from preprocess.errors import InputError
from preprocess.files import atomic
from preprocess.vectors import Vectors
from preprocess.vocabulary import Vocabulary

FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    model: BiDAF  # the averaged weights: those that validation scored
    vocabulary: Vocabulary
    training: dict[str, Any]  # how it was trained and, in last.pt, how to go on

    def save(self, path: Path) -> None:
        contents = {
            "format": FORMAT,
            "config": asdict(self.model.config),
            "weights": self.model.state_dict(),
            # Joined, because unpickling 400,000 strings one by one takes seconds.
            "words": "\n".join(self.vocabulary.words),
            "vector_words": "\n".join(self.vocabulary.vectors.words),
            "vectors": torch.tensor(self.vocabulary.vectors.table),
            "alphabet": self.vocabulary.alphabet,
            "max_chars": self.vocabulary.max_chars,
            "training": self.training,
        }
        with atomic(path) as file:
            try:
                torch.save(contents, file)
            except RuntimeError as error:  # torch reports a failed write as its own error
                cause = error.__context__
                raise cause if isinstance(cause, OSError) else OSError(errno.EIO, error) from None

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """Load onto the CPU. `weights_only` lets the file hold data but run no code."""
        with path.open("rb") as file:
            if not zipfile.is_zipfile(file):
                raise InputError(f"{path}: not a bidaf checkpoint, or cut short")
        try:
            contents = torch.load(path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, ValueError):
            raise InputError(f"{path}: not a bidaf checkpoint, or damaged") from None
        if not isinstance(contents, dict) or "format" not in contents:
            raise InputError(f"{path}: not a bidaf checkpoint")
        if contents["format"] != FORMAT:
            raise InputError(
                f"{path}: unknown format version {contents['format']} "
                f"(this release reads {FORMAT}); upgrade bidaf"
            )
        try:
            vectors = Vectors(_split(contents["vector_words"]), contents["vectors"].numpy())
            vocabulary = Vocabulary(
                _split(contents["words"]), vectors, contents["alphabet"], contents["max_chars"]
            )
            with torch.random.fork_rng(devices=[]):  # loading should not disturb a caller's seed
                model = BiDAF(ModelConfig(**contents["config"]), vocabulary)
            model.load_state_dict(contents["weights"])
            return cls(model.eval(), vocabulary, contents["training"])
        except (KeyError, TypeError, AttributeError, RuntimeError, InputError) as error:
            raise InputError(f"{path}: the checkpoint is damaged ({error})") from None


def _split(words: str) -> list[str]:
    return words.split("\n") if words else []
