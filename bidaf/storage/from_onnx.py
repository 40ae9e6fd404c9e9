"""Answering from an exported .onnx file, with onnxruntime and without torch."""

import base64
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import ujson

from bidaf.answer_types.learned import LearnedTypes
from bidaf.config import ModelConfig
from bidaf.inference.confidence import Calibration
from bidaf.inference.ner import Weights
from bidaf.inputs.batch import Collate, Collator, Output
from bidaf.inputs.pieces import PieceInputs
from bidaf.inputs.spelling import as_written
from bidaf.machine.threads import MAX_WORKERS, Part, Result, cores, in_order, plain_pool
from bidaf.storage.contents import Fitted, Saved
from bidaf.storage.migrations import migrated_export
from preprocess.corpus import Corpus
from preprocess.sources.vectors import Vectors
from preprocess.support.errors import InputError
from preprocess.vocabulary import Lexicon, Vocabulary

FORMAT = 2
DIGEST_CHARS = 64  # the file ends with the SHA-256 of all that comes before


def named_arrays(batch: Any, prefix: str = "") -> dict[str, Any]:
    """The graph's inputs, such as "passage_mask"."""
    arrays: dict[str, Any] = {}
    for name, part in batch._asdict().items():
        nested = isinstance(part, tuple)
        arrays |= named_arrays(part, f"{name}_") if nested else {prefix + name: part}
    return arrays


class ExportedNetwork:
    def __init__(self, session: Any, about: dict[str, Any]) -> None:
        self.session, self.about = session, about
        self.config = ModelConfig(**about["config"])
        self.inputs = [each.name for each in session.get_inputs()]
        self.outputs = [each.name for each in session.get_outputs()]
        self.pieces = PieceInputs(**about["pieces"]) if about["pieces"] else None
        # Small batches stay in the cache. A transformer gains nothing from a batch, and in int8
        # it would lose, since a batch shares one scale and its states vary widely.
        self.tokens_at_once = 1 if self.pieces else 2_000

    def identity(self) -> str:
        return self.about["identity"]

    def spelled(self, corpus: Corpus, texts: Sequence[str] | None = None) -> Corpus:
        return as_written(corpus, texts) if self.about["as_written"] else corpus

    def collator(self, words: list[str], lexicon: Lexicon, vectors: np.ndarray) -> Collate:
        if self.pieces:
            return partial(self.pieces.collate, words)
        return Collator(self.config, words, lexicon, vectors)

    def predict(self, batch: Any, attention: bool = False) -> Output[np.ndarray]:
        arrays, wanted = named_arrays(batch), self.outputs if attention else ["logits"]
        found = self.session.run(wanted, {name: arrays[name] for name in self.inputs})
        return Output(**dict(zip(wanted, found, strict=True)))

    def map(self, work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
        return in_order(work, parts, min(cores(), MAX_WORKERS), plain_pool)


class _ExportedHead:
    def __init__(self, session: Any) -> None:
        self.session = session

    def chances(self, ids: np.ndarray) -> np.ndarray:
        return self.session.run(None, {"ids": ids})[0]


def load_exported(graph: bytes, name: str | Path) -> Saved:
    session = _session(graph, name)
    digest = hashlib.sha256(memoryview(graph)[:-DIGEST_CHARS]).hexdigest()
    try:
        metadata = session.get_modelmeta().custom_metadata_map
        about = ujson.loads(metadata["bidaf"])
        if about["format"] not in range(1, FORMAT + 1):
            raise InputError(
                f"{name}: unknown format version {about['format']} "
                f"(this release reads 1 to {FORMAT}); upgrade bidaf"
            )
        about = migrated_export(about | {"sha256": metadata.get("sha256")}, digest)
        if about["sha256"] != digest:
            raise InputError(f"{name}: the export is damaged, as its checksum shows")
        network = ExportedNetwork(session, about)
        return Saved(network, _vocabulary(about["vocabulary"]), _fitted(about["fitted"], name))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{name}: not made by `bidaf export`, or damaged") from None


def _vocabulary(saved: dict[str, Any]) -> Vocabulary:
    # The vectors are inside the graph, so in a batch a word's row number stands for its vector.
    words = saved["vectors"]
    rows = np.arange(1 + len(words), dtype=np.float32)[:, None]
    saved["vectors"] = Vectors(words, rows)
    return Vocabulary(**saved)


def _fitted(saved: dict[str, Any], name: str | Path) -> Fitted:
    types = None
    if head := saved["answer_types"]:
        session = _session(base64.b64decode(head["graph"]), name)
        types = LearnedTypes(head["words"], head["labels"], _ExportedHead(session))
    weights = saved["ner_weights"] and Weights(**saved["ner_weights"])
    calibration = saved["calibration"] and Calibration(**saved["calibration"])
    return Fitted(saved["threshold"], types, weights, calibration, saved["min_presence"])


def import_onnxruntime() -> Any:
    """Unless it is told not to before it loads, it reports on its use to Microsoft."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return import_module("onnxruntime")


def _session(graph: bytes, name: str | Path) -> Any:
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # each core takes a batch of its own instead
    options.log_severity_level = 4
    try:
        return runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception:  # its errors share no narrower class
        raise InputError(f"{name}: not an ONNX file, or damaged") from None
