"""A small language model that writes a question about a sentence, on this machine's CPU."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from bidaf.machine.threads import cores
from preprocess.sources.names import DATA_DIR
from preprocess.support.errors import InputError, first_line, imported
from preprocess.support.files import short_hash

log = logging.getLogger(__name__)

DEFAULT_GENERATOR = "google/flan-t5-small"
PROMPTS = (
    "{}\nGenerate a question about the text above.",
    "{}\n\nGenerate a question that can be answered from the text.",
)


class Generator:
    """`name` is a model of T5's kind, on huggingface.co or in a folder."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.ctranslate2 = imported("ctranslate2", "writing questions", "adapt")
        from bidaf.model.pretrained.hub import import_transformers

        transformers = import_transformers()
        transformers.logging.set_verbosity_error()  # it remarks on the converter's calls
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, trust_remote_code=False
            )
            if not transformers.AutoConfig.from_pretrained(name).is_encoder_decoder:
                raise ValueError(f"it is not of the kind of {DEFAULT_GENERATOR}")
            self.folder = self._converted()
        except Exception as error:  # the hub and the converter each raise their own kinds
            raise InputError(f"{name}: cannot be loaded: {first_line(error)}") from None

    def _converted(self) -> Path:
        """CTranslate2 runs it five times as fast as torch, from a copy with 8-bit weights."""
        files = sorted(Path(self.name).glob("*"))  # a folder may hold other weights by next time
        about = repr([self.name, *((file.name, file.stat().st_mtime_ns) for file in files)])
        folder = DATA_DIR / "models" / f"generator-{short_hash(about)}"
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / ".lock"):
            if not folder.exists():
                log.info("Making a faster copy of %s in %s, once", self.name, folder)
                converter = self.ctranslate2.converters.TransformersConverter(self.name)
                with TemporaryDirectory(dir=folder.parent) as scratch:
                    converter.convert(f"{scratch}/model", quantization="int8")
                    Path(scratch, "model").rename(folder)
        return folder

    def __call__(self, prompts: list[str], seed: int) -> list[str]:
        # A seed reaches only the threads that start after it, so each call has a new translator.
        self.ctranslate2.set_random_seed(seed)
        translator = self.ctranslate2.Translator(str(self.folder), intra_threads=cores())
        pieces = map(self.tokenizer.convert_ids_to_tokens, self.tokenizer(prompts).input_ids)
        results = translator.translate_batch(
            list(pieces),
            max_batch_size=64,
            beam_size=1,
            sampling_topk=10,
            sampling_temperature=0.8,
            max_input_length=256,
            max_decoding_length=28,
        )
        ids = [self.tokenizer.convert_tokens_to_ids(each.hypotheses[0]) for each in results]
        return self.tokenizer.batch_decode(ids, skip_special_tokens=True)
