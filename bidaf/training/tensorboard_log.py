"""What a run shows in TensorBoard."""

import html
import threading
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from bidaf.evaluation.answer_score import Score
from bidaf.inference.reader import Reader
from bidaf.inference.reading import Answer
from preprocess.errors import printable
from preprocess.folder import Prepared
from preprocess.tokens import token_span

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXAMPLES = 8
HEAT_MAPS = 3
HEAT_MAP_TOKENS = 22  # TensorBoard shows images small


class TensorBoardLog:
    def __init__(self, folder: Path, step: int) -> None:
        # The writer's thread prints a traceback on a full disk. Its error reaches us as well.
        self._excepthook = threading.excepthook
        threading.excepthook = lambda failure: (
            None if isinstance(failure.exc_value, OSError) else self._excepthook(failure)
        )
        # Purging hides what a killed run logged after its last checkpoint.
        self.writer = SummaryWriter(str(folder), purge_step=step + 1, flush_secs=10)

    def step(self, step: int, loss: float, learning_rate: float, speed: float) -> None:
        self.writer.add_scalar("train/loss", loss, step)
        self.writer.add_scalar("train/learning_rate", learning_rate, step)
        self.writer.add_scalar("train/examples_per_second", speed, step)

    def validation(self, step: int, score: Score, loss: float, settings: dict[str, Any]) -> None:
        metrics = {f"validation/{name}": value for name, value in score._asdict().items()}
        # `add_hparams` would open a second run, with the scores apart from their curves.
        for summary in hparams(settings, metrics):
            self.writer._get_file_writer().add_summary(summary, step)
        for tag, value in metrics.items():
            self.writer.add_scalar(tag, value, step)
        self.writer.add_scalar("validation/loss", loss, step)

    def examples(
        self, step: int, reader: Reader, data: Prepared, answers: list[Answer | None]
    ) -> None:
        """The same few validation questions each time, to watch their answers change."""
        corpus, rows = data.dev, []
        answered = [(question, answer) for question, answer in enumerate(answers) if answer]
        shown = answered[:: len(answered) // EXAMPLES or 1][:EXAMPLES]
        for number, (question, answer) in enumerate(shown):
            words = corpus.question_words(question)
            gold = " / ".join(dict.fromkeys(data.dev_answers[question] or []))
            rows.append([" ".join(words), f"{answer.text} ({answer.score:.2f})", gold])
            if number < HEAT_MAPS and (figure := _heat_map(reader, data, question, answer)):
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Glyph .* missing")
                    self.writer.add_image(
                        f"attention/{number + 1}", _pixels(figure), step, dataformats="HWC"
                    )
        self.writer.add_text(
            "predictions", table(["Question", "Answer (score)", "Gold"], rows), step
        )

    def flush(self) -> None:
        self.writer.flush()

    def close(self) -> None:
        try:
            self.writer.close()
        finally:
            threading.excepthook = self._excepthook


def table(header: list[str], rows: list[list[str]]) -> str:
    """One HTML block, inside which TensorBoard's Markdown leaves the escaped text alone."""
    lines = [
        "".join(f"<{tag}>{html.escape(printable(cell))}</{tag}>" for cell in cells)
        for tag, cells in [("th", header), *(("td", row) for row in rows)]
    ]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _heat_map(reader: Reader, data: Prepared, question: int, answer: Answer) -> "Figure | None":
    """Passage-to-question attention, over as many words around the answer as stay readable."""
    from matplotlib.figure import Figure

    corpus, size = data.dev, reader.model.config.window
    passage = corpus.passage_of[question]
    start, end = token_span(corpus.offsets[passage], answer.start, answer.end)
    base = max(0, start - size // 2)
    tokens, asked = corpus.passages[passage][base : base + size], corpus.questions[question]
    collate = reader.model.collator(corpus.words, data.dev_lexicon, data.vocabulary.vectors.table)
    attention = reader.model.predict(collate([tokens], [asked]), True).passage_to_question
    if attention is None:
        return None
    first = max(0, min(start - base - HEAT_MAP_TOKENS // 2, len(tokens) - HEAT_MAP_TOKENS))
    tokens, asked = tokens[first : first + HEAT_MAP_TOKENS], asked[:HEAT_MAP_TOKENS]
    weights = attention[0, first : first + len(tokens), : len(asked)].T

    figure = Figure(figsize=(4.8, 1.6 + 0.17 * len(asked)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for axis, shown, rotation in [(axes.xaxis, tokens, 90), (axes.yaxis, asked, 0)]:
        labels = [printable(corpus.words[token])[:12] for token in shown]
        axis.set_ticks(range(len(labels)), labels, rotation=rotation, fontsize=9, parse_math=False)
    for label in axes.get_xticklabels()[start - base - first : end - base - first]:
        label.set(color="firebrick", fontweight="bold")
    axes.set_title("Attention over the question (answer in red)", fontsize=9)
    return figure


def _pixels(figure: "Figure") -> np.ndarray:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[:, :, :3]
