"""Run folders: naming a new one, and finding the newest."""

import logging
from contextlib import suppress
from itertools import count
from os import PathLike
from pathlib import Path

from preprocess.errors import InputError

log = logging.getLogger(__name__)

SAVE_DIR = Path("checkpoints")
BUNDLED = Path(__file__).parent / "bundled" / "reader.pt"


def newest(save_dir: Path, filename: str) -> Path | None:
    return max(save_dir.glob(f"*/{filename}"), key=lambda p: p.stat().st_mtime_ns, default=None)


def default_checkpoint(save_dir: Path = SAVE_DIR) -> Path:
    """Logged as a warning, which Python shows by default: nobody should wonder which model ran."""
    path = newest(save_dir, "best.pt")
    if path:
        log.warning("Using %s, the newest run", path)
    else:
        log.warning("Using the bundled reader, as %s has no run of yours", save_dir)
    return path or BUNDLED


def checkpoint_file(name: str | PathLike[str]) -> Path:
    """From a file, a run's folder or the word "bundled"."""
    path = BUNDLED if name == "bundled" else Path(name)
    return path / "best.pt" if path.is_dir() else path


def new_run(save_dir: Path, name: str | None, stem: str) -> Path:
    """Claim a new folder. Without a `name`, the first free of stem, stem-2, stem-3..."""
    save_dir.mkdir(parents=True, exist_ok=True)
    names = [name] if name else (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    for folder in (save_dir / candidate for candidate in names):
        with suppress(FileExistsError):  # one step, as two runs may start at the same moment
            folder.mkdir(parents=True)
            return folder
    raise InputError(f"{folder}: this run exists; add --resume, choose another --name or delete it")


def run_to_resume(save_dir: Path, name: str | None) -> Path:
    last = save_dir / name / "last.pt" if name else newest(save_dir, "last.pt")
    if not last or not last.exists():
        raise InputError(f"{last or save_dir}: no run to resume; leave out --resume to start one")
    return last.parent
