"""The steps of `bidaf adapt` before training. Each keeps its result, so a stop loses little."""

import logging
from collections import Counter
from pathlib import Path

import torch
import ujson

from bidaf.api.loading import load_model
from bidaf.api.reader import Reader
from bidaf.storage.runs import published_reader
from bidaf.storage.to_onnx import export
from bidaf.teaching.chunks import Chunk
from bidaf.teaching.generate import generate
from bidaf.teaching.generator import Generator
from bidaf.teaching.labels import ReaderAsTeacher
from preprocess.folder import Prepared, load_prepared
from preprocess.prepare import prepare
from preprocess.sources.names import DATA_DIR
from preprocess.support.errors import InputError, within
from preprocess.support.files import atomic, short_hash

log = logging.getLogger(__name__)

# Chosen on COVID-QA and FairytaleQA. A softer teacher made the reader doubt more real questions.
RECIPE = {
    "epochs": 2,
    "learning_rate": 1.5e-3,
    "batch_size": 32,
    "teacher_temperature": 1.5,
    "keep_start": 0.35,  # or generated questions wear away what people's questions taught
    "best_by_loss": True,  # on so few held-out questions, F1 moves more by chance than by learning
}
HELD_OUT = 600  # questions, or a quarter of all. The teacher finds no answer to about half.


def questions_about(chunks: list[Chunk], generator: str, count: int, seed: int) -> Path:
    """A file in a folder of its own, which the same text and choices will find again."""
    about = short_hash(repr((chunks, generator, count, seed)))
    path = DATA_DIR / "adapt" / about / "questions.jsonl"
    if not path.exists():
        generate(chunks, Generator(generator), count, seed, path)
    return path


def fast_teacher(name: str, device: torch.device) -> ReaderAsTeacher:
    """On a CPU, a published reader is twice as fast once it is exported in int8."""
    if device.type != "cpu" or not published_reader(name):
        on = "cpu" if name.endswith(".onnx") else str(device)
        return ReaderAsTeacher(Reader.load(name, device=on), name)
    saved = load_model(name, "cpu")
    path = DATA_DIR / "models" / f"teacher-{saved.model.identity()}.onnx"
    if not path.exists():
        log.info("Making a faster copy of %s in %s, once", name, path)
        with within(name), atomic(path) as file:
            file.write(export(saved, int8=True))
    return ReaderAsTeacher(Reader.load(path), name)


def labelled(questions: Path, teacher: ReaderAsTeacher) -> Prepared:
    """With whole paragraphs held out, on which the teacher's answers stand in for gold ones."""
    folder = questions.with_name(f"taught-{short_hash(teacher.identity)}")
    if not (folder / "manifest.json").exists():
        lines = questions.read_bytes().splitlines(keepends=True)
        keys = [short_hash(ujson.loads(line)["context"]) for line in lines]
        held, wanted = set(), min(HELD_OUT, len(lines) // 4)
        for key, size in sorted(Counter(keys).items()):
            if wanted > 0:
                held.add(key)
                wanted -= size
        if not held or held == set(keys):
            raise InputError(f"{len(lines)} questions are too few to hold some out; see --count")
        train, dev = folder / "train.jsonl", folder / "held-out.jsonl"
        with atomic(train) as for_training, atomic(dev) as held_out:
            for key, line in zip(keys, lines, strict=True):
                (held_out if key in held else for_training).write(line)
        prepare([train], dev, "none", folder, teacher=teacher)
    return load_prepared(folder)
