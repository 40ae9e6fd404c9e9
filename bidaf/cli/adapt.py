"""Teach a reader the subject of your text: write questions, label them, and fine-tune."""

import argparse
import logging
import math
import shlex
from contextlib import ExitStack
from pathlib import Path

from bidaf.cli.generate import add_text_arguments, check_text_arguments
from bidaf.cli.model_flags import with_newest
from bidaf.machine.threads import MAX_WORKERS, cores
from bidaf.storage.runs import SAVE_DIR, checkpoint_file, new_run, published_reader, run_to_resume
from preprocess.support.errors import InputError, printable, some_of

log = logging.getLogger(__name__)

EXAMPLE = "bidaf adapt papers/ --name biology"
MAIN_FLAGS = "--name --init --count --teacher"

DEFAULT_TEACHER = "deepset/tinyroberta-squad2"
MIN_WORDS = 2_000
MAX_COUNT, PER_SENTENCE = 8_000, 10
CPU_SECONDS = 0.27  # on a slow core, for each question: to write it, label it and train on it
_MEGABYTES = {"google/flan-t5-small": 310, DEFAULT_TEACHER: 330}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_text_arguments(parser, usual_count=f"{PER_SENTENCE} a sentence, up to {MAX_COUNT:,}")
    add = parser.add_argument
    add("--name", help="the run's name (default: adapted, numbered if taken)")
    add("--init", default="bundled", metavar="CHECKPOINT", help="the reader to start from")
    add("--teacher", default=DEFAULT_TEACHER, metavar="NAME", help="the reader that labels them")
    add("--save-dir", type=Path, default=SAVE_DIR, metavar="DIR", help="where runs live")
    add("--device", default="auto", help="for the teacher and for training; auto prefers CUDA")


def run(arguments: argparse.Namespace) -> int:
    from bidaf.machine.devices import choose_device
    from bidaf.machine.memory import tune_process
    from bidaf.storage.checkpoint import Checkpoint
    from bidaf.teaching import adapt
    from bidaf.teaching.chunks import read_chunks
    from bidaf.training import start
    from bidaf.training.parallel.processes import Processes
    from preprocess.support.files import short_hash

    check_text_arguments(arguments)
    chunks = read_chunks(arguments.paths)
    if (words := sum(len(chunk.text.split()) for chunk in chunks)) < MIN_WORDS:
        raise InputError(
            f"{some_of(arguments.paths)}: {words:,} words of prose are too few to learn from; "
            f"adapt needs {MIN_WORDS:,}"
        )
    sentences = sum(len(chunk.sentences) for chunk in chunks)
    count = arguments.count or min(PER_SENTENCE * sentences, MAX_COUNT)
    init = checkpoint_file(arguments.init, arguments.save_dir)
    student = Checkpoint.load(init)
    if student.vocabulary.language != "en":
        raise InputError(f"{init}: not an English reader, and the questions will be English")
    tune_process()
    processes = Processes(choose_device(arguments.device))

    # A stopped run is known by all that it was made from.
    choices = [arguments.generator, arguments.teacher, arguments.seed, count]
    key = short_hash(repr([chunks, student.model.identity(), *choices]))
    with ExitStack() as locks:
        folder = _earlier_run(arguments, key, locks)
        resuming = folder is not None
        folder = folder or new_run(arguments.save_dir, arguments.name, "adapted", locks)
        _announce(arguments, count)
        teacher_name = with_newest(arguments.teacher, arguments.save_dir)
        teacher = adapt.fast_teacher(teacher_name, processes.device)
        log.info("1 of 3: writing %d questions", count)
        questions = adapt.questions_about(chunks, arguments.generator, count, arguments.seed)
        log.info("2 of 3: labelling them, in %s", questions.parent)
        data = adapt.labelled(questions, teacher)
        log.info("3 of 3: fine-tuning")
        if resuming:
            run = start.resume(start.resumable(folder, {}), data, processes)
        else:
            given = {"seed": arguments.seed, **(adapt.RECIPE if student.model.embeds_words else {})}
            run = start.fine_tune(data, "classic", given, processes, init)
            assert data.files
            run.origin = {"data": str(data.files[0].parent.resolve()), "preset": "classic"}
            run.origin |= {"given": given, "init": arguments.init, "adapt": key}
        if signal := run.train(folder):
            log.warning("Stopped and saved; the same command goes on from here")
            return 128 + signal

    asked = sum(golds is not None for golds in data.dev_answers)
    command = ["bidaf", "ask", "QUESTION", "PATH", "--checkpoint", str(folder)]
    print(
        f"Agreement with the teacher (F1, on {asked:,} questions about held-out paragraphs): "
        f"{run.history[0]['f1']:.1f} before, {run.best['f1']:.1f} after.\n"
        "That is not accuracy, as the questions are model-written and model-labelled.\n"
        f"Use it with: {printable(shlex.join(command))}"
    )
    return 0


def _earlier_run(arguments: argparse.Namespace, key: str, locks: ExitStack) -> Path | None:
    from bidaf.storage.run_summaries import summary

    named = [arguments.save_dir / arguments.name / "last.pt"] if arguments.name else None
    for last in named or sorted(arguments.save_dir.glob("adapted*/last.pt")):
        if last.exists() and summary(last)[1]["origin"].get("adapt") == key:
            return run_to_resume(arguments.save_dir, last.parent.name, locks)
    return None


def _announce(arguments: argparse.Namespace, count: int) -> None:
    names = [arguments.generator, published_reader(arguments.teacher)]
    remote = [name for name in names if name and not Path(name).exists()]
    if sized := [f"{n} ({_MEGABYTES[n]} MB)" if n in _MEGABYTES else n for n in remote]:
        log.info("The first time, this downloads %s from huggingface.co", " and ".join(sized))
    minutes = math.ceil(count * CPU_SECONDS / min(cores(), MAX_WORKERS) / 60)
    log.info(
        "It takes about %d minutes, or less on a new CPU. Your text stays on this machine", minutes
    )
