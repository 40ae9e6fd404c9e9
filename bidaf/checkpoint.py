"""A model with its config and vocabulary, as one file of plain data."""

import errno
import pickle
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from bidaf.config import ModelConfig
from bidaf.inference.ner import Weights
from bidaf.model.answer_type import AnswerTypeHead
from bidaf.model.network import BiDAF
from bidaf.pretrained.hub import rebuild_encoder
from bidaf.pretrained.network import PretrainedNetwork
from preprocess.errors import InputError, within
from preprocess.files import atomic
from preprocess.vectors import Vectors
from preprocess.vocabulary import Vocabulary

FORMAT = 1

Network = BiDAF | PretrainedNetwork


@dataclass(frozen=True)
class Checkpoint:
    model: Network  # the averaged weights: those that validation scored
    vocabulary: Vocabulary
    training: dict[str, Any]  # how it was trained and, in last.pt, how to go on
    threshold: float = 0.0  # under this score, the reader gives no answer
    head: AnswerTypeHead | None = None
    ner_weights: Weights | None = None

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
            "language": self.vocabulary.language,
            "training": self.training,
            "threshold": self.threshold,
        }
        if isinstance(self.model, PretrainedNetwork):
            contents["encoder"] = self.model.description
        if head := self.head:
            contents["head"] = {
                "words": head.words,
                "labels": head.labels,
                "weights": head.state_dict(),
            }
        if self.ner_weights:
            contents["ner_weights"] = asdict(self.ner_weights)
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
            # Loading should not disturb a caller's seed.
            with torch.random.fork_rng(devices=[]), within(str(path)):
                return cls._from_contents(contents)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
            raise InputError(f"{path}: the checkpoint is damaged ({error})") from None

    @classmethod
    def _from_contents(cls, contents: dict[str, Any]) -> "Checkpoint":
        vocabulary = Vocabulary(
            _split(contents["words"]),
            Vectors(_split(contents["vector_words"]), contents["vectors"].numpy()),
            contents["alphabet"],
            contents["max_chars"],
            contents.get("language", "en"),
        )
        config = ModelConfig(**contents["config"])
        model: Network = (
            PretrainedNetwork(config, rebuild_encoder(contents["encoder"]))
            if config.encoder
            else BiDAF(config, vocabulary)
        )
        model.load_state_dict(contents["weights"])
        head = None
        if saved := contents.get("head"):
            head = AnswerTypeHead(saved["words"], saved["labels"]).eval()
            head.load_state_dict(saved["weights"])
        weights = Weights(**contents["ner_weights"]) if "ner_weights" in contents else None
        threshold = contents.get("threshold", 0.0)
        return cls(model.eval(), vocabulary, contents["training"], threshold, head, weights)


def _split(words: str) -> list[str]:
    return words.split("\n") if words else []
