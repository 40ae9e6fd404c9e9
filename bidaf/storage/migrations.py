"""Checkpoints and exports of earlier formats, brought up to today's as they are read."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from preprocess.folder import load_prepared
from preprocess.support.errors import InputError

FORMAT = 3

Contents = dict[str, Any]

# Fine-tuning the bundled reader on a few questions used to keep its calibration. This is its mark.
_BUNDLED_BIAS = -1.0412589899719393
_BIDIRECTIONAL = re.compile(r"(.*\.)?lstm\.(\w+_l0)(_reverse)?")

# Format 1's names, and today's. The first prefix that matches decides.
_RENAMED = {
    "contextual.": "contextual.lstm.",
    "attention.": "attention_flow.",
    "modelling.": "modelling.lstms.",
    "end_modelling.": "output.lstm.",
    "from_attention.": "output.from_G.",
    "start.": "output.from_M.",
    "end.": "output.from_M2.",
    "encoder.": "transformer.",
}


def migrated(contents: Contents, path: Path, read: Callable[[Path], Contents]) -> Contents:
    if contents["format"] == 1:
        contents = _from_format_1(contents)
    if contents["format"] == 2:
        contents = _from_format_2(contents, path, read)
    return contents


def split_lstms(contents: Contents, wanted: Collection[str]) -> None:
    """Before format 3, a BiLSTM was one nn.LSTM. Only the network knows which LSTMs those were."""

    def name_today(name: str) -> str:
        if not (old := _BIDIRECTIONAL.fullmatch(name)):
            return name
        new = f"{old[1] or ''}{'right_to_left' if old[3] else 'left_to_right'}.{old[2]}"
        return new if new in wanted else name

    state = contents["training"].get("state", {})
    for holder, key in [(contents, "weights"), *((state, key) for key in state)]:
        holder[key] = {name_today(name): value for name, value in holder[key].items()}


def _from_format_2(contents: Contents, path: Path, read: Callable[[Path], Contents]) -> Contents:
    added: Contents = {"language": "en", "threshold": 0.0, "min_presence": 0.0}
    contents, training = added | contents | {"format": 3}, contents["training"]
    if "origin" in training and not Path(training["origin"]["data"]).exists():
        # Early runs noted their data by a path from the folder that held checkpoints/.
        training["origin"]["data"] = str(
            path.resolve().parent.parent.parent / training["origin"]["data"]
        )
    if contents["config"]["network"] == "pretrained" and "head" not in contents["description"]:
        contents["description"]["spaced"] = "it learned with a space before every token"
    inherited = contents.get("calibration", {}).get("weights", [None])[0] == _BUNDLED_BIAS
    if inherited and training.get("origin", {}).get("init") and training["step"]:
        del contents["calibration"]
    return contents if "vectors" in contents else contents | _vectors_of(training, path, read)


def _vectors_of(training: Contents, path: Path, read: Callable[[Path], Contents]) -> Contents:
    """A timed save of format 2 left its vectors out. Take them only from the same data."""

    def source(training: Contents) -> tuple[str, str | None]:
        return training["data"], training["origin"].get("init")

    keys = "vector_words", "vectors"
    beside = [path.with_name(name) for name in ("best.pt", "last.pt", "vectors.pt")]
    others = [read(other) for other in beside if other.exists()]
    runs = [other for other in others if "training" in other]
    if all(source(other["training"]) == source(training) for other in runs):
        for other in others:
            if "vectors" in other:
                return {key: other[key] for key in keys}
    folder = Path(training["origin"]["data"])
    if (folder / "manifest.json").exists():
        data = load_prepared(folder, check_sources=False)
        if (data.identity, None) == source(training):
            words, table = data.vocabulary.vectors.words, data.vocabulary.vectors.table
            return dict(zip(keys, ["\n".join(words), table], strict=True))
    raise InputError("a timed save, which needs its own run's vectors.pt or best.pt beside it")


def migrated_export(about: Contents, digest: str) -> Contents:
    if about["format"] > 1:
        return about
    # Format 1 held no transformer, no int8, and no digest to check the file against.
    added = {"pieces": None, "as_written": False, "int8": False, "identity": digest[:16]}
    fitted = {"min_presence": 0.0} | about["fitted"]
    return about | added | {"sha256": digest, "fitted": fitted}


def _from_format_1(contents: Contents) -> Contents:
    config = contents["config"]
    config["network"] = "pretrained" if config.get("encoder") else "bidaf"
    config["qlsc_per_subspace"] = False
    contents["description"] = contents.pop("encoder", {})
    contents["weights"] = _renamed(contents["weights"])
    if state := contents["training"].get("state"):
        state["weights"] = _renamed(state["weights"])
        # The optimiser numbered the weights in this order. Today its state goes by their names.
        names = list(state["weights"])
        moments = state["optimizer"]["state"]
        state["optimizer"] = {names[number]: moments[number] for number in moments}
    return contents | {"format": 2}


def _renamed(weights: Contents) -> Contents:
    def name_today(name: str) -> str:
        for old, new in _RENAMED.items():
            if name.startswith(old):
                return new + name.removeprefix(old)
        return name

    return {name_today(name): weight for name, weight in weights.items()}
