"""The work behind `Reader.load`: from a name to a network, and to its NER filter."""

from os import PathLike

from bidaf.answer_types.keywords import expect_by_keywords
from bidaf.config import ModelConfig
from bidaf.hardware import choose_device
from bidaf.inference.ner import NerFilter, Weights
from bidaf.runs import checkpoint_file, default_checkpoint, published_reader
from bidaf.saved import Fitted, Saved
from preprocess.entities import load_recogniser
from preprocess.errors import InputError
from preprocess.vectors import NO_VECTORS
from preprocess.vocabulary import Vocabulary

PUBLISHED_PIECES = 384  # the length that published readers are fine-tuned at


def load_model(name: str | PathLike[str] | None, device: str) -> Saved:
    """Each kind imports its own libraries, and only when it is asked for."""
    name = default_checkpoint() if name is None else name
    if published := published_reader(name):
        return _published(published, device)

    from bidaf.checkpoint import Checkpoint

    checkpoint = Checkpoint.load(checkpoint_file(name))
    model = checkpoint.model.to(choose_device(device))
    return Saved(model, checkpoint.vocabulary, checkpoint.fitted)


def _published(name: str, device: str) -> Saved:
    from bidaf.pretrained.network import PretrainedNetwork

    config = ModelConfig(network="pretrained", encoder=name, input_pieces=PUBLISHED_PIECES)
    vocabulary = Vocabulary([], NO_VECTORS)
    model = PretrainedNetwork.create(config, vocabulary)
    if not model.kept_head:
        raise InputError(
            f"{name}: has no question-answering head; give it one with train.py --encoder"
        )
    return Saved(model.eval().to(choose_device(device)), vocabulary, Fitted())


def ner_filter(spacy_model: str, saved: Saved) -> NerFilter:
    language, learned = saved.vocabulary.language, saved.fitted.answer_types
    if language != "en" and not learned:
        raise InputError(
            f"--ner-filter has keyword rules for English only, and this reader's language is "
            f"{language!r}; train it on a folder from `setup.py --answer-types`"
        )
    pipeline, weights = (
        load_recogniser(spacy_model, language),
        saved.fitted.ner_weights or Weights(),
    )
    if learned:
        return NerFilter(pipeline, learned, "head", weights)
    return NerFilter(pipeline, expect_by_keywords, "keywords", weights)
