"""A transformer and its tokeniser, from their publisher or from a checkpoint's description."""

import json
import sys
from typing import Any, NamedTuple

import torch
from torch import nn

from preprocess.support.errors import InputError, first_line, imported, within


class Transformer(NamedTuple):
    model: Any  # a transformers.PreTrainedModel
    tokenizer: str  # the JSON of a tokenizers.Tokenizer
    head: nn.Module | None = None  # if it was published ready to answer questions

    def description(self) -> dict[str, str]:
        """All but the weights, as plain data."""
        described = {"config": self.model.config.to_json_string(False), "tokenizer": self.tokenizer}
        return described | ({"head": "kept"} if self.head else {})


def download_transformer(name: str) -> Transformer:
    """`name` is a folder, or a model's name on huggingface.co."""
    transformers, own_code = import_transformers(), {"trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **own_code)
        answers = any(kind.endswith("ForQuestionAnswering") for kind in config.architectures or [])
        loader = transformers.AutoModelForQuestionAnswering if answers else transformers.AutoModel
        whole = loader.from_pretrained(name, dtype=torch.float, **own_code)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **own_code)
    except Exception as error:  # the hub, the weights and the tokeniser each raise their own kinds
        raise InputError(f"{name}: cannot be loaded: {first_line(error)}") from None
    model = whole.base_model
    if not hasattr(model, "embeddings") or model.config.is_encoder_decoder:
        raise InputError(f"{name}: a {model.config.model_type} is not of BERT's kind")
    # Given a folder with no tokeniser, transformers makes one that knows no word.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{name}: has no tokenizer.json or vocabulary")
    with within(name):
        head = _answer_head(whole) if answers else None
    return Transformer(model, tokenizer.backend_tokenizer.to_str(), head)


def rebuild_transformer(description: dict[str, str]) -> Transformer:
    """With random weights, and with no use of the hub."""
    transformers = import_transformers()
    config = transformers.AutoConfig.for_model(**json.loads(description["config"]))
    answers = "head" in description
    loader = transformers.AutoModelForQuestionAnswering if answers else transformers.AutoModel
    whole = loader.from_config(config, dtype=torch.float, trust_remote_code=False)
    head = _answer_head(whole) if answers else None
    return Transformer(whole.base_model, description["tokenizer"], head)


def _answer_head(whole: Any) -> nn.Module:
    """The layers that take a piece's state to its start and end logits."""
    kind = whole.config.model_type
    if kind == "modernbert":
        return nn.Sequential(whole.head, whole.classifier)
    if kind == "big_bird":
        return whole.qa_classifier
    if not isinstance(getattr(whole, "qa_outputs", None), nn.Linear):
        raise InputError(f"a {kind}'s answer head is of a kind that bidaf cannot run")
    return whole.qa_outputs


def import_transformers() -> Any:
    transformers = imported("transformers", "a Hugging Face model", "encoders")
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    return transformers
