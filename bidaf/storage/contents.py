"""What a saved reader holds, whichever kind of file it came from."""

from dataclasses import dataclass

from bidaf.answer_types.learned import LearnedTypes
from bidaf.inference.backend import Backend
from bidaf.inference.confidence import Calibration
from bidaf.inference.ensemble import Ensemble
from bidaf.inference.ner import Weights
from preprocess.vocabulary import Vocabulary


@dataclass(frozen=True)
class Fitted:
    """What is fitted beside the network, most of it on the validation data."""

    threshold: float = 0.0  # under this score, the reader gives no answer
    answer_types: LearnedTypes | None = None
    ner_weights: Weights | None = None
    calibration: Calibration | None = None
    min_presence: float = 0.0  # nor does it give one under this chance that there is any


@dataclass(frozen=True)
class Saved:
    model: Backend | Ensemble
    vocabulary: Vocabulary
    fitted: Fitted
