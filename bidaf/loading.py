"""The work behind `Reader.load`: from a name to a network, and to its NER filter."""

from os import PathLike

from bidaf.answer_types.keywords import expect_by_keywords
from bidaf.inference.ner import NerFilter, Weights
from bidaf.runs import checkpoint_file, default_checkpoint
from bidaf.saved import Saved
from preprocess.entities import load_recogniser
from preprocess.errors import InputError


def load_model(name: str | PathLike[str] | None, device: str) -> Saved:
    from bidaf.checkpoint import Checkpoint
    from bidaf.hardware import choose_device

    checkpoint = Checkpoint.load(default_checkpoint() if name is None else checkpoint_file(name))
    model = checkpoint.model.to(choose_device(device))
    return Saved(model, checkpoint.vocabulary, checkpoint.fitted)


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
