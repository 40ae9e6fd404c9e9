"""Several systems' scores on one file, side by side. The first system is the baseline."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bidaf.evaluation.answer_score import Scorer
from bidaf.evaluation.file_score import original_id, question_scores
from bidaf.evaluation.significance import RESAMPLES, Estimate, resampled_means, seed_noise
from bidaf.evaluation.tables import Table
from preprocess.question_words import question_word
from preprocess.records import Passage, Question, questions_of

EM, F1 = 0, 1
_LENGTHS = {"no answer": 0, "1": 1, "2": 2, "3 to 4": 4, "5 to 8": 8, "9 or more": np.inf}


class Difference(NamedTuple):
    exact_match: Estimate
    f1: Estimate
    f1_with_seeds: Estimate | None  # also allows for the luck of training


class Comparison:
    def __init__(
        self,
        passages: list[Passage],
        systems: dict[str, list[dict[str, str]]],  # each run's predictions
        scorer: Scorer,
        resamples: int = RESAMPLES,
    ) -> None:
        self.systems, self.scorer, self.baseline = systems, scorer, next(iter(systems))
        self.questions = [q for q in questions_of(passages) if q.answers is not None]
        self.scores = {  # (runs, questions, 2)
            name: np.array([list(question_scores(passages, run, scorer).values()) for run in runs])
            for name, runs in systems.items()
        }
        # An adversarial variant goes with the passage of the question that it was made from.
        rows: dict[str, int] = {}
        row_of = {q.id: rows.setdefault(p.text, len(rows)) for p in passages for q in p.questions}
        groups = [row_of.get(original_id(q.id), row_of[q.id]) for q in self.questions]
        self.passages = len(set(groups))
        columns = np.hstack([runs.mean(axis=0) for runs in self.scores.values()])
        draws = resampled_means(columns, np.array(groups), resamples)
        self.draws = dict(zip(systems, np.hsplit(draws, len(systems)), strict=True))

    def estimate(self, name: str, metric: int) -> Estimate:
        return Estimate.of(self.scores[name][:, :, metric].mean(), self.draws[name][:, metric])

    def difference(self, name: str, baseline: str) -> Difference:
        ours, theirs = (self.scores[system].mean(axis=1) for system in (name, baseline))
        gap, draws = (
            ours.mean(axis=0) - theirs.mean(axis=0),
            self.draws[name] - self.draws[baseline],
        )
        with_seeds = None
        if len(ours) > 1 and len(theirs) > 1:
            noise = seed_noise(ours[:, F1], theirs[:, F1], len(draws))
            with_seeds = Estimate.of(gap[F1], draws[:, F1] + noise)
        exact_match, f1 = (Estimate.of(gap[metric], draws[:, metric]) for metric in (EM, F1))
        return Difference(exact_match, f1, with_seeds)

    def tables(self, examples: int) -> Iterator[Table]:
        yield self._scores()
        others = list(self.systems)[1:]
        if others:
            yield self._differences(others)
        found = [question_word(question.text) for question in self.questions]
        order = sorted(dict.fromkeys(found), key=found.count, reverse=True)
        yield self._breakdown("Question word", found, order)
        yield self._breakdown("Answer length", list(map(self._length, self.questions)), [*_LENGTHS])
        for name in others:
            yield self._disagreements(name, self.baseline, examples)
            yield self._disagreements(self.baseline, name, examples)

    def _scores(self) -> Table:
        rows = []
        for name, runs in self.scores.items():
            cells = [name, str(len(runs))]
            for metric in (EM, F1):
                spread = runs[:, :, metric].mean(axis=1).std(ddof=1) if len(runs) > 1 else None
                cells += [interval(self.estimate(name, metric)), _or_dash(spread, ".2f")]
            rows.append(cells)
        title = f"Scores on {len(self.questions):,} questions and {self.passages:,} passages"
        header = ["System", "Runs", "EM [95% interval]", "SD of runs"]
        return Table(title, [*header, "F1 [95% interval]", "SD of runs"], rows)

    def _differences(self, names: list[str]) -> Table:
        rows = []
        for name in names:
            exact_match, f1, with_seeds = self.difference(name, self.baseline)
            rows.append([name, interval(exact_match, "+"), f"{exact_match.p:.4f}"])
            rows[-1] += [interval(f1, "+"), f"{f1.p:.4f}"]
            rows[-1].append(_or_dash(with_seeds.p if with_seeds else None, ".4f"))
        header = ["System", "EM [95% interval]", "p", "F1 [95% interval]", "p", "p with seeds"]
        return Table(f"Paired differences from {self.baseline}", header, rows)

    def _breakdown(self, title: str, groups: list[str], order: list[str]) -> Table:
        members = defaultdict(list)
        for question, group in enumerate(groups):
            members[group].append(question)
        rows = []
        for group in filter(members.get, order):
            means = [runs[:, members[group]].mean(axis=(0, 1)) for runs in self.scores.values()]
            rows.append(
                [group, f"{len(members[group]):,}", *(f"{a:.1f}/{b:.1f}" for a, b in means)]
            )
        return Table(f"EM/F1 by {title.lower()}", [title, "Questions", *self.systems], rows)

    def _length(self, question: Question) -> str:
        """Of the first reference, in the units that F1 counts."""
        if not question.answers:
            return "no answer"
        length = max(1, len(self.scorer.split(self.scorer.normalise(question.answers[0]))))
        return next(name for name, most in _LENGTHS.items() if length <= most)

    def _disagreements(self, winner: str, loser: str, examples: int) -> Table:
        right, wrong = self.scores[winner][:, :, EM] > 0, self.scores[loser][:, :, EM] == 0
        found = [self.questions[row] for row in np.flatnonzero(right.all(0) & wrong.all(0))]
        rows = [
            [q.id, q.text, *(self.systems[name][0].get(q.id, "") for name in (winner, loser))]
            for q in found[:examples]
        ]
        title = f"Questions that {winner} gets and {loser} misses: {len(found):,}"
        return Table(title, ["Id", "Question", winner, loser], rows, text_columns=4)


def interval(estimate: Estimate, sign: str = "") -> str:
    return f"{estimate.mean:{sign}.2f} [{estimate.low:{sign}.2f}, {estimate.high:{sign}.2f}]"


def _or_dash(value: float | None, layout: str) -> str:
    return "-" if value is None else format(value, layout)
