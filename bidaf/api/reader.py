"""`Reader`: the methods that users call. The work is done in inference/predictor.py."""

from collections.abc import Iterable, Mapping
from os import PathLike

from bidaf.api.loading import load_model, ner_filter
from bidaf.documents.collection import Documents, Found
from bidaf.inference.inspection import Inspection
from bidaf.inference.predictor import Predictor, checked
from bidaf.inference.reading import Answer
from preprocess.support.errors import InputError, within
from preprocess.tokens import tokenize


class Reader(Predictor):
    @classmethod
    def load(
        cls,
        path: str | PathLike[str] | None = None,
        *,
        device: str = "auto",
        ner_model: str | None = None,
        batch_size: int = 64,
        threshold: float | None = None,
        hedge: bool | None = None,
        max_answer_tokens: int | None = None,
    ) -> "Reader":
        """A checkpoint, a run, an exported .onnx, a Hugging Face reader, or several as A+B+C.

        By default it is the newest run, or else the bundled reader.

        `ner_model` names a spaCy pipeline, and turns NER reweighting on. Under the score
        `threshold` the reader gives an empty answer, in place of abstaining as it learned to.
        What is left at None is the checkpoint's.
        """
        saved = load_model(path, device, ner_model)
        return cls(
            saved.model,
            saved.vocabulary,
            ner=ner_filter(ner_model, saved) if ner_model else None,
            batch_size=batch_size,
            threshold=saved.fitted.threshold if threshold is None else threshold,
            hedge=hedge,
            max_answer_tokens=max_answer_tokens,
            calibration=saved.fitted.calibration,
            min_presence=saved.fitted.min_presence if threshold is None else 0.0,
        )

    def answer(self, question: str, passage: str) -> Answer:
        """The best span. Raises ValueError if either text is empty or over its limit."""
        return self.answer_many([(question, passage)])[0]

    def top_answers(self, question: str, passage: str, k: int = 5) -> list[Answer]:
        """Up to `k` answers, best first, that neither overlap nor repeat each other."""
        _check_count(k)
        return self.read([checked(question, passage)], top_k=k)[0]

    def answer_many(self, pairs: Iterable[tuple[str, str]]) -> list[Answer]:
        """Answer (question, passage) pairs in order, doing each passage's shared work once."""
        passages = []
        for number, pair in enumerate(pairs, 1):
            with within(f"pair {number}"):
                texts = (
                    []
                    if isinstance(pair, str | Mapping) or not isinstance(pair, Iterable)
                    else [*pair]
                )
                if len(texts) != 2:
                    raise InputError(f"expected (question, passage), not {pair!r:.60}")
                passages.append(checked(*texts))
        return [answers[0] for answers in self.read(passages)]

    def search(self, question: str, documents: Documents, k: int = 3) -> list[Found]:
        """Up to `k` distinct answers from the paragraphs that best match the question."""
        _check_count(k)
        checked(question, "any passage")
        found = documents.answer(self, [question], k)[0]
        return self.withhold(found) if found and found[0].doubtful else found

    def doubts(self, answer: Answer) -> bool:
        """Whether the text probably has no answer. A search has its own cut-off."""
        return answer.doubtful if isinstance(answer, Found) else super().doubts(answer)

    def inspect(self, question: str, passage: str, k: int = 5) -> Inspection:
        """Tokens, start and end probabilities and both attentions. A notebook draws it."""
        _check_count(k)
        reading = self.reading(question, passage, attention=True)
        offsets = tokenize(question, self.vocabulary.language).offsets.tolist()
        asked = [question[start:end] for start, end in offsets]
        return Inspection.of(reading, asked, self.withhold(reading.answers(k)))


def _check_count(k: int) -> None:
    if k < 1:
        raise InputError(f"the number of answers must be at least 1, not {k}")
