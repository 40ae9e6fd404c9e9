"""Progress bars that stay out of logs and pipes."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress_bar(
    items: Iterable[Item], label: str, total: int | None = None, shown: bool = True
) -> Iterable[Item]:
    return tqdm(items, label, total, leave=False, disable=None) if shown else items
