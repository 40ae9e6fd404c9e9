"""A reader on whole articles, on passages without the answer, and on text as people type it.

python -m benchmarks.documents CHECKPOINT SOURCE, for a SOURCE whose articles are whole.
"""

import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from bidaf import Answer, Documents, Reader
from bidaf.evaluation.answer_score import SCORERS
from bidaf.evaluation.contexts import answer_in_context
from bidaf.inference.confidence import RIGHT_F1
from bidaf.machine.memory import tune_process
from bidaf.training.calibration import moved_questions
from preprocess.corpus import Corpus
from preprocess.formats.layouts import read_passages
from preprocess.records import Passage, questions_of, texts_of
from preprocess.sources.names import data_path

BINS = 10
SOFT_HYPHEN = "\u00ad"
NOISES: dict[str, Callable[[str], str]] = {
    "capitals": str.upper,
    "lower case": lambda text: text.lower().removesuffix("?"),
    "soft hyphens": lambda text: re.sub(r"[a-z]{3}(?=[a-z]{3})", rf"\g<0>{SOFT_HYPHEN}", text),
}


def f1_scores(passages: list[Passage], answers: list[list[Answer]]) -> np.ndarray:
    said = [found[0].text.replace(SOFT_HYPHEN, "") for found in answers]
    pairs = zip(said, questions_of(passages), strict=True)
    return np.array([SCORERS["squad"](text, question.answers or []).f1 for text, question in pairs])


def confidences(answers: list[Answer]) -> np.ndarray:
    return np.array([answer.confidence or answer.score for answer in answers])


def auc(sound: np.ndarray, unsound: np.ndarray) -> float:
    """The chance that a sound answer's confidence is above an unsound one's."""
    return float((sound[:, None] > unsound).mean())


def doubt(reader: Reader, passages: list[Passage], own: list[Answer], right: np.ndarray) -> None:
    """Each question on its own paragraph, and on the nearest one that lacks its answer."""
    corpus, texts = Corpus.of(passages), texts_of(passages)
    lexicon = reader.vocabulary.lexicon(corpus.words)
    golds: list[list[str] | None] = [list(q.answers or []) for q in questions_of(passages)]
    moved = moved_questions(corpus, lexicon.stems, texts, golds)
    assert moved
    others = [found[0] for found in reader.predict(moved, lexicon, texts)]
    print(f"AUC {auc(confidences(own), confidences(others)):.3f}")

    chances, truths = confidences(own + others), np.pad(right, (0, len(others)))
    bins = (chances * BINS).astype(int).clip(max=BINS - 1)
    error = np.abs(np.bincount(bins, chances - truths)).sum() / len(bins)
    print(f"Expected calibration error {error:.3f}")
    print(f"Right at a confidence of 0.75 to 0.85: {truths[abs(chances - 0.8) <= 0.05].mean():.0%}")
    shares = [statistics.fmean(map(reader.doubts, each)) for each in (own, others)]
    print("Doubted: {:.0%} with the answer, {:.0%} without".format(*shares))


def unanswerable(reader: Reader, passages: list[Passage], own: list[Answer]) -> None:
    """Questions that were written to look as if their paragraph answers them, as in SQuAD 2.0."""
    traps = [replace(p, questions=[q for q in p.questions if q.answers == ()]) for p in passages]
    if others := [found[0] for found in answer_in_context(reader, traps, "paragraph")]:
        doubted = statistics.fmean(map(reader.doubts, others))
        apart = auc(confidences(own), confidences(others))
        print(f"Unanswerable questions: AUC {apart:.3f}, {doubted:.0%} doubted")


def search_time(reader: Reader, passages: list[Passage]) -> None:
    texts = islice(cycle(texts_of(passages)), 10_000)
    documents, times = Documents.of_paragraphs(f"{text} {n}" for n, text in enumerate(texts)), []
    for question in questions_of(passages)[:101]:
        began = time.perf_counter()
        reader.search(question.text, documents)
        times.append(time.perf_counter() - began)
    print(
        f"10,000 paragraphs: {times[0]:.1f} s to index, {statistics.median(times):.3f} s a question"
    )


def main(checkpoint: str, source: str) -> None:
    tune_process()
    reader, read = (
        Reader.load(checkpoint),
        read_passages(data_path(source, "dev"), keep_unasked=True),
    )
    passages = [replace(p, questions=[q for q in p.questions if q.answers]) for p in read]
    answers = answer_in_context(reader, passages, "paragraph")
    clean = f1_scores(passages, answers)
    print(f"F1 on {len(clean):,} answerable questions: {clean.mean():.1f}", flush=True)
    own = [found[0] for found in answers]
    doubt(reader, passages, own, clean >= RIGHT_F1)
    unanswerable(reader, read, own)
    for context in ("article", "collection"):
        f1 = f1_scores(passages, answer_in_context(reader, passages, context)).mean()
        print(f"F1 lost with --context {context}: {clean.mean() - f1:.1f}", flush=True)
    for name, noise in NOISES.items():
        noisy = [
            Passage(noise(p.text), [replace(q, text=noise(q.text)) for q in p.questions])
            for p in passages
        ]
        f1 = f1_scores(passages, answer_in_context(reader, noisy, "paragraph")).mean()
        print(f"F1 lost to {name}: {clean.mean() - f1:.1f}", flush=True)
    search_time(reader, passages)


if __name__ == "__main__":
    main(*sys.argv[1:])
