"""A network with its config and vocabulary, as one file of plain data."""

import errno
import logging
import pickle
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bidaf.answer_types.head import AnswerTypeHead
from bidaf.answer_types.learned import LearnedTypes
from bidaf.config import ModelConfig
from bidaf.inference.confidence import Calibration
from bidaf.inference.ner import Weights
from bidaf.model.base import Network
from bidaf.model.embedding import FUSIONS
from bidaf.networks import NETWORKS, network_named
from bidaf.storage.contents import Fitted
from bidaf.storage.migrations import FORMAT, migrated, split_lstms
from preprocess.sources.vectors import Vectors
from preprocess.support.errors import InputError, some_of, within
from preprocess.support.files import atomic
from preprocess.vocabulary import Vocabulary

log = logging.getLogger(__name__)

_NOT_INCLUDED = "needs the {}; pass --include with the file that adds it"
_OTHER_CODE = (
    "made by other model code ({}). Go back to that code, or start from the weights that fit "
    "with train.py --init"
)


@dataclass(frozen=True)
class Checkpoint:
    model: Network  # the averaged weights: those that validation scored
    vocabulary: Vocabulary
    training: dict[str, Any]  # how it was trained and, in last.pt, how to go on
    fitted: Fitted = field(default_factory=Fitted)

    def save(self, path: Path) -> None:
        contents = {
            "format": FORMAT,
            "config": asdict(self.model.config),
            "description": self.model.description,
            "weights": self.model.state_dict(),
            # Joined, because unpickling 400,000 strings one by one takes seconds.
            "words": "\n".join(self.vocabulary.words),
            "vector_words": "\n".join(self.vocabulary.vectors.words),
            "vectors": torch.tensor(self.vocabulary.vectors.table),
            "alphabet": self.vocabulary.alphabet,
            "max_chars": self.vocabulary.max_chars,
            "language": self.vocabulary.language,
            "snowball": self.vocabulary.snowball,
            "training": self.training,
            "threshold": self.fitted.threshold,
            "min_presence": self.fitted.min_presence,
        }
        if types := self.fitted.answer_types:
            head = {"words": types.words, "labels": types.labels}
            contents["head"] = head | {"weights": types.head.state_dict()}
        if self.fitted.ner_weights:
            contents["ner_weights"] = asdict(self.fitted.ner_weights)
        if self.fitted.calibration:
            contents["calibration"] = asdict(self.fitted.calibration)
        _write(contents, path)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """Load onto the CPU, into exactly the network that saved it."""
        contents = read_contents(path)
        # Loading should not disturb a caller's seed.
        with sound(path), torch.random.fork_rng(devices=[]):
            if unknown := sorted(contents["config"].keys() - asdict(ModelConfig()).keys()):
                raise InputError(_OTHER_CODE.format(f"unknown settings: {some_of(unknown)}"))
            config, vocabulary = config_of(contents), vocabulary_of(contents)
            model = network_named(config.network).rebuild(
                config, vocabulary, contents["description"]
            )
            if differences := load_what_fits(model, contents):
                shown = (f"{kind}: {some_of(names)}" for kind, names in differences.items())
                raise InputError(_OTHER_CODE.format("; ".join(shown)))
            return cls(model.eval(), vocabulary, contents["training"], fitted_of(contents))


def read_contents(path: Path) -> dict[str, Any]:
    """A checkpoint's plain data, in today's format, with no network built."""
    contents = _read(path)
    if "format" not in contents:
        raise InputError(f"{path}: not a bidaf checkpoint")
    if contents["format"] not in range(1, FORMAT + 1):
        raise InputError(
            f"{path}: unknown format version {contents['format']} "
            f"(this release reads 1 to {FORMAT}); upgrade bidaf"
        )
    with sound(path):
        return migrated(contents, path, _read)


@contextmanager
def sound(path: Path) -> Iterator[None]:
    """While a checkpoint's contents are in use, a missing or odd entry means damage."""
    try:
        with within(str(path)):
            yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(f"{path}: the checkpoint is damaged ({error})") from None


def config_of(contents: dict[str, Any]) -> ModelConfig:
    """A checkpoint names its network and fusion, but never a file of code to run."""
    known = asdict(ModelConfig())
    config = ModelConfig(
        **{key: value for key, value in contents["config"].items() if key in known}
    )
    if config.network not in NETWORKS:
        raise InputError(_NOT_INCLUDED.format(f"network {config.network}"))
    if config.combine not in FUSIONS:
        raise InputError(_NOT_INCLUDED.format(f"fusion {config.combine}"))
    return replace(config, own=NETWORKS[config.network].own_settings | config.own)


def vocabulary_of(contents: dict[str, Any]) -> Vocabulary:
    return Vocabulary(
        _split(contents["words"]),
        Vectors(_split(contents["vector_words"]), np.asarray(contents["vectors"])),
        contents["alphabet"],
        contents["max_chars"],
        contents["language"],
        contents.get("snowball", False),
    )


def fitted_of(contents: dict[str, Any]) -> Fitted:
    types = None
    if saved := contents.get("head"):
        head = AnswerTypeHead(len(saved["words"]), len(saved["labels"])).eval()
        head.load_state_dict(saved["weights"])
        types = LearnedTypes(saved["words"], saved["labels"], head)
    weights = Weights(**contents["ner_weights"]) if "ner_weights" in contents else None
    calibration = Calibration(**contents["calibration"]) if "calibration" in contents else None
    return Fitted(contents["threshold"], types, weights, calibration, contents["min_presence"])


def load_what_fits(model: nn.Module, contents: dict[str, Any]) -> dict[str, list[str]]:
    """Load the weights whose names and shapes agree. Returns the others' names, by cause."""
    wanted = model.state_dict()
    split_lstms(contents, wanted.keys())
    saved: dict[str, Tensor] = contents["weights"]
    shared = [name for name in wanted if name in saved]
    fitting = {name: saved[name] for name in shared if saved[name].shape == wanted[name].shape}
    model.load_state_dict(fitting, strict=False)
    differences = {
        "only in this code": [name for name in wanted if name not in saved],
        "only in the file": [name for name in saved if name not in wanted],
        "of another shape": [name for name in shared if name not in fitting],
    }
    return {kind: names for kind, names in differences.items() if names}


def _write(contents: dict[str, Any], path: Path) -> None:
    with atomic(path) as file:
        try:
            torch.save(contents, file)
        except RuntimeError as error:  # torch reports a failed write as its own error
            cause = error.__context__
            raise cause if isinstance(cause, OSError) else OSError(errno.EIO, error) from None


def _read(path: Path) -> dict[str, Any]:
    """`weights_only` lets the file hold data but run no code."""
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise InputError(f"{path}: not a bidaf checkpoint, or cut short")
        try:
            # torch.load does not look at the zip's checksums.
            if zipfile.ZipFile(file).testzip():
                raise InputError(f"{path}: the checkpoint is damaged, as its checksum shows")
            file.seek(0)
            contents = torch.load(file, map_location="cpu", weights_only=True)
        except InputError:
            raise
        except (
            *(pickle.UnpicklingError, zipfile.BadZipFile, zlib.error),
            *(RuntimeError, EOFError, ValueError, OSError),
        ):
            raise InputError(f"{path}: not a bidaf checkpoint, or damaged") from None
    if not isinstance(contents, dict):
        raise InputError(f"{path}: not a bidaf checkpoint")
    return contents


def _split(words: str) -> list[str]:
    return words.split("\n") if words else []
