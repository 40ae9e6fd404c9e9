"""NER reweighting: prefer spans with the kind of entity that the question's keywords ask for."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bidaf.inference.spans import band
from preprocess.corpus import Corpus
from preprocess.errors import InputError
from preprocess.progress import progress_bar
from preprocess.tokens import plain, token_span


@dataclass(frozen=True)
class Weights:
    """Factors on a span's p(start) · p(end). At 1 they change nothing."""

    other_entity: float = 0.8  # for starting, and for ending, inside an unwanted entity
    wanted_entity: float = 1.25
    no_entity: float = 0.9
    several_wanted: float = 0.95


# Keywords and the entity labels that they ask for. The first class that matches decides.
CLASSES = [
    ("who|whom|whose", {"PERSON", "ORG", "NORP"}),
    ("when|how long|(what|which) (year|date|day|month|century|decade|time)", {"DATE", "TIME"}),
    ("where|(what|which) (city|country|state|place|region)", {"GPE", "LOC", "FAC"}),
    (
        "how (many|much|far|large|tall)|what (percent|percentage|number)",
        {"CARDINAL", "QUANTITY", "MONEY", "PERCENT"},
    ),
    ("(what|which) (company|organization|organisation|team|group|university)", {"ORG", "NORP"}),
]

# spaCy's memory grows with the text, so a long passage goes in pieces, cut between words.
_PIECE = re.compile(r".{1,20000}(?:\s|\Z)|.{20000}", re.DOTALL)


class Entity(NamedTuple):
    start: int  # tokens, half-open
    end: int
    label: str


def wanted_labels(question: str) -> set[str]:
    for keywords, labels in CLASSES:
        if re.search(rf"\b({keywords})\b", question, re.IGNORECASE):
            return labels
    return set()


def reweight(
    scores: np.ndarray, entities: list[Entity], wanted: set[str], weights: Weights
) -> np.ndarray:
    """Apply the weights to a (T, max_tokens) band of log scores."""
    tokens, width = scores.shape
    other = np.zeros(tokens, np.float32)
    for entity in entities:
        other[entity.start : entity.end] = entity.label not in wanted
    matches = _overlaps([entity for entity in entities if entity.label in wanted], tokens, width)
    for applies, weight in [
        (other[:, None] + band(other, width, fill=0), weights.other_entity),
        (matches > 0, weights.wanted_entity),
        (_overlaps(entities, tokens, width) == 0, weights.no_entity),
        (matches > 1, weights.several_wanted),
    ]:
        scores = scores + applies * np.float32(np.log(weight))
    return scores


def _overlaps(entities: list[Entity], tokens: int, width: int) -> np.ndarray:
    """How many entities each span touches: begun by its last token, less ended by its first."""
    positions = np.arange(tokens)
    begun = np.searchsorted([entity.start for entity in entities], positions, side="right")
    ended = np.searchsorted([entity.end for entity in entities], positions, side="right")
    return band(begun.astype(np.int32), width, len(entities)) - ended.astype(np.int32)[:, None]


@dataclass(frozen=True)
class NerFilter:
    pipeline: Any  # a spacy.Language
    weights: Weights = Weights()

    @classmethod
    def load(cls, name: str) -> "NerFilter":
        import spacy

        try:
            pipeline = spacy.load(name)
        except (OSError, AttributeError, TypeError):
            raise InputError(
                f"the spaCy model {name} is not installed. Run `python -m spacy download {name}` "
                f"or `conda install -c conda-forge spacy-model-{name}`"
            ) from None
        needed = [
            pipe
            for pipe, component in pipeline.pipeline
            if "doc.ents" in pipeline.get_pipe_meta(pipe).assigns
            or "ner" in getattr(component, "listening_components", [])
        ]
        if not needed:
            raise InputError(f"the spaCy model {name} does not recognise entities")
        pipeline.select_pipes(enable=needed)
        return cls(pipeline)

    def prepare(
        self, corpus: Corpus, texts: Sequence[str], progress: bool = False
    ) -> Callable[[int, np.ndarray], np.ndarray]:
        """Tag each passage that needs it, once. Returns the reweighting of a question's scores."""
        wanted = [
            wanted_labels(" ".join(corpus.words[token] for token in corpus.questions[question]))
            for question in range(len(corpus.questions))
        ]
        entities: dict[int, list[Entity]] = {
            int(passage): []
            for passage, labels in zip(corpus.passage_of, wanted, strict=True)
            if labels
        }

        def pieces() -> Iterator[tuple[str, tuple[int, int]]]:
            for passage in progress_bar(entities, "finding entities", shown=progress):
                for piece in _PIECE.finditer(texts[passage]):
                    yield plain(piece[0]), (passage, piece.start())

        for doc, (passage, base) in self.pipeline.pipe(pieces(), as_tuples=True, batch_size=16):
            for found in doc.ents:
                characters = base + found.start_char, base + found.end_char
                start, end = token_span(corpus.offsets[passage], *characters)
                if start < end:
                    entities[passage].append(Entity(start, end, found.label_))

        def apply(question: int, scores: np.ndarray) -> np.ndarray:
            if not wanted[question]:
                return scores
            found = entities[corpus.passage_of[question]]
            return reweight(scores, found, wanted[question], self.weights)

        return apply
