"""Every setting of a model and its training. Presets and train.py's flags derive from these."""

import math
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from preprocess.scripts import by_character
from preprocess.support.errors import InputError


def setting(default: Any, about: str, low: float = 0, high: float = math.inf) -> Any:
    return field(default=default, metadata={"help": about, "range": (low, high)})


class _Checked:
    def __post_init__(self: Any) -> None:
        for entry in fields(self):
            value = getattr(self, entry.name)
            low, high = entry.metadata.get("range", (-math.inf, math.inf))
            if isinstance(value, int | float) and not low <= value <= high:
                bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
                raise InputError(f"{flag(entry.name)} must be {bounds}, not {value}")


@dataclass(frozen=True)
class ModelConfig(_Checked):
    network: str = setting("bidaf", "bidaf, or drqa for the course report's baseline")
    combine: str = setting("concat", "word and char fusion: none, 80-20, highway or concat")
    hidden_size: int = setting(100, "width d of each LSTM direction", 1, 2048)
    modelling_layers: int = setting(2, "BiLSTMs in the modelling layer", 1, 8)
    char_size: int = setting(100, "filters of the char-CNN", 1, 2048)
    centre_chars: bool = setting(False, "centre and scale the char-CNN's output, to learn sooner")
    word_size: int = setting(100, "width of word embeddings when there are no vectors", 1, 2048)
    learned_words: int = setting(0, "commonest words with a trainable embedding")
    match_features: bool = setting(False, "tell each token whether the other side has it too")
    overlap_features: bool = setting(False, "mark shared pairs of tokens, and like sentences")
    qlsc: bool = setting(False, "calibrate question and passage with QLSC")
    qlsc_centres: int = setting(32, "QLSC's number of semantic centres, K", 1, 1024)
    qlsc_subspaces: int = setting(2, "QLSC's number of subspaces, m", 1, 64)
    qlsc_encoder: str = setting("lstm", "QLSC's query encoder: lstm, bigru, cnn-5, cnn-7 or host")
    qlsc_passage: bool = setting(True, "QLSC calibrates the passage as well as the question")
    qlsc_gate: bool = setting(False, "scale what QLSC adds by a learned gate that starts at zero")
    qlsc_per_subspace: bool = setting(True, "each of QLSC's subspaces has weights of its own")
    encoder: str = setting("", "a Hugging Face name or folder to fine-tune in BiDAF's place")
    input_pieces: int = setting(512, "most sub-word pieces in one input of --encoder", 32, 8192)
    question_pieces: int = setting(64, "most pieces of a question that --encoder reads", 1, 4096)
    dropout: float = setting(0.2, "share of features dropped, one mask a sequence", 0, 0.9)
    word_dropout: float = setting(0.0, "share of a batch's words that lose their vector", 0, 0.9)
    window: int = setting(400, "most passage tokens read at once", 8, 4096)
    max_answer_tokens: int = setting(30, "longest answer", 1, 500)
    hedge: bool = setting(False, "answer with the span of best expected F1, not the likeliest")
    own: dict[str, Any] = field(default_factory=dict)  # the values of a network's `own_settings`


@dataclass(frozen=True)
class TrainConfig(_Checked):
    epochs: int = setting(3, "passes over the data; 0 leaves the end to --max-steps")
    max_steps: int = setting(0, "end after this many steps, with a schedule to fit; 0: no limit")
    batch_size: int = setting(64, "examples a step, over all processes", 1)
    learning_rate: float = setting(2e-3, "AdamW's peak learning rate")
    weight_decay: float = setting(0.01, "AdamW's weight decay")
    average_decay: float = setting(0.998, "decay of the moving average of the weights", 0, 1)
    keep_start: float = setting(0.0, "with --init: its share in that average at the end", 0, 1)
    excerpts: float = setting(0.0, "share of the run, from its start, that reads excerpts", 0, 1)
    excerpt_tokens: int = setting(64, "length of an excerpt", 8)
    decoys: float = setting(0.0, "share of examples that get a distracting sentence", 0, 1)
    moved: float = setting(0.0, "share of questions also asked of a passage with no answer", 0, 1)
    abstain: bool = setting(
        True, "unanswerable questions teach it to give no answer, not just doubt"
    )
    case_noise: float = setting(
        0.0, "share of examples with changed case or no question mark", 0, 1
    )
    teacher_weight: float = setting(0.8, "share of the loss that follows setup's --teacher", 0, 1)
    teacher_temperature: float = setting(
        3.0, "how far the teacher's chances are softened", 0.1, 100
    )
    best_by_loss: bool = setting(False, "choose best.pt by validation loss, in place of F1")
    bf16: bool = setting(False, "train in bfloat16, which is faster on recent GPUs and CPUs")
    seed: int = setting(0, "seed of the weights, order and dropout", 0, 2**32 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.epochs and not self.max_steps:
            raise InputError("--epochs 0 needs --max-steps")


PRESETS: dict[str, dict[str, Any]] = {
    "classic": {},
    "laptop": {
        "hidden_size": 48,
        "modelling_layers": 1,
        "char_size": 48,
        "learned_words": 1000,
        "match_features": True,
        "overlap_features": True,
        "dropout": 0.15,
        "word_dropout": 0.05,
        "learning_rate": 5e-3,
        "epochs": 5,
        "excerpts": 0.87,
    },
    "best": {
        "hidden_size": 64,
        "learned_words": 1000,
        "match_features": True,
        "word_dropout": 0.05,
        "learning_rate": 4e-3,
        "epochs": 8,
        "excerpts": 0.55,
        "weight_decay": 0.1,
        "decoys": 0.15,
    },
}

# Without pretrained vectors a model has many more words to learn, and to overfit on.
WITHOUT_VECTORS = {"learned_words": 8000, "word_dropout": 0.15}

# Where each token is one character, as in Chinese, the same text is about twice as many tokens.
BY_CHARACTERS = {"max_answer_tokens": 60, "excerpt_tokens": 128}
# Single characters also match by chance, and answers have no clear edges. `classic` stays plain.
BY_CHARACTERS_PRESET = {"overlap_features": True, "hedge": True}
BY_CHARACTERS_FEW = {"epochs": 8, "batch_size": 32, "weight_decay": 0.1}
FEW_EXAMPLES = 15_000

FINE_TUNING_RATE = 5e-4  # the learning rate with --init, unless a preset or a flag sets one
MOVED_TO_KEEP_DOUBT = 0.3  # --moved, when the model that --init names can doubt

# With --encoder, in place of a preset: the QLSC paper's optimiser, and BERT's dropout.
WITH_ENCODER = {"learning_rate": 3e-5, "weight_decay": 0.0, "batch_size": 4, "dropout": 0.1}

# Settings that do nothing unless another is on.
NEEDS = {
    **{entry.name: "qlsc" for entry in fields(ModelConfig) if entry.name.startswith("qlsc_")},
    "input_pieces": "encoder",
    "question_pieces": "encoder",
    "excerpt_tokens": "excerpts",
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def longest_answer(language: str) -> int:
    """The default of --max-answer-tokens."""
    if by_character(language):
        return BY_CHARACTERS["max_answer_tokens"]
    return ModelConfig.max_answer_tokens


def configure(settings: dict[str, Any]) -> tuple[ModelConfig, TrainConfig]:
    """Sort settings into the two configs. Those not given keep their defaults."""
    model, training = (
        {entry.name: settings[entry.name] for entry in fields(kind) if entry.name in settings}
        for kind in (ModelConfig, TrainConfig)
    )
    own = {name: value for name, value in settings.items() if name not in model | training}
    return ModelConfig(**model, own=own), TrainConfig(**training)


def flat_settings(*configs: ModelConfig | TrainConfig) -> dict[str, Any]:
    """The reverse of `configure`: each flag's value."""
    settings = {name: value for config in configs for name, value in asdict(config).items()}
    own = settings.pop("own", {})
    return settings | own


def as_typed(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return flag(name if value else f"no_{name}")
    return f"{flag(name)} {value}"
