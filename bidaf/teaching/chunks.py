"""The text to write questions about, in chunks of about a SQuAD paragraph's length."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from bidaf.documents.blocks import LABEL_CHARS
from bidaf.documents.collection import Documents
from bidaf.documents.paragraphs import gap_after
from preprocess.formats.columns import Columns
from preprocess.formats.containers import read_records
from preprocess.formats.fields import optional_text, text_field
from preprocess.formats.layouts import read_passages
from preprocess.scripts import main_script
from preprocess.sentences import sentence_ends
from preprocess.support.errors import InputError, some_of, within
from preprocess.tokens import tokenize

CHUNK_WORDS = 90
SENTENCE_WORDS = range(8, 60)  # a shorter one says too little, and a longer one is seldom prose
CELL_WORDS = range(3, 8)
_HEADER = r"[^\s:]+(?: [^\s:]+){0,3}?"  # a few words
_CELL = re.compile(rf"(?P<row>{_HEADER}), (?![a-z])(?P<column>{_HEADER}): (?P<value>.+?)\.?")
_RECORD_FILE = re.compile(r"\.(jsonl?|ndjson|csv|tsv|xlsx|parquet|zip)(\.gz)?$", re.IGNORECASE)
_ANY_TEXT = Columns(
    {"context": ("context", "passage", "paragraph", "context_text", "text"), "title": ("title",)},
    ("context",),
    advice="name the column of text `text`",
)
# A quarter or so of English prose is these words, and next to none of any other language.
_ENGLISH = {"the", "of", "and", "to", "is", "that", "with", "for", "are", "this", "you", "it", "by"}


class Chunk(NamedTuple):
    title: str
    text: str
    sentences: list[tuple[int, int]]  # the characters of those that are worth a question

    def sentence(self, start: int, end: int) -> str:
        """A table's cell is put into words, or the generator asks about something else."""
        text = " ".join(self.text[start:end].split())
        on_its_own = self.text[:end].rsplit("\n\n", 1)[-1] == self.text[start:end].lstrip()
        if on_its_own and (cell := _CELL.fullmatch(text)):
            return "The {column} of {row} is {value}.".format_map(cell)
        return text


class Section(NamedTuple):
    title: str
    heading: str  # what `ask` would put before the text, and so before each chunk of it
    text: str


def read_sections(paths: list[str]) -> list[Section]:
    """From documents and folders, question files, and records of a title and a text."""
    records = [path for path in paths if _RECORD_FILE.search(path) and not Path(path).is_dir()]
    sections = [each for path in records for each in _records(Path(path).expanduser())]
    if documents := [path for path in paths if path not in records]:
        for each in Documents.load(documents).paragraphs:
            start, _ = each.parts[each.headings]
            name = Path(each.file or "").name
            sections.append(Section(name, each.text[:start], each.text[start:]))
    return list({(each.heading, each.text): each for each in sections}.values())


def read_chunks(paths: list[str]) -> list[Chunk]:
    sections = read_sections(paths)
    with within(some_of(paths)):
        _check_english(each.text for each in sections)
    chunks = [chunk for each in sections for chunk in chunks_of(*each)]
    if not chunks:
        raise InputError(f"{some_of(paths)}: has no sentence of 8 to 59 words to ask about")
    return chunks


def _records(path: Path) -> list[Section]:
    sections: list[Section] = []
    for place, value in read_records(path, _ANY_TEXT):
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise InputError(f'{place}: expected a record such as {{"text": "..."}}')
            roles = _ANY_TEXT.find(tuple(record))
            has_text = isinstance(record.get(roles.get("context")), str)
            nested = any(isinstance(field, list | dict) for field in record.values())
            if nested and not has_text and not sections:  # as SQuAD's own layout is
                passages = read_passages(path, keep_unasked=True)
                return [Section(each.title, "", each.text) for each in passages]
            with within(place):
                text = text_field(record, field := roles.get("context", "text"))
                title = optional_text(record, roles.get("title", "title")) or ""
            # A question file's passages are read without their titles.
            name = " ".join(title[:LABEL_CHARS].split()) if field.lower() == "text" else ""
            sections.append(Section(title, name + gap_after(name), text))
    return sections


def _check_english(texts: Iterable[str]) -> None:
    sample = [text[:2000] for text in texts]
    sample = sample[:: 1 + len(sample) // 1000]
    words = re.findall(r"\w+", " ".join(sample).lower())
    few_common_words = len(words) >= 50 and sum(w in _ENGLISH for w in words) < 0.04 * len(words)
    if few_common_words or main_script(sample) not in ("Latin", None):
        raise InputError("this is not English prose, and questions can be written only for that")


def chunks_of(title: str, heading: str, text: str) -> Iterator[Chunk]:
    """Whole sentences, in parts of about equal length."""
    tokens = tokenize(text)
    stops = tokens.offsets[sentence_ends(tokens.words), 1].tolist()
    gaps = [gap.start() for gap in re.finditer(r"\n\s*\n", text)]
    spans = list(pairwise(sorted({0, *stops, *gaps, len(text)})))
    sizes = [len(text[start:end].split()) for start, end in spans]
    wanted = sum(sizes) / max(1, round(sum(sizes) / CHUNK_WORDS))
    first, words, sentences = 0, 0, list[tuple[int, int]]()
    for (start, end), size in zip(spans, sizes, strict=True):
        if size > 2 * CHUNK_WORDS and not sentences:  # a table or a listing, with no stops
            first, words = end, 0
            continue
        first += len(text[first:end]) - len(text[first:end].lstrip())
        is_cell = size in CELL_WORDS and ": " in text[start:end]  # "Osprey, Retired: 2003"
        if size in SENTENCE_WORDS or is_cell:
            sentences.append((len(heading) + max(start - first, 0), len(heading) + end - first))
        if (words := words + size) >= 0.9 * wanted or end == len(text):
            if sentences:
                yield Chunk(title, heading + text[first:end].rstrip(), sentences)
            first, words, sentences = end, 0, []
