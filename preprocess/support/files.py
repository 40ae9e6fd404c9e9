"""Opening files and archives, and writing files whole or not at all."""

import gzip
import hashlib
import os
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from preprocess.support.errors import InputError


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


def write_text(path: Path, text: str) -> None:
    with atomic(path) as file:
        file.write(text.encode(errors="backslashreplace"))


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a plain or gzipped file. Browsers unzip downloads, so the name cannot be trusted."""
    with archive_faults(str(path)), path.open("rb") as file:
        zipped = file.peek(2).startswith(b"\x1f\x8b")
        yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if zipped else file


@contextmanager
def archive_faults(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{name}: the archive is truncated or damaged; fetch it again") from None
    except RuntimeError as error:  # a password, or a compression that Python lacks
        raise InputError(f"{name}: cannot be unpacked ({error}); unzip it yourself") from None


def members_of(archive: zipfile.ZipFile) -> list[str]:
    """Its files, without those that macOS adds."""
    names = [name for name in archive.namelist() if not name.endswith(("/", ".DS_Store"))]
    return [name for name in names if "__MACOSX" not in name]


def check_unpacked_size(archive: zipfile.ZipFile, name: str, limit: int) -> None:
    """zipfile gives no more of a member than its stated size, so that can be trusted."""
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise InputError(f"{name}: unpacks to more than the limit of {limit:,} bytes")


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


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
