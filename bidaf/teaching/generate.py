"""Writing a file of questions about some text, a block at a time, so that a stop loses little."""

import hashlib
import logging
import os
from collections.abc import Iterator
from itertools import count as count_from
from pathlib import Path
from typing import IO

import numpy as np
import ujson
from filelock import FileLock, Timeout

from bidaf.teaching.chunks import Chunk
from bidaf.teaching.generator import PROMPTS, Generator
from preprocess.support.errors import InputError
from preprocess.support.files import replace_file
from preprocess.support.progress import progress_bar

log = logging.getLogger(__name__)

BLOCK = 512  # prompts
_FIELDS = ["written_by", "id", "title", "context", "question"]
_SLOTS = 2**28


class _Seen:
    """Which questions have been written, in a fixed 32 MB. It mistakes a few new ones for old."""

    def __init__(self) -> None:
        self.bits = np.zeros(_SLOTS // 8, np.uint8)

    def is_new(self, record: dict[str, str]) -> bool:
        key = repr((record["context"], record["question"].lower())).encode()
        place, bit = divmod(int.from_bytes(hashlib.sha256(key).digest()[:8]) % _SLOTS, 8)
        before = self.bits[place]
        self.bits[place] |= 1 << bit
        return bool(self.bits[place] != before)


def generate(chunks: list[Chunk], generator: Generator, count: int, seed: int, out: Path) -> int:
    """Returns how many questions `out` holds, which is under `count` if the text gives no more."""
    about = hashlib.sha256(repr((generator.name, seed)).encode())
    for chunk in chunks:
        about.update(repr(chunk).encode())
    target = Path(os.path.realpath(out))
    unfinished = target.with_name(f"{target.name}.{about.hexdigest()[:8]}.unfinished")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            FileLock(lock := Path(f"{unfinished}.lock"), timeout=0),
            unfinished.open("a+b") as file,
        ):
            seen = _Seen()
            written, block = _so_far(file, count, seen)
            if written:
                log.info("Going on from %s, which has %d questions", unfinished, written)
            records = _new_questions(chunks, generator, seed, block, seen)
            wanted = progress_bar(range(count - written), "questions written", lines=True)
            for _, record in zip(wanted, records, strict=False):
                file.write(ujson.dumps(record, escape_forward_slashes=False).encode() + b"\n")
                file.flush()
                written += 1
    except Timeout:
        raise InputError(f"{out}: another process is writing these questions") from None
    lock.unlink(missing_ok=True)
    if not written:
        unfinished.unlink()
        raise InputError(f"{generator.name} wrote no question about this text")
    replace_file(unfinished, target)
    return written


def is_generated(path: Path) -> bool:
    """Whether it holds only what `generate` writes, and so no answers that someone has added."""
    with path.open("rb") as file:
        try:
            return all(list(ujson.loads(line)) == _FIELDS for line in file)
        except (ValueError, TypeError):
            return False


def _so_far(file: IO[bytes], count: int, seen: _Seen) -> tuple[int, int]:
    """How many questions a stopped command had written, and the block that it was in."""
    file.seek(0)
    written = size = number = 0
    for line in file:
        if written == count or not line.endswith(b"\n"):
            break
        try:
            record = ujson.loads(line)
        except ValueError:  # a power cut can leave a line half written
            break
        seen.is_new(record)
        written, size, number = written + 1, size + len(line), int(record["id"].split("-")[-1])
    file.truncate(size)
    return written, number // BLOCK


def _new_questions(
    chunks: list[Chunk], generator: Generator, seed: int, first_block: int, seen: _Seen
) -> Iterator[dict[str, str]]:
    """Every sentence is asked about once, in a random order, before any is asked about twice."""
    sentences = [(chunk, span) for chunk in chunks for span in chunk.sentences]
    order = np.random.default_rng(seed).permutation(len(sentences))
    for block in count_from(first_block):
        numbers, prompts, asked = range(block * BLOCK, (block + 1) * BLOCK), [], []
        for number in numbers:
            turn, place = divmod(number, len(sentences))
            chunk, (start, end) = sentences[order[place]]
            prompt = PROMPTS[(turn + place) % len(PROMPTS)]
            prompts.append(prompt.format(chunk.sentence(start, end)))
            asked.append(chunk)
        block_seed = int(np.random.SeedSequence([seed, block]).generate_state(1)[0] // 2)
        new = 0
        for number, chunk, text in zip(numbers, asked, generator(prompts, block_seed), strict=True):
            record = {
                "written_by": generator.name,
                "id": f"q{seed}-{number}",
                "title": chunk.title,
                "context": chunk.text,
                "question": text.strip(),
            }
            if record["question"].endswith("?") and seen.is_new(record):
                new += 1
                yield record
        if new < BLOCK / 10 and block > first_block:  # it has begun to repeat itself
            return
