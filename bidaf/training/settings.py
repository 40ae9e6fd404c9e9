"""A new run's settings, from its network, preset, data, language and flags."""

import logging
import math
from typing import Any, NamedTuple

from bidaf import config as defaults
from bidaf.config import ModelConfig, TrainConfig, as_typed, configure, flag, flat_settings
from bidaf.networks import network_named
from preprocess.folder import Prepared
from preprocess.scripts import by_character
from preprocess.support.errors import InputError

log = logging.getLogger(__name__)

MIN_FINE_TUNING_STEPS = 60


class Source(NamedTuple):
    """What fine-tuning needs to know of the model that it starts from."""

    config: ModelConfig
    doubts: bool


def resolve_settings(
    data: Prepared, preset: str, given: dict[str, Any], source: Source | None = None
) -> tuple[ModelConfig, TrainConfig]:
    """Each of these overrides those before it, and `given`, the flags, override them all."""
    name = source.config.network if source else given.get("network", ModelConfig.network)
    network, characters = network_named(name), by_character(data.vocabulary.language)
    settings = flat_settings(ModelConfig(), TrainConfig()) | network.own_settings
    refused = network.refuses | ({*given} - {*settings})
    if wrong := sorted(refused & {*given, *([] if preset == "classic" else ["preset"])}):
        cause = "shapes BiDAF, and means" if wrong[0] in network.refuses else "means"
        raise InputError(f"{flag(wrong[0])} {cause} nothing to the {name} network")
    settings |= network.defaults | defaults.PRESETS[preset]

    def change(reason: str, changes: dict[str, Any]) -> None:
        """Nobody asked for these, so the run says what they are."""
        new = {key: v for key, v in changes.items() if key not in given and settings[key] != v}
        settings.update(new)
        if new:
            log.info("%s, so this run takes %s", reason, " ".join(map(as_typed, new, new.values())))

    if source:
        settings |= flat_settings(source.config)
        if preset == "classic":  # a rate for random weights would undo what these have learned
            rate = min(settings["learning_rate"], defaults.FINE_TUNING_RATE)
            change("It starts from trained weights", {"learning_rate": rate})
        if source.doubts:
            change("The starting model can doubt", {"moved": defaults.MOVED_TO_KEEP_DOUBT})
        if "max_steps" not in given:  # a few epochs of a few questions teach nothing
            per_epoch = math.ceil(len(data.spans) / max(1, (settings | given)["batch_size"]))
            epochs = max(settings["epochs"], MIN_FINE_TUNING_STEPS // per_epoch)
            change("There are few questions", {"epochs": epochs})
    else:
        if given.get("keep_start"):
            raise InputError("--keep-start needs --init, or it would keep random weights")
        if network.embeds_words and not data.vocabulary.vectors.width:
            change("There are no word vectors", defaults.WITHOUT_VECTORS)
        if characters:
            changes = dict[str, Any](defaults.BY_CHARACTERS)
            if preset != "classic":
                changes |= defaults.BY_CHARACTERS_PRESET
            if preset != "classic" and len(data.spans) < defaults.FEW_EXAMPLES:
                changes |= defaults.BY_CHARACTERS_FEW
            change("Each token is one character", changes)
    settings |= given
    _warn_of_idle_flags(given, settings, data)
    return configure(settings)


def _warn_of_idle_flags(given: dict[str, Any], settings: dict[str, Any], data: Prepared) -> None:
    for name in given:
        if name in defaults.NEEDS and not settings[defaults.NEEDS[name]]:
            log.warning("%s does nothing without %s", flag(name), flag(defaults.NEEDS[name]))
        if name in ("char_size", "centre_chars") and settings["combine"] == "none":
            log.warning("%s does nothing with --combine none", flag(name))
        if name.startswith("teacher_") and not data.teacher:
            log.warning("%s does nothing on a folder made without --teacher", flag(name))
    if "average_decay" in given and settings["keep_start"]:
        log.warning("--average-decay does nothing with --keep-start, which sets the decay")
    if "word_size" in given and data.vocabulary.vectors.width:
        log.warning("--word-size does nothing where there are pretrained vectors")
