"""Finding documents in folders, and reading them into paragraphs."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from bidaf.documents.formats import HTML_MARKUP, MAX_CHARS, MAX_FILE_BYTES, READERS, read_plain
from bidaf.documents.paragraphs import Paragraph, paragraphs_of
from preprocess.support.errors import InputError, first_line, some_of
from preprocess.support.files import open_bytes
from preprocess.support.progress import progress_bar
from preprocess.support.text import read_up_to

log = logging.getLogger(__name__)

# Other files with no suffix are more often keys, settings or programs than prose.
_README = re.compile(
    r"(?i)(readme|licen[cs]e|copying|notice|authors|contributing|change(s|log)|news|install|faq|todo)(\.gz)?"
)


def read_paths(named: list[Path]) -> tuple[list[Paragraph], dict[str, str]]:
    """The paragraphs, and each file that was left out with the reason."""
    skipped: dict[str, str] = {}
    files: dict[Path, Path] = {}  # by real path, so that each is read once
    for path in named:
        found = (
            walk(path, lambda left, why: skipped.update({str(left): why}))
            if path.is_dir()
            else [path]
        )
        for file in found:
            files.setdefault(file.resolve(), file)
    names = some_of([*map(str, named)])
    too_much = InputError(f"{names}: over the limit of {MAX_CHARS:,} characters of text")
    # Counted before any parsing, so that the refusal is quick. A file over the limit is skipped.
    sizes = (_rough_chars(file) for file in files.values())
    if any(total > MAX_CHARS for total in accumulate(size for size in sizes if size <= MAX_CHARS)):
        raise too_much

    paragraphs, size = [], 0
    for file in progress_bar(files.values(), "reading", shown=len(files) > 1):
        try:
            paragraphs += (read := read_document(file))
        except (InputError, OSError) as error:
            if file in named:
                raise
            skipped[str(file)] = getattr(error, "strerror", None) or str(error).removeprefix(
                f"{file}: "
            )
            continue
        if not read:
            skipped[str(file)] = "it has no text"
        elif (size := size + len(read[0].source.shown)) > MAX_CHARS:
            raise too_much
    by_reason = defaultdict(list)
    for name, reason in skipped.items():
        by_reason[reason].append(name)
    for reason, left_out in by_reason.items():
        log.warning("Skipped %d (%s): %s", len(left_out), reason, some_of(left_out, 20))
    if not paragraphs:
        raise InputError(f"{names}: no text to read")
    return paragraphs, skipped


def _rough_chars(path: Path) -> int:
    """A quick count for files that are text. PDF and Word files count once they are read."""
    with suppress(InputError, OSError):
        if suffix_of(path) not in (".pdf", ".docx") and path.is_file():
            text = _bytes(path).decode(errors="ignore").replace("\0", "")
            return len(HTML_MARKUP.sub("", text) if "htm" in suffix_of(path) else text)
    return 0


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_document(path: Path) -> list[Paragraph]:
    """A kind that is not in READERS is taken for plain text."""
    try:
        blocks, source = READERS.get(suffix_of(path), read_plain)(_bytes(path), str(path))
    except (InputError, OSError):
        raise
    except RecursionError:
        raise InputError(f"{path}: its markup is nested too deeply") from None
    except Exception as error:  # each parser raises its own kinds
        cause = first_line(error) or type(error).__name__
        raise InputError(f"{path}: a damaged or locked file ({cause})") from None
    if len(source.shown) > MAX_CHARS:
        raise InputError(f"{path}: over the limit of {MAX_CHARS:,} characters")
    return paragraphs_of(blocks, source, str(path))


def _bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES:,} bytes")
    with open_bytes(path) as file:
        return read_up_to(file, str(path), MAX_FILE_BYTES)


def walk(root: Path, skip: Callable[[Path, str], None]) -> Iterator[Path]:
    """The documents under a folder, in order. `skip` hears of everything else, with the reason."""
    inside = root.resolve()
    for folder, folders, files in os.walk(
        root, onerror=lambda error: skip(Path(error.filename), "unreadable")
    ):
        for path in sorted(Path(folder, name) for name in [*folders, *files]):
            if path.name.startswith((".", "~$")):
                skip(path, "hidden")
            elif path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(inside):
                skip(path, "a link out of the folder")
            elif path.is_file() and (suffix_of(path) in READERS or _README.fullmatch(path.name)):
                yield path
            elif not path.is_dir():
                skip(path, "not named as text, Markdown, reST, HTML, PDF or Word")
        folders[:] = sorted(name for name in folders if not name.startswith((".", "~$")))
