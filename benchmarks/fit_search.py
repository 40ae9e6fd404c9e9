"""Fit a reader's ranking, confidence and doubt for searched answers, and print them as JSON.

python -m benchmarks.fit_search CHECKPOINT --queries nq.json tydi.json \\
    --unanswerable squad2.json --trained-on FILE... --folders benchmarks/everyday \\
    --search-model NAME > fit.json

The result is an entry for bidaf/documents/fits.json.
"""

import argparse
import hashlib
import json
import random
import shelve
import sys
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.documents import auc
from bidaf import Documents, Reader
from bidaf.documents.paragraphs import Paragraph
from bidaf.documents.ranking import SPANS, WORDS, Candidate, Fit, ranked
from bidaf.documents.search import PARAGRAPHS_READ, Search, SearchModel
from bidaf.documents.spans import read_spans
from bidaf.evaluation.answer_score import SCORERS
from bidaf.evaluation.searched import read_questions
from bidaf.inference.confidence import RIGHT_F1, Calibration
from bidaf.machine.memory import tune_process
from preprocess.formats.columns import question_columns
from preprocess.formats.layouts import read_passages
from preprocess.hold_out import hold_out
from preprocess.records import Passage, Question, texts_of

DOUBTED_SHARE = 0.25  # of the right answers to everyday questions
SQUAD_QUESTIONS = 200  # with an answer, and as many without

Cache = MutableMapping[str, Any]


class Trial(NamedTuple):
    """One search."""

    question: Question
    candidates: list[Candidate]

    def is_right(self, candidate: Candidate) -> bool:
        golds = self.question.answers
        return bool(golds and SCORERS["squad"](candidate.answer.text, golds).f1 >= RIGHT_F1)


def cached(
    cache: Cache, names: list[str], items: Sequence[Any], work: Callable[..., Any]
) -> list[Any]:
    keys = [hashlib.sha256(ascii(name).encode()).hexdigest() for name in names]
    new = [at for at, key in enumerate(keys) if key not in cache]
    for first in range(0, len(new), 500):
        some = new[first : first + 500]
        cache.update(zip([keys[at] for at in some], work([items[at] for at in some]), strict=True))
    return [cache[key] for key in keys]


class CachedModel(SearchModel):
    cache: Cache

    def vectors(self, texts: list[str], questions: bool = False) -> np.ndarray:
        encode, names = super().vectors, [f"{self.identity} {questions} {text}" for text in texts]
        return np.array(cached(self.cache, names, texts, lambda some: encode(some, questions)))


def trials(
    reader: Reader,
    model: SearchModel | None,
    paragraphs: list[Paragraph],
    asked: list[tuple[Question, str]],
    cache: Cache,
) -> tuple[list[Trial], list[Trial]]:
    """Each question among all the paragraphs, and again with its own taken away."""
    texts = [paragraph.text for paragraph in paragraphs]
    search = Search(texts, model)
    matches = [search.nearest(question.text, count=PARAGRAPHS_READ + 1) for question, _ in asked]
    pairs = [
        (q.text, paragraphs[m.row])
        for (q, _), some in zip(asked, matches, strict=True)
        for m in some
    ]
    names = [f"{reader.identity} {question} {paragraph.text}" for question, paragraph in pairs]
    spans = iter(cached(cache, names, pairs, lambda some: read_spans(reader, some, SPANS, True)))
    among_all: list[Trial] = []
    without: list[Trial] = []
    for (question, own), some in zip(asked, matches, strict=True):
        read = [[Candidate(match, answer) for answer in next(spans)] for match in some]
        others = [each for each, m in zip(read, some, strict=True) if texts[m.row] != own]
        for out, kept in ((among_all, read), (without, others)):
            out.append(Trial(question, [c for each in kept[:PARAGRAPHS_READ] for c in each]))
    return among_all, without


def ranking_weights(searches: list[Trial]) -> list[float]:
    """Under a softmax over each search's candidates, make the right ones as likely as can be."""
    longest = max(len(each.candidates) for each in searches)
    x = np.zeros((len(searches), longest, 4))
    real, right = np.zeros((2, len(searches), longest), bool)
    for row, each in enumerate(searches):
        for at, candidate in enumerate(each.candidates):
            x[row, at], real[row, at] = candidate.evidence(), True
            right[row, at] = each.is_right(candidate)
    useful = right.any(axis=1)
    x, real, right = x[useful], real[useful], right[useful]
    weights, step = np.zeros(4), 0.2 / (x[real].var(axis=0) + 1e-9)
    for _ in range(1000):
        chances = np.exp(x @ weights) * real
        wanted = chances * right
        error = wanted / wanted.sum(1, keepdims=True) - chances / chances.sum(1, keepdims=True)
        weights = (weights + step * np.einsum("qc,qcf->f", error, x) / len(x)).clip(min=0)
    return weights.round(3).tolist()


def fit(answerable: list[Trial], others: list[Trial], everyday: list[Trial]) -> Fit:
    """Everyday questions set the cut-off: they share fewer words with their text than queries do,
    so a cut-off that suits queries doubts too many of them."""
    ranking, evidence, right = ranking_weights(answerable), [], []
    for each in answerable + others:
        for candidate, seen in ranked(each.candidates, ranking)[:SPANS]:
            evidence.append(seen)
            right.append(each.is_right(candidate))
    calibration = Calibration.fit(evidence, right)

    best = [(each, *ranked(each.candidates, ranking)[0]) for each in everyday]
    chances = np.array([calibration.confidence(seen) for _, _, seen in best])
    truths = np.array([each.is_right(candidate) for each, candidate, _ in best])
    doubt = float(np.quantile(chances[truths], DOUBTED_SHARE))
    print(
        f"Everyday questions: {truths.sum()} of {len(truths)} right, and "
        f"{truths[chances >= doubt].mean():.0%} of those not doubted; "
        f"AUC {auc(chances[truths], chances[~truths]):.2f}",
        file=sys.stderr,
    )
    confidence = [round(weight, 3) for weight in calibration.weights]
    return {"ranking": ranking, "confidence": confidence, "doubt": round(doubt, 3)}


def everyday_trials(
    reader: Reader, model: SearchModel | None, root: Path, cache: Cache
) -> Iterator[Trial]:
    for file in sorted(root.glob("*.jsonl")):
        paragraphs = Documents.load(file.with_suffix("")).paragraphs
        asked = [(question, "") for question in read_questions(file, question_columns())]
        yield from trials(reader, model, paragraphs, asked, cache)[0]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, files = (
        parser.add_argument,
        dict[str, Any](nargs="+", type=Path, default=[], metavar="FILE"),
    )
    add("checkpoint")
    add(
        "--queries",
        **files,
        required=True,
        help="real queries, searched among all their paragraphs",
    )
    add("--unanswerable", **files, help="SQuAD 2.0 questions, with and without answers")
    add("--trained-on", **files, help="the files given to setup.py; only what it held out is asked")
    add("--folders", type=Path, required=True, help="has a folder NAME beside each NAME.jsonl")
    add("--search-model", nargs="+", default=[], metavar="NAME")
    add("--count", type=int, default=1000, help="the most queries to ask")
    add("--cache", help="a file that keeps readings and vectors for the next run")
    arguments = parser.parse_args()

    def read(paths: list[Path]) -> list[Passage]:
        return [passage for path in paths for passage in read_passages(path, keep_unasked=True)]

    def whole(passages: list[Passage]) -> list[Paragraph]:
        return Documents.of_paragraphs(texts_of(passages)).paragraphs

    def unseen(passages: list[Passage]) -> list[tuple[Question, str]]:
        asked = [(q, p.text) for p in passages if p.text not in seen for q in p.questions]
        random.Random(0).shuffle(asked)
        return asked

    tune_process()
    training = [passage for path in arguments.trained_on for passage in read_passages(path)]
    seen = set(texts_of(hold_out(training)[0])) if training else set()
    queries, squad = (
        read(arguments.queries),
        [p for p in read(arguments.unanswerable) if p.text not in seen],
    )
    # With only its unanswerable half, the fit would learn that sharing many words means wrong.
    halves = [
        [pair for pair in unseen(squad) if bool(pair[0].answers) == has] for has in (True, False)
    ]
    from_squad = [pair for half in halves for pair in half[:SQUAD_QUESTIONS]]
    reader, fits = Reader.load(arguments.checkpoint), {}
    with shelve.open(arguments.cache) if arguments.cache else shelve.Shelf({}) as cache:
        CachedModel.cache = cache
        for model in [None, *map(CachedModel, arguments.search_model)]:
            everyday = list(everyday_trials(reader, model, arguments.folders, cache))
            asked = unseen(queries)[: arguments.count]
            answerable, others = trials(reader, model, whole(queries), asked, cache)
            others += trials(reader, model, whole(squad), from_squad, cache)[0] if squad else []
            fits[model.identity if model else WORDS] = fit(answerable, others, everyday)
    print(json.dumps({reader.identity: {"name": arguments.checkpoint, **fits}}))


if __name__ == "__main__":
    main()
