"""The one prediction path, shared by validation, the commands and library users."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike

import numpy as np

from bidaf.checkpoint import Checkpoint
from bidaf.hardware import choose_device
from bidaf.inference.ner import NerFilter
from bidaf.inference.scoring import passage_logits
from bidaf.inference.spans import Span, best_spans, span_scores
from bidaf.model.batch import Collator
from bidaf.model.network import BiDAF
from bidaf.runs import checkpoint_file, default_checkpoint
from preprocess.corpus import Corpus
from preprocess.errors import InputError
from preprocess.progress import progress_bar
from preprocess.records import Passage, Question, check_passage, check_question, is_blank
from preprocess.vocabulary import Lexicon, Vocabulary


@dataclass(frozen=True)
class Answer:
    text: str  # passage[start:end]
    start: int
    end: int
    score: float  # p(start) · p(end), over the whole passage


class Reader:
    def __init__(
        self,
        model: BiDAF,
        vocabulary: Vocabulary,
        *,
        ner: NerFilter | None = None,
        batch_size: int = 64,
    ) -> None:
        if batch_size < 1:
            raise InputError(f"the batch size must be at least 1, not {batch_size}")
        self.model = model.eval()
        self.vocabulary = vocabulary
        self.ner = ner
        self.batch_size = batch_size

    @classmethod
    def load(
        cls,
        path: str | PathLike[str] | None = None,
        *,
        device: str = "auto",
        ner_model: str | None = None,
        batch_size: int = 64,
    ) -> "Reader":
        """Load a checkpoint or a run's folder; by default the newest run or the bundled reader.

        `ner_model` names a spaCy pipeline, and turns NER reweighting on.
        """
        checkpoint = Checkpoint.load(
            default_checkpoint() if path is None else checkpoint_file(path)
        )
        ner = NerFilter.load(ner_model) if ner_model else None
        model = checkpoint.model.to(choose_device(device))
        return cls(model, checkpoint.vocabulary, ner=ner, batch_size=batch_size)

    def answer(self, question: str, passage: str) -> Answer:
        """The best span. Raises ValueError if either text is empty or over its limit."""
        return self.answer_many([(question, passage)])[0]

    def top_answers(self, question: str, passage: str, k: int = 5) -> list[Answer]:
        """Up to `k` answers, best first, that neither overlap nor repeat each other."""
        if k < 1:
            raise InputError(f"the number of answers must be at least 1, not {k}")
        return self.read([_checked(question, passage)], top_k=k)[0]

    def answer_many(self, pairs: Iterable[tuple[str, str]]) -> list[Answer]:
        """Answer (question, passage) pairs in order, doing each passage's shared work once."""
        return [answers[0] for answers in self.read([_checked(*pair) for pair in pairs])]

    def read(
        self, passages: list[Passage], top_k: int = 1, progress: bool = False
    ) -> list[list[Answer]]:
        """Each question's answers, in order. An empty question or passage gets none."""
        if not passages:
            return []
        corpus = Corpus.of(passages, progress)
        texts = list(dict.fromkeys(passage.text for passage in passages))
        return self.predict(corpus, self.vocabulary.lexicon(corpus.words), texts, top_k, progress)

    def predict(
        self,
        corpus: Corpus,
        lexicon: Lexicon,
        texts: Sequence[str],
        top_k: int = 1,
        progress: bool = False,
    ) -> list[list[Answer]]:
        """`read` for text that is already tokenised. `texts` are the corpus's passages."""
        answers: list[list[Answer]] = [[] for _ in corpus.passage_of]
        reweight = self.ner.prepare(corpus, texts, progress) if self.ner else None
        results = passage_logits(self.model, corpus, self.collator(lexicon), self.batch_size)
        for question, logits in progress_bar(results, "answering", len(answers), progress):
            if not np.isfinite(logits).all():
                raise InputError("the model gave scores that are not finite; it has diverged")
            passage = corpus.passage_of[question]
            scores = span_scores(logits, self.model.config.max_answer_tokens)
            if reweight:
                scores = reweight(question, scores)
            # A passage that only repeats itself must not be searched to its end for variety.
            spans = islice(best_spans(scores), min(100 * top_k, len(scores)))
            ranked = _distinct_answers(spans, texts[passage], corpus.offsets[passage])
            answers[question] = list(islice(ranked, min(top_k, len(scores))))
        return answers

    def collator(self, lexicon: Lexicon) -> Collator:
        return Collator(lexicon, self.vocabulary.vectors.table, self.model.start.weight.device)


def _checked(question: str, passage: str) -> Passage:
    check_question(question)
    check_passage(passage)
    for name, text in [("question", question), ("passage", passage)]:
        if is_blank(text):
            raise InputError(f"the {name} is empty")
    return Passage(passage, [Question("", question)])


def _distinct_answers(spans: Iterable[Span], passage: str, offsets: np.ndarray) -> Iterator[Answer]:
    seen = set()
    for span in spans:
        start, end = int(offsets[span.start, 0]), int(offsets[span.end - 1, 1])
        text = passage[start:end]
        if text.casefold() not in seen:
            seen.add(text.casefold())
            yield Answer(text, start, end, span.score)
