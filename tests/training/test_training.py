import json
import shutil
from pathlib import Path

import pytest
import torch
from tensorboard import plugin_util

from bidaf import Reader
from bidaf.config import PRESETS, TrainConfig
from bidaf.model import base
from bidaf.storage.checkpoint import Checkpoint
from bidaf.storage.run_summaries import best_validation
from bidaf.training.parallel import trainers
from bidaf.training.step import Trainer
from bidaf.training.tensorboard_log import table
from bidaf.training.validation import Validator
from tests.helpers import MILL, SMALL, curve, events, flat, small_model, trainer_of, write


@pytest.fixture
def train(home):
    return ["train", "--data", home / "prepared", *SMALL]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.slow
def test_one_step_leaves_a_checkpoint_that_test_finds(cli, train, preset):
    assert cli(*train, "--preset", preset, "--combine", "80/20", "--max-steps", 1).code == 0
    result = cli("test", "sample")
    assert result.code == 0
    assert f"Using checkpoints/{preset}-80-20/best.pt, the newest run (validation F1 " in result.err


@pytest.mark.slow
def test_the_saved_weights_are_the_averaged_ones_that_validation_scored(cli, train, home):
    cli(*train, "--name", "run", "--max-steps", 1, "--learning-rate", 0.1)
    best, last = (Checkpoint.load(Path("checkpoints/run", name)) for name in ("best.pt", "last.pt"))
    assert torch.equal(best.model.output.from_M.weight, last.model.output.from_M.weight)
    assert not torch.equal(
        best.model.output.from_M.weight, last.training["state"]["weights"]["output.from_M.weight"]
    )
    [result] = json.loads(cli("test", home / "questions.json", "--json").out).values()
    assert result["f1"] == best.training["history"][-1]["f1"]


def test_what_tensorboard_shows(checkpoint):
    run = checkpoint.parent
    tags = events(run).Tags()
    assert {"train/examples_per_second", "validation/exact_match"} <= set(tags["scalars"])
    assert "attention/1" in tags["images"]
    assert "predictions/text_summary" in tags["tensors"]
    assert events(run).PluginTagToContent("hparams")
    assert curve(run, "validation/f1")[-1] == (60, 100)
    rates = [rate for _, rate in curve(run, "train/learning_rate")]
    assert rates[0] < rates[10] == rates[30] == pytest.approx(0.02)
    assert rates[45] == pytest.approx(0.01)


def test_users_text_stays_text_in_tensorboard():
    page = plugin_util.markdown_to_safe_html(table(["A"], [["<b>x</b> *y* ![z](u)\n\n# h | `c`"]]))
    assert "<td>&lt;b&gt;x&lt;/b&gt; *y* ![z](u)  # h | `c`</td>" in page


@pytest.mark.slow
def test_a_name_is_never_reused(cli, refused, train):
    for _ in range(2):
        cli(*train, "--max-steps", 1)
    assert sorted(p.name for p in Path("checkpoints").iterdir()) == [
        "classic-concat",
        "classic-concat-2",
    ]
    assert "--resume" in refused(*train, "--name", "classic-concat")


def test_resume_refuses_other_settings_and_data(cli, refused, home):
    assert "no run to resume" in refused("train", "--resume")
    shutil.copytree(home / "checkpoints", "checkpoints")
    resume = ["train", "--resume", "--data", home / "prepared"]
    assert "--hidden-size 8, which cannot become 9" in refused(*resume, "--hidden-size", 9)
    assert "--preset classic" in refused(*resume, "--preset", "best")
    assert "from step 60 of 60" in cli(*resume, "--max-steps", 60).err
    cli("setup", "--train", "sample", "--vectors", "none")
    assert "not the data" in refused("train", "--resume", "--data", "data/prepared")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--batch-size", 0], "--batch-size must be at least 1"),
        (["--dropout", "nan"], "--dropout must be"),
        (["--epochs", 0], "needs --max-steps"),
        (["--combine", "sum"], "none, 80-20, highway, concat"),
        (["--device", "toaster"], "not available"),
        (["--hidden-size", "big"], "invalid int"),
    ],
)
def test_bad_flags(refused, train, flags, cause):
    assert cause in refused(*train, *flags)
    assert not Path("checkpoints").exists()


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoints(
    refused, train, monkeypatch
):
    train_step = Trainer.train_step

    def learn(self, *arguments):
        if self.step == 2:
            monkeypatch.setattr(base, "span_loss", lambda logits, _: logits.sum() * torch.nan)
        return train_step(self, *arguments)

    monkeypatch.setattr(Trainer, "train_step", learn)
    assert "step 3: the loss is nan" in refused(*train, "--name", "run")
    assert Checkpoint.load(Path("checkpoints/run/last.pt")).training["step"] == 2
    assert Reader.load("checkpoints/run").answer("Who?", MILL).score > 0


@pytest.mark.slow
def test_fine_tuning_keeps_what_was_learned_and_learns_new_words(cli, refused, checkpoint, reader):
    context = "Quokkas eat leaves. Quokkas live on Rottnest, and Rottnest is an island."
    write("q.json", flat(context, "Where do quokkas live?", answers=["Rottnest"]))
    cli("setup", "--train", "q.json", "--dev", "q.json", "--vectors", "none", "--alphabet", "data")
    tune = ["train", "--init", checkpoint]
    assert "cannot become" in refused(*tune, "--hidden-size", 9)

    cli(*tune, "--name", "frozen", "--max-steps", 1, "--learning-rate", 0)
    frozen = Reader.load("checkpoints/frozen")
    assert "quokkas" in set(frozen.vocabulary.words) - set(reader.vocabulary.words)
    for pair in [("Who built the mill?", MILL), ("Where?", context)]:
        assert frozen.answer(*pair) == reader.answer(*pair)

    cli(*tune, "--name", "tuned", "--max-steps", 30, "--learning-rate", 0.02)
    assert (
        Reader.load("checkpoints/tuned").answer("Where do quokkas live?", context).text
        == "Rottnest"
    )


def test_splitting_a_batch_between_workers_leaves_the_gradient_alone(data, monkeypatch):
    found = []
    for workers, tokens in [(1, 1000), (1, 50), (3, 1000)]:
        monkeypatch.setattr(trainers, "worker_count", lambda _, workers=workers: workers)
        monkeypatch.setattr(trainers, "TOKENS_PER_PART", tokens)
        torch.manual_seed(0)
        model = small_model(data.vocabulary, dropout=0)
        trainer, examples = trainer_of(model, data, TrainConfig())
        trainer.train_step(examples)
        assert trainer.suits_threads == (workers > 1)
        found.append([parameter.grad for parameter in model.parameters()])
    torch.testing.assert_close(found[1:], [found[0]] * 2)


def test_a_run_says_which_settings_it_changed_unasked(cli, train):
    said = cli(*train, "--max-steps", 1, "--word-dropout", 0).err
    assert "There are no word vectors, so this run takes --learned-words 8000\n" in said


@pytest.mark.slow
def test_runs_names_a_preset_in_place_of_its_flags(cli, train):
    cli(*train, "--max-steps", 1, "--preset", "laptop")
    cli(*train, "--max-steps", 1, "--seed", 3)
    rows = [" ".join(line.split()) for line in cli("runs").out.splitlines()]
    assert rows[1].startswith("classic-concat classic --seed 3 1/1")
    assert rows[2].startswith("laptop-concat laptop 1/1")


@pytest.mark.slow
def test_validate_every_gives_a_curve_of_the_loss(cli, train):
    cli(*train, "--name", "run", "--max-steps", 7, "--validate-every", 3, "--learning-rate", 0.02)
    steps, losses = zip(*curve("checkpoints/run", "validation/loss"), strict=True)
    assert (steps, losses[2] < losses[0]) == ((3, 6, 7), True)


@pytest.mark.slow
def test_fine_tuning_on_little_takes_enough_steps_and_keeps_a_better_start(cli, checkpoint, home):
    write("wrong.json", flat(answers=["Leeds"]))
    cli("setup", "--train", "wrong.json", "--dev", home / "questions.json", "--vectors", "none")
    result = cli("train", "--init", checkpoint, "--learning-rate", 0.1, "--validate-every", 1000)
    assert all(
        part in result.err for part in ["step 0 of 60,", "too few to tell", "No step matched"]
    )
    assert Reader.load().answer("Who built the mill?", MILL).text == "Ada Finch"


@pytest.mark.parametrize(
    ("flags", "rate"), [([], 5e-4), (["--preset", "best"], 4e-3), (["--learning-rate", 0.1], 0.1)]
)
@pytest.mark.slow
def test_fine_tuning_is_gentle_unless_told_otherwise(cli, checkpoint, home, flags, rate):
    data = ["--data", home / "prepared", "--name", "tuned"]
    cli("train", *data, "--init", checkpoint, "--max-steps", 1, *flags)
    last = Checkpoint.load(Path("checkpoints/tuned/last.pt"))
    assert last.training["config"]["learning_rate"] == rate


@pytest.mark.parametrize("steps", [1, 7])
def test_keep_start_is_the_starts_share_however_long_the_run(data, steps):
    model = small_model(data.vocabulary)
    trainer = Trainer(model, None, TrainConfig(keep_start=0.35), steps)
    start = model.output.from_M.weight.detach().clone()
    torch.nn.init.ones_(model.output.from_M.weight)
    for trainer.step in range(1, steps + 1):
        trainer.update_average()
    torch.testing.assert_close(trainer.average.output.from_M.weight, 0.35 * start + 0.65)


@pytest.mark.parametrize(("flags", "step"), [([], 1), (["--best-by-loss"], 2)])
def test_best_is_by_f1_or_by_loss(cli, train, monkeypatch, flags, step):
    validate, scripted = Validator.__call__, iter([(60.0, 3.0), (50.0, 2.0), (55.0, 2.5)])

    def validation(*arguments):
        f1, loss = next(scripted)
        return validate(*arguments)._replace(figures={"exact_match": 0.0, "f1": f1}, loss=loss)

    monkeypatch.setattr(Validator, "__call__", validation)
    cli(*train, "--name", "run", "--epochs", 3, "--batch-size", 1000, *flags)
    best, last = (Checkpoint.load(Path("checkpoints/run", name)) for name in ("best.pt", "last.pt"))
    assert best.training["step"] == best_validation(last.training)["step"] == step


def test_keep_start_refuses_a_random_start(refused, train):
    assert "--keep-start needs --init" in refused(*train, "--keep-start", 0.35)


def test_idle_flags_warn(cli, train):
    said = cli(
        *train, "--max-steps", 1, "--combine", "none", "--excerpt-tokens", 9, "--teacher-weight", 1
    ).err
    assert all(
        f"{flag} does nothing" in said
        for flag in ["--char-size", "--excerpt-tokens", "--teacher-weight"]
    )


def test_a_repeated_train_flag_adds(cli):
    write("a.json", flat(answers=["Ada"]))
    write("b.json", flat(question="When?", answers=["1840"]))
    assert (
        "2 questions"
        in cli(
            "setup",
            "--train",
            "a.json",
            "--train",
            "b.json",
            "--dev",
            "sample",
            "--vectors",
            "none",
        ).out
    )
