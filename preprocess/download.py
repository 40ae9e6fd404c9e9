"""One checked download, with a progress bar."""

from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from tqdm import tqdm

from preprocess.errors import InputError
from preprocess.files import atomic


def download(url: str, target: Path, verify: Callable[[Path], None]) -> None:
    try:
        with urlopen(url, timeout=30) as response, atomic(target) as file:
            size = response.length
            with tqdm(total=size, desc=target.name, unit="B", unit_scale=True, disable=None) as bar:
                while block := response.read(2**18):
                    bar.update(file.write(block))
            if size is not None and file.tell() != size:
                raise InputError(f"only {file.tell():,} of {size:,} bytes arrived")
            file.flush()
            verify(Path(file.name))
    except (OSError, HTTPException, InputError) as error:
        raise InputError(
            f"could not download {url} ({error}). Fetch it yourself and save it as {target}, "
            "or use the data set 'sample' with --vectors none, which needs no network"
        ) from None
