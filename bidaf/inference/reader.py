"""The one prediction path, shared by validation, the commands and library users."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike

import numpy as np

from bidaf.checkpoint import Checkpoint, Network
from bidaf.hardware import choose_device
from bidaf.inference.ner import NerFilter, reweight
from bidaf.inference.scoring import passage_logits
from bidaf.inference.spans import best_spans, span_scores
from bidaf.model.batch import Collator
from bidaf.runs import checkpoint_file, default_checkpoint
from preprocess.corpus import Corpus
from preprocess.errors import InputError
from preprocess.progress import progress_bar
from preprocess.records import Passage, Question, check_passage, check_question, is_blank, texts_of
from preprocess.vocabulary import Lexicon, Vocabulary


@dataclass(frozen=True)
class Answer:
    """Where the reader abstains, the text is empty and the score is that of its best span."""

    text: str  # passage[start:end]
    start: int
    end: int
    score: float  # p(start) · p(end), over the whole passage


class Reader:
    def __init__(
        self,
        model: Network,
        vocabulary: Vocabulary,
        *,
        ner: NerFilter | None = None,
        batch_size: int = 64,
        threshold: float = 0.0,
    ) -> None:
        if batch_size < 1:
            raise InputError(f"the batch size must be at least 1, not {batch_size}")
        if not threshold >= 0:
            raise InputError(f"the threshold must be at least 0, not {threshold}")
        self.model = model.eval()
        self.vocabulary = vocabulary
        self.ner = ner
        self.batch_size = batch_size
        self.threshold = threshold

    @classmethod
    def load(
        cls,
        path: str | PathLike[str] | None = None,
        *,
        device: str = "auto",
        ner_model: str | None = None,
        batch_size: int = 64,
        threshold: float | None = None,
    ) -> "Reader":
        """Load a checkpoint or a run's folder; by default the newest run or the bundled reader.

        `ner_model` names a spaCy pipeline, and turns NER reweighting on. Under the score
        `threshold`, by default the checkpoint's, the reader gives an empty answer.
        """
        saved = Checkpoint.load(default_checkpoint() if path is None else checkpoint_file(path))
        ner, language = None, saved.vocabulary.language
        if ner_model:
            ner = NerFilter.load(ner_model, language, saved.ner_weights, saved.head)
        return cls(
            saved.model.to(choose_device(device)),
            saved.vocabulary,
            ner=ner,
            batch_size=batch_size,
            threshold=saved.threshold if threshold is None else threshold,
        )

    def answer(self, question: str, passage: str) -> Answer:
        """The best span. Raises ValueError if either text is empty or over its limit."""
        return self.answer_many([(question, passage)])[0]

    def top_answers(self, question: str, passage: str, k: int = 5) -> list[Answer]:
        """Up to `k` answers, best first, that neither overlap nor repeat each other."""
        if k < 1:
            raise InputError(f"the number of answers must be at least 1, not {k}")
        return self.read([checked(question, passage)], top_k=k)[0]

    def answer_many(self, pairs: Iterable[tuple[str, str]]) -> list[Answer]:
        """Answer (question, passage) pairs in order, doing each passage's shared work once."""
        return [answers[0] for answers in self.read([checked(*pair) for pair in pairs])]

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

    def withhold(self, answers: list[Answer]) -> list[Answer]:
        """If the best answer is under the threshold, put an empty one before the rest."""
        if answers and answers[0].score < self.threshold:
            return [Answer("", 0, 0, answers[0].score), *answers[:-1]]
        return answers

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
        if self.ner:
            expected, entities = self.ner.study(corpus, texts, progress)
        bands = self.span_scores(corpus, lexicon)
        for question, scores in progress_bar(bands, "answering", len(answers), progress):
            row = corpus.passage_of[question]
            if self.ner:
                scores = reweight(scores, entities[row], expected[question], self.ner.weights)
            answers[question] = self.ranked(scores, texts[row], corpus.offsets[row], top_k)
        return answers

    def span_scores(self, corpus: Corpus, lexicon: Lexicon) -> Iterator[tuple[int, np.ndarray]]:
        """Each question's index, and the band of its spans' log scores."""
        collate = self.collator(corpus, lexicon)
        for question, logits in passage_logits(self.model, corpus, collate, self.batch_size):
            if not np.isfinite(logits).all():
                raise InputError("the model gave scores that are not finite; it has diverged")
            yield question, span_scores(logits, self.model.config.max_answer_tokens)

    def ranked(self, scores: np.ndarray, passage: str, offsets: np.ndarray, k: int) -> list[Answer]:
        """Up to `k` answers that neither overlap nor repeat each other. Overwrites `scores`."""
        answers: dict[str, Answer] = {}
        # A passage that only repeats itself must not be searched to its end for variety.
        for span in islice(best_spans(scores, self.model.config.hedge), min(100 * k, len(scores))):
            start, end = int(offsets[span.start, 0]), int(offsets[span.end - 1, 1])
            text = passage[start:end]
            answers.setdefault(text.casefold(), Answer(text, start, end, span.score))
            if len(answers) == k:
                break
        return list(answers.values())

    def collator(self, corpus: Corpus, lexicon: Lexicon) -> Collator:
        device = next(self.model.parameters()).device
        return Collator(corpus.words, lexicon, self.vocabulary.vectors.table, device)


def checked(question: str, passage: str) -> Passage:
    check_question(question)
    check_passage(passage)
    for name, text in [("question", question), ("passage", passage)]:
        if is_blank(text):
            raise InputError(f"the {name} is empty")
    return Passage(passage, [Question("", question)])
