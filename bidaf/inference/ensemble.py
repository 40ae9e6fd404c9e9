"""Several readers as one, whose start and end probabilities are the means of theirs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from bidaf.inference.backend import Backend
from bidaf.inference.passage_outputs import passage_outputs
from bidaf.inference.spans import log_absent, log_probabilities
from bidaf.inputs.batch import Output
from preprocess.corpus import Corpus
from preprocess.support.files import short_hash
from preprocess.vocabulary import Vocabulary


class Ensemble:
    """The members share their tokens, and need share nothing else."""

    def __init__(self, members: list[tuple[Backend, Vocabulary]]) -> None:
        self.members = members
        configs = [model.config for model, _ in members]
        self.config = replace(
            configs[0],
            max_answer_tokens=max(each.max_answer_tokens for each in configs),
            hedge=all(each.hedge for each in configs),
        )
        self.pieces = members[0][0].pieces

    def identity(self) -> str:
        each = sorted(model.identity() for model, _ in self.members)
        return short_hash(repr(each))

    def outputs(
        self, corpus: Corpus, texts: Sequence[str], batch_size: int
    ) -> Iterator[tuple[int, Output[np.ndarray]]]:
        """As `passage_outputs`. It has no attention to show."""
        streams = [
            passage_outputs(model, words, corpus, words.lexicon(corpus.words), texts, batch_size)
            for model, words in self.members
        ]
        waiting = defaultdict(list)  # members may take the questions in different orders
        for question, output in chain.from_iterable(zip(*streams, strict=True)):
            waiting[question].append(output.logits)
            if len(waiting[question]) == len(self.members):
                yield question, Output(mean_logits(waiting.pop(question)))


def mean_logits(members: list[np.ndarray]) -> np.ndarray:
    """The (2, T) logits under which each token, and "absent", has the members' mean chance."""
    present = np.logaddexp.reduce([log_probabilities(logits) for logits in members])
    absent = np.logaddexp.reduce([log_absent(logits) for logits in members])
    return present - absent
