"""A transformer and its tokeniser, from their publisher or from a checkpoint's description."""

import json
from typing import Any, NamedTuple

import torch

from preprocess.errors import InputError


class Transformer(NamedTuple):
    model: Any  # a transformers.PreTrainedModel
    tokenizer: str  # the JSON of a tokenizers.Tokenizer

    def description(self) -> dict[str, str]:
        """All but the weights, as plain data."""
        return {"config": self.model.config.to_json_string(False), "tokenizer": self.tokenizer}


def download_transformer(name: str) -> Transformer:
    """`name` is a folder, or a model's name on huggingface.co."""
    transformers = _transformers()
    try:
        model = transformers.AutoModel.from_pretrained(
            name, dtype=torch.float, trust_remote_code=False
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # the hub, the weights and the tokeniser each raise their own kinds
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"--encoder {name}: cannot be loaded: {cause}") from None
    if not hasattr(model, "embeddings") or model.config.is_encoder_decoder:
        raise InputError(f"--encoder {name}: a {model.config.model_type} is not of BERT's kind")
    # Given a folder with no tokeniser, transformers makes one that knows no word.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"--encoder {name}: has no tokenizer.json or vocabulary")
    return Transformer(model, tokenizer.backend_tokenizer.to_str())


def rebuild_transformer(description: dict[str, str]) -> Transformer:
    """With random weights, and with no use of the hub."""
    transformers = _transformers()
    config = transformers.AutoConfig.for_model(**json.loads(description["config"]))
    model = transformers.AutoModel.from_config(config, dtype=torch.float, trust_remote_code=False)
    return Transformer(model, description["tokenizer"])


def _transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError(
            "a pretrained encoder needs the `encoders` extra: pip install 'transformers>=5,<6'"
        ) from None
    return transformers
