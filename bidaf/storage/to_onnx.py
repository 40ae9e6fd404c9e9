"""A reader as one ONNX file: the network, its vocabulary, settings and calibration."""

import base64
import hashlib
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import ujson
from torch import Tensor, nn

from bidaf.inference.predictor import Predictor
from bidaf.inference.reading import Reading
from bidaf.inference.spans import log_probabilities
from bidaf.inputs.batch import Batch, Text, Words
from bidaf.inputs.pieces import PieceBatch
from bidaf.model.base import Network, evaluating, to_tensors
from bidaf.storage.checkpoint import Checkpoint
from bidaf.storage.contents import Fitted, Saved
from bidaf.storage.from_onnx import DIGEST_CHARS, FORMAT, load_exported, named_arrays
from bidaf.storage.int8 import quantised
from preprocess.corpus import Corpus
from preprocess.formats.layouts import read_passages
from preprocess.records import Passage, Question, texts_of
from preprocess.sources.names import data_path
from preprocess.sources.vectors import Vectors
from preprocess.support.errors import InputError, first_line, imported
from preprocess.vocabulary import Vocabulary

MAX_BYTES = 1_800_000_000
TOLERANCE = 0.01  # in any start or end probability
INT8_TOLERANCE = 0.1  # the share of answers that may change


class _Graph(nn.Module):
    """The network over plain tensors, with the vectors looked up inside it."""

    def __init__(self, network: Network, vectors: np.ndarray) -> None:
        super().__init__()
        self.network, self.table = network, nn.Buffer(torch.tensor(vectors))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        arrays = iter(inputs)
        words = Words(*(next(arrays) for _ in Words._fields))
        passage, question = (Text(*(next(arrays) for _ in Text._fields)) for _ in range(2))
        if self.table.size(1):
            words = words._replace(vectors=self.table[words.vectors[:, 0].long()].float())
        output = self.network(Batch(words, passage, question))
        return tuple(each for each in output if each is not None)


class _TransformerGraph(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.network(PieceBatch(*inputs)).logits


def export(saved: Saved | Checkpoint, max_vectors: int | None = None, int8: bool = False) -> bytes:
    """The file's contents, once they have answered as the torch network does."""
    onnx = imported("onnx", "export", "export")
    network, vocabulary = saved.model, saved.vocabulary
    if not isinstance(network, Network):
        raise InputError("only a single torch reader can be exported")
    identity = network.identity()
    if max_vectors is not None and max_vectors < len(vocabulary.vectors.words):
        words, table = vocabulary.vectors.words, vocabulary.vectors.table
        vocabulary = replace(
            vocabulary, vectors=Vectors(words[:max_vectors], table[: 1 + max_vectors])
        )
        identity += f"-{max_vectors}"
    weights = sum(each.nbytes for each in network.state_dict().values())
    if weights + vocabulary.vectors.table.nbytes > MAX_BYTES:
        advice = "; see --max-vectors" if vocabulary.vectors.width else ""
        raise InputError(f"too large for one ONNX file, which holds 2 GB{advice}")

    # Two questions share a passage, so that the trace takes the path that serves every batch.
    asked = [Question("", "Who built it ?"), Question("", "When was the old mill built ?")]
    corpus = Corpus.of([Passage("Ada built the mill in 1840 .", asked), Passage("No .", asked[:1])])
    with evaluating(network):
        model = onnx.load_from_string(_network_graph(network, vocabulary, corpus))
    if int8:
        model = quantised(model, transformer=network.pieces is not None)
    model.producer_name = "bidaf"
    about = {
        "format": FORMAT,
        "identity": identity,
        "int8": int8,
        "config": asdict(network.config),
        "pieces": network.pieces and network.pieces.arguments,
        "as_written": network.spelled(corpus) is not corpus,
        "vocabulary": {
            "words": vocabulary.words,
            "vectors": vocabulary.vectors.words,
            "alphabet": vocabulary.alphabet,
            "max_chars": vocabulary.max_chars,
            "language": vocabulary.language,
            "snowball": vocabulary.snowball,
        },
        "fitted": _fitted(saved.fitted),
    }
    model.metadata_props.add(key="bidaf", value=ujson.dumps(about))
    # Protobuf reads two messages joined as one, so the digest can be the file's last bytes.
    ending = onnx.ModelProto()
    ending.metadata_props.add(key="sha256", value="0" * DIGEST_CHARS)
    contents = model.SerializeToString() + ending.SerializeToString()[:-DIGEST_CHARS]
    contents += hashlib.sha256(contents).hexdigest().encode()
    _check(contents, Predictor(network, vocabulary), int8)
    return contents


def _network_graph(network: Network, vocabulary: Vocabulary, corpus: Corpus) -> bytes:
    lexicon, table = vocabulary.lexicon(corpus.words), vocabulary.vectors.table
    passages = [corpus.passages[row] for row in corpus.passage_of]
    questions = [corpus.questions[row] for row in range(len(passages))]
    batch = network.collator(corpus.words, lexicon, table)(passages, questions)
    given = network.predict(batch, attention=True)._asdict()
    outputs = [name for name, each in given.items() if each is not None]
    if vocabulary.vectors.width:
        rows = np.arange(len(table))[:, None]
        batch = network.collator(corpus.words, lexicon, rows)(passages, questions)
    graph = _TransformerGraph(network) if network.pieces else _Graph(network, table)
    return _traced(graph, named_arrays(to_tensors(batch, torch.device("cpu"))), outputs)


def _traced(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str]) -> bytes:
    # The first two axes of each input may take any size, and so may the last of `edges`.
    axes = {
        name: {i: f"{name}_{i}" for i in range(each.dim()) if i < 2 or name == "edges"}
        for name, each in inputs.items()
    }
    axes |= {name: {0: f"{name}_0"} for name in outputs}
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad(), _plainly():
            file: Any = io.BytesIO()
            torch.onnx.export(
                module.eval(),
                tuple(inputs.values()),
                file,
                input_names=list(inputs),
                output_names=outputs,
                dynamic_axes=axes,
                opset_version=18,
                dynamo=False,  # after an LSTM, the newer exporter fixes the passage's length
            )
    except Exception as error:  # a student's layer may fail in any way
        raise InputError(
            f"this network has a layer that cannot be exported ({first_line(error):.200})"
        ) from None
    return file.getvalue()


@contextmanager
def _plainly() -> Iterator[None]:
    """Lets nn.MultiheadAttention through, and keeps a graph that fails off the screen."""

    def unflatten(x: Tensor, dim: int, sizes: tuple[int, ...]) -> Tensor:
        # After torch's own, the exporter takes every size for a constant.
        return x.reshape(*x.shape[:dim], *sizes, *x.shape[dim % x.dim() + 1 :])

    with (
        patch.object(torch.backends.mha, "get_fastpath_enabled", lambda: False),  # ONNX lacks it
        patch.object(Tensor, "unflatten", unflatten),
        patch.object(torch._C, "_jit_onnx_log", lambda *_: None),
    ):
        yield


def _fitted(fitted: Fitted) -> dict[str, Any]:
    head = None
    if types := fitted.answer_types:
        chances = nn.Sequential(types.head, nn.Softmax(dim=1))
        graph = _traced(chances, {"ids": torch.ones(2, 4, dtype=torch.long)}, ["chances"])
        head = {
            "words": types.words,
            "labels": types.labels,
            "graph": base64.b64encode(graph).decode(),
        }
    return asdict(replace(fitted, answer_types=None)) | {"answer_types": head}


def _check(contents: bytes, original: Predictor, int8: bool) -> None:
    """On other lengths and batch sizes than the trace saw."""
    saved = load_exported(contents, "the export")
    passages = [*read_passages(data_path("sample", "dev")), Passage("Yes", [Question("", "?")])]
    corpus = Corpus.of(passages)

    def readings(predictor: Predictor) -> list[Reading]:
        lexicon = predictor.vocabulary.lexicon(corpus.words)
        found = predictor.readings(corpus, lexicon, texts_of(passages))
        return sorted(found, key=lambda reading: reading.question)

    try:
        exported = Predictor(saved.model, saved.vocabulary, batch_size=len(corpus.questions) - 1)
        pairs = list(zip(readings(original), readings(exported), strict=True))
    except Exception as error:
        raise InputError(
            f"the exported network fails on another batch ({first_line(error):.200})"
        ) from None
    if int8:
        # Rounding moves every probability a little. It may tip a near tie, but no more than that.
        losses = [ours.scores.max() - ours.scores.flat[its.scores.argmax()] for ours, its in pairs]
        if (share := np.mean(np.array(losses) > np.log(2))) > INT8_TOLERANCE:
            raise InputError(f"in int8, {share:.0%} of its answers change; leave out --int8")
        return
    chances = ([np.exp(log_probabilities(each.output.logits)) for each in pair] for pair in pairs)
    if not (gap := max(np.abs(ours - its).max() for ours, its in chances)) <= TOLERANCE:
        raise InputError(f"the exported network's probabilities differ from torch's by {gap:.2g}")
