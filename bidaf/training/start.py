"""The three ways a run begins: from scratch, from another model, or where it stopped."""

import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from bidaf.checkpoint import Checkpoint, Network
from bidaf.config import (
    BIDAF_ONLY,
    PRESETS,
    WITH_ENCODER,
    WITHOUT_VECTORS,
    ModelConfig,
    configure,
    flag,
)
from bidaf.model.network import BiDAF
from bidaf.pretrained.hub import download_encoder, rebuild_encoder
from bidaf.pretrained.network import PretrainedNetwork
from bidaf.training.answer_types import train_head
from bidaf.training.loop import Run
from bidaf.training.team import Team
from preprocess.errors import InputError
from preprocess.folder import Prepared, load_prepared
from preprocess.vectors import NO_VECTORS
from preprocess.vocabulary import Vocabulary

log = logging.getLogger(__name__)

# Settings that no weight's shape depends on, so that fine-tuning may change them.
_ADJUSTABLE = {
    "dropout",
    "word_dropout",
    "window",
    "max_answer_tokens",
    "hedge",
    "input_pieces",
    "question_pieces",
}
NEW_WORDS = 2000


def from_scratch(data: Prepared, preset: str, given: dict[str, Any], team: Team) -> Run:
    model: Network
    if given.get("encoder"):
        model_config, config = configure(_encoder_recipe(preset, given) | given)
        torch.manual_seed(config.seed)
        model = PretrainedNetwork(model_config, download_encoder(model_config.encoder))
        data = _renumbered(data, replace(data.vocabulary, vectors=NO_VECTORS))
    else:
        implied = {} if data.vocabulary.vectors.width else WITHOUT_VECTORS
        model_config, config = configure(PRESETS[preset] | implied | given)
        learned = min(model_config.learned_words, len(data.vocabulary.words))
        torch.manual_seed(config.seed)
        model = BiDAF(replace(model_config, learned_words=learned), data.vocabulary)
    run = Run(data, model, config, team)
    run.head = train_head(data, config.seed)
    return run


def fine_tune(data: Prepared, preset: str, given: dict[str, Any], team: Team, init: Path) -> Run:
    """Keep a checkpoint's architecture, vectors and alphabet, and go on with new data."""
    source = Checkpoint.load(init)
    saved = asdict(source.model.config)
    _refuse_changes(init, {name: saved[name] for name in saved.keys() - _ADJUSTABLE}, given)
    recipe = _encoder_recipe(preset, given) if saved["encoder"] else PRESETS[preset]
    model_config, config = configure(recipe | saved | given)
    vocabulary = replace(source.vocabulary, language=data.vocabulary.language)

    model: Network
    if isinstance(source.model, PretrainedNetwork):
        model = PretrainedNetwork(model_config, rebuild_encoder(source.model.description))
        model.load_state_dict(source.model.state_dict())
    else:
        model, vocabulary = _with_new_words(source.model, model_config, vocabulary, data)
        added = model.config.learned_words - model_config.learned_words
        log.info("Fine-tuning %s with its own vectors and alphabet, and %d new words", init, added)
    run = Run(_renumbered(data, vocabulary), model, config, team)
    run.head, run.ner_weights = train_head(data, config.seed) or source.head, source.ner_weights
    return run


def _with_new_words(
    source: BiDAF, config: ModelConfig, vocabulary: Vocabulary, data: Prepared
) -> tuple[BiDAF, Vocabulary]:
    # New words go after the learned ones, which so keep their ids and their embeddings.
    old, learned = vocabulary.words, config.learned_words
    known = set(old[:learned])
    added = [word for word in data.vocabulary.words[: min(learned, NEW_WORDS)] if word not in known]
    words = list(dict.fromkeys([*old[:learned], *added, *old[learned:]]))
    model = BiDAF(replace(config, learned_words=learned + len(added)), vocabulary)
    weights = source.state_dict()
    table = weights["embedding.word.learned.weight"]  # a new word starts as the unknown word was
    weights["embedding.word.learned.weight"] = torch.cat([table, table[[1] * len(added)]])
    model.load_state_dict(weights)
    return model, replace(vocabulary, words=words)


def _encoder_recipe(preset: str, given: dict[str, Any]) -> dict[str, Any]:
    if unused := sorted(BIDAF_ONLY & given.keys()) + ["preset"] * (preset != "classic"):
        raise InputError(f"{flag(unused[0])} shapes BiDAF, which a pretrained encoder replaces")
    return WITH_ENCODER


def resume(folder: Path, data_dir: Path | None, given: dict[str, Any], team: Team) -> Run:
    last = Checkpoint.load(folder / "last.pt")
    if "state" not in last.training:
        raise InputError(f"{folder / 'last.pt'}: holds no optimiser state; use it with --init")
    origin = last.training["origin"]
    saved = asdict(last.model.config) | last.training["config"]
    _refuse_changes(folder, saved | {"preset": origin["preset"]} | origin["given"], given)
    data_dir = data_dir or Path(origin["data"])
    data = load_prepared(data_dir)
    if data.identity != last.training["data"]:
        raise InputError(f"{data_dir}: not the data that {folder} began with; see --data or --init")
    run = Run(_renumbered(data, last.vocabulary), last.model, configure(saved)[1], team)
    run.restore(last)
    return run


def _refuse_changes(path: Path, saved: dict[str, Any], given: dict[str, Any]) -> None:
    for name, value in given.items():
        if saved.get(name, value) != value:
            raise InputError(f"{path} has {flag(name)} {saved[name]}, which cannot become {value}")


def _renumbered(data: Prepared, vocabulary: Vocabulary) -> Prepared:
    return replace(
        data,
        vocabulary=vocabulary,
        train_lexicon=vocabulary.lexicon(data.train.words),
        dev_lexicon=vocabulary.lexicon(data.dev.words),
    )
