"""The one prediction path, shared by validation, the commands and library users."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from bidaf.inference.backend import Backend
from bidaf.inference.confidence import Calibration
from bidaf.inference.ensemble import Ensemble
from bidaf.inference.ner import NerFilter
from bidaf.inference.passage_outputs import passage_outputs
from bidaf.inference.reading import Answer, Reading
from bidaf.inference.spans import span_scores
from preprocess.corpus import Corpus
from preprocess.records import Passage, Question, check_passage, check_question, is_blank, texts_of
from preprocess.scripts import main_script
from preprocess.support.errors import InputError
from preprocess.support.progress import progress_bar
from preprocess.vocabulary import Lexicon, Vocabulary

AnyAnswer = TypeVar("AnyAnswer", bound=Answer)


class Predictor:
    """From text to tokens, from tokens to logits, and from logits to answers."""

    def __init__(
        self,
        model: Backend | Ensemble,
        vocabulary: Vocabulary,
        *,
        ner: NerFilter | None = None,
        batch_size: int = 64,
        threshold: float = 0.0,
        hedge: bool | None = None,
        max_answer_tokens: int | None = None,
        calibration: Calibration | None = None,
        min_presence: float = 0.0,
    ) -> None:
        if batch_size < 1:
            raise InputError(f"the batch size must be at least 1, not {batch_size}")
        if not threshold >= 0:
            raise InputError(f"the threshold must be at least 0, not {threshold}")
        self.model: Any = model  # a torch network, an export or an ensemble
        self.vocabulary = vocabulary
        self.ner = ner
        self.batch_size = batch_size
        self.threshold = threshold
        self.min_presence = min_presence
        self.calibration = calibration
        self.hedge = model.config.hedge if hedge is None else hedge
        if max_answer_tokens is not None:
            replace(model.config, max_answer_tokens=max_answer_tokens)  # checks its range
        self.max_answer_tokens = max_answer_tokens or model.config.max_answer_tokens

    @cached_property
    def identity(self) -> str:
        """A digest of the weights, which an export shares with the reader that it came from."""
        return self.model.identity()

    @cached_property
    def scripts(self) -> set[str]:
        """The writing systems that it has words for, such as "Latin"."""
        pieces = self.model.pieces
        words = pieces.known_words() if pieces else self.vocabulary.words[:2000]
        found = Counter(main_script([word]) for word in words if not word.isascii())
        found["Latin"] += sum(word.isascii() and word.isalpha() for word in words)
        enough = min(len(words) / 100, 300)  # English BERT has some 250 stray Chinese characters
        return {name for name, count in found.items() if name and count > enough}

    def read(
        self, passages: list[Passage], top_k: int = 1, progress: bool = False, withhold: bool = True
    ) -> list[list[Answer]]:
        """Each question's answers, in order. An empty question or passage gets none."""
        if not passages:
            return []
        corpus = Corpus.of(passages, self.vocabulary.language, progress)
        lexicon = self.vocabulary.lexicon(corpus.words)
        answers = self.predict(corpus, lexicon, texts_of(passages), top_k, progress)
        return list(map(self.withhold, answers)) if withhold else answers

    def withhold(self, answers: list[AnyAnswer]) -> list[AnyAnswer]:
        """If the best answer is too weak to give, put an empty one before the rest."""
        if answers and (
            answers[0].score < self.threshold or answers[0].presence < self.min_presence
        ):
            return [replace(answers[0], text="", start=0, end=0), *answers[:-1]]
        return answers

    def doubts(self, answer: Answer) -> bool:
        """Whether the text probably has no answer."""
        if answer.presence < self.min_presence:
            return True
        if not self.calibration or answer.confidence is None:
            return False
        return answer.confidence < self.calibration.doubt

    def predict(
        self,
        corpus: Corpus,
        lexicon: Lexicon,
        texts: Sequence[str],
        top_k: int = 1,
        progress: bool = False,
    ) -> list[list[Answer]]:
        """`read` for tokenised text, with nothing withheld. `texts` are the corpus's passages."""
        answers: list[list[Answer]] = [[] for _ in corpus.passage_of]
        for reading in self.readings(corpus, lexicon, texts, progress):
            answers[reading.question] = reading.answers(top_k)
        return answers

    def reading(self, question: str, passage: str, attention: bool = False) -> Reading:
        """All that the network and the NER filter make of one question."""
        corpus = Corpus.of([checked(question, passage)], self.vocabulary.language)
        lexicon = self.vocabulary.lexicon(corpus.words)
        [reading] = self.readings(corpus, lexicon, [passage], attention=attention)
        return reading

    def readings(
        self,
        corpus: Corpus,
        lexicon: Lexicon,
        texts: Sequence[str],
        progress: bool = False,
        attention: bool = False,
    ) -> Iterator[Reading]:
        """The prediction path: tokens to logits to span scores, then NER reweighting.

        Questions come in the order that is quickest, and empty ones are left out.
        """
        if self.ner:
            expected, entities = self.ner.study(corpus, texts, progress)
        if isinstance(self.model, Ensemble):
            outputs = self.model.outputs(corpus, texts, self.batch_size)
        else:
            outputs = passage_outputs(
                self.model, self.vocabulary, corpus, lexicon, texts, self.batch_size, attention
            )
        for question, output in progress_bar(outputs, "answering", len(corpus.questions), progress):
            if not np.isfinite(output.logits).all():
                raise InputError("the model gave scores that are not finite; it has diverged")
            row = corpus.passage_of[question]
            scores = span_scores(output.logits, self.max_answer_tokens)
            reading = Reading(
                question,
                texts[row],
                corpus.offsets[row],
                output,
                scores,
                self.hedge,
                self.calibration,
            )
            if self.ner:
                reading = reading.reweighted(entities[row], expected[question], self.ner.weights)
            yield reading


def checked(question: str, passage: str) -> Passage:
    for name, text in [("question", question), ("passage", passage)]:
        if not isinstance(text, str):
            raise InputError(f"the {name} should be text, not {type(text).__name__}")
        if is_blank(text):
            raise InputError(f"the {name} is empty")
    check_question(question)
    check_passage(passage)
    return Passage(passage, [Question("", question)])
