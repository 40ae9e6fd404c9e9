"""What saved runs scored, and how their flags differ."""

from pathlib import Path
from typing import Any

from bidaf.config import ModelConfig, TrainConfig, flat_settings
from bidaf.storage.checkpoint import read_contents, sound


def summary(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """A checkpoint's settings, with today's default for any that it predates, and its progress."""
    contents = read_contents(path)
    with sound(path):
        training = contents["training"]
        settings = flat_settings(ModelConfig(), TrainConfig()) | training.get("config", {})
        settings |= contents["config"]
        settings |= settings.pop("own", {})
        if not settings["qlsc"]:
            settings = {
                name: value for name, value in settings.items() if not name.startswith("qlsc_")
            }
        origin = {
            "data": training.get("data", "")[:8],
            "init": training.get("origin", {}).get("init"),
        }
        return settings | origin, training


def best_validation(training: dict[str, Any]) -> dict[str, float] | None:
    history, config = training.get("history"), training.get("config", {})
    return best_of(history, config.get("best_by_loss", False)) if history else None


def best_of(history: list[dict[str, float]], by_loss: bool) -> dict[str, float]:
    """Of validations that are equally good, the latest."""
    return max(reversed(history), key=lambda entry: -entry["loss"] if by_loss else entry["f1"])


def differing(settings: list[dict[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for each in settings for name in each)
    return [name for name in names if len({each[name] for each in settings if name in each}) > 1]
