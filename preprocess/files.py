"""Reading text and JSON, and writing files whole or not at all."""

import gzip
import hashlib
import json
import os
import re
import time
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from preprocess.errors import InputError

MAX_FILE_BYTES = 2**31
_VISIBLE = re.compile(r"[^\s\ufeff]")  # files joined with `cat` have a BOM on inner lines


@contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path` and rename, so a crash or a full disk leaves the old file whole."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))  # write through a link, and leave it a link
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        replace_file(partial, target)
    except OSError as error:
        if error.errno:
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def replace_file(new: Path, old: Path) -> None:
    # On Windows this fails for as long as a virus scanner or an indexer holds either file.
    for pause in (0.1, 0.2, 0.5, 1, 2, 4):
        with suppress(PermissionError):
            return os.replace(new, old)
        time.sleep(pause)
    os.replace(new, old)


def check_folder(folder: Path) -> None:
    """Before the work: could a file be written into this folder, once it is made?"""
    nearest = next(place for place in [folder, *folder.absolute().parents] if place.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is a file, where a folder is needed")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: no permission to write here")


def remove_partials(folder: Path) -> None:
    """Clear away what a killed process was in the middle of writing."""
    for partial in folder.glob(".*.partial"):
        partial.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as file:
        file.write(text.encode())


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a plain or gzipped file. Browsers unzip downloads, so the name cannot be trusted."""
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if zipped else file
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path}: the archive is truncated or damaged; fetch it again") from None


def decode(file: IO[bytes], name: str, limit: int) -> str:
    data = bytearray()
    while block := file.read(2**20):
        data += block
        if len(data) > limit:
            raise InputError(f"{name}: larger than the limit of {limit:,} bytes")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}: line {line}: not UTF-8 text; save it as UTF-8") from None


def json_values(path: Path, unique_keys: bool = False) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line number: one for JSON, many for JSON Lines."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES:,} bytes")
    with open_bytes(path) as file:
        text = decode(file, str(path), MAX_FILE_BYTES)
    first = _VISIBLE.search(text)
    if not first:
        raise InputError(f"{path}: the file is empty")
    if first[0] == "<":
        raise InputError(f"{path}: line 1: this is an HTML page, not data; fetch the file again")

    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_unique if unique_keys else None)
    line, start, end = 1, 0, 0
    while found := _VISIBLE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise InputError(f"{path}: {where}: not valid JSON ({error.msg})") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: line {line}: {error}") from None
        yield line, value


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"duplicate key {key!r}")
    return record


def digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


@dataclass(frozen=True)
class Fingerprint:
    """What a file held when it was read."""

    path: str
    size: int
    modified: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "Fingerprint":
        stat = path.stat()
        return cls(str(path.resolve()), stat.st_size, stat.st_mtime_ns, digest(path))

    def changed(self) -> bool:
        """A missing file has not changed: what was made from it may travel without it."""
        path = Path(self.path)
        if not path.is_file():
            return False
        stat = path.stat()
        touched = (stat.st_size, stat.st_mtime_ns) != (self.size, self.modified)
        return touched and digest(path) != self.sha256
