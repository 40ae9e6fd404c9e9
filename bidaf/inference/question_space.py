"""Where a reader puts questions and their paraphrases, in figures and in TensorBoard."""

import logging
from contextlib import closing, redirect_stdout
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from bidaf.evaluation.metrics import Result
from bidaf.evaluation.paraphrases import distances
from bidaf.inference.reader import Reader
from bidaf.inference.scoring import question_vectors
from preprocess.corpus import Corpus
from preprocess.errors import printable
from preprocess.records import Passage, questions_of

log = logging.getLogger(__name__)


def study_pairs(
    reader: Reader, originals: list[Passage], paraphrases: list[Passage], projector: Path
) -> Result:
    """The pairs' distances before and after calibration. The vectors go to `projector`."""
    corpus = Corpus.of(originals + paraphrases, reader.vocabulary.language)
    collate = reader.collator(corpus, reader.vocabulary.lexicon(corpus.words))
    vectors = question_vectors(reader.model, corpus, collate)
    stages = {"before": vectors[:, 0], "after": vectors[:, 1]}
    labels = [
        [printable(question.text), str(pair), wording]
        for wording, passages in [("original", originals), ("paraphrase", paraphrases)]
        for pair, question in enumerate(questions_of(passages), 1)
    ]
    # The writer prints when it finds its folders there already, which would spoil --json.
    with closing(SummaryWriter(str(projector))) as writer, redirect_stdout(None):
        for stage, points in stages.items():
            header = ["question", "pair", "wording"]
            writer.add_embedding(points, labels, tag=f"{stage}_calibration", metadata_header=header)
    log.info("The question vectors are in %s, for TensorBoard's projector", projector)
    return {stage: distances(*np.split(points, 2)) for stage, points in stages.items()}
