import json
import runpy
from pathlib import Path

import pytest
import torch

from bidaf.model.embedding import FUSIONS
from bidaf.networks import NETWORKS
from bidaf.training import checks
from tests.helpers import MILL, ROOT, SMALL

ATTENTION, DATA_MAP = ROOT / "examples/self_attention.py", ROOT / "examples/data_map.py"
MINE = """
import torch
from torch import nn
from bidaf.inference.backend import Output
from bidaf.model.embedding import FUSIONS, Fusion
from bidaf.model.network import BiDAF
from bidaf.networks import NETWORKS

class Layer(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner, self.scale = inner, nn.Parameter(torch.ones(1))
        self.unsaved = 1 + torch.rand(1)

    def forward(self, x, text):
        x = self.inner(x, text)
        return {}

class Mine(BiDAF):
    defaults = dict(hidden_size=8, char_size=8, word_size=8, modelling_layers=1)

    def __init__(self, config, vocabulary):
        super().__init__(config, vocabulary)
        self.contextual = Layer(self.contextual)

NETWORKS["mine"] = Mine
"""


@pytest.fixture(autouse=True)
def _as_in_a_new_process():
    kept = NETWORKS.copy(), FUSIONS.copy()
    yield
    for table, before in zip((NETWORKS, FUSIONS), kept, strict=True):
        table.clear()
        table.update(before)


@pytest.mark.slow
def test_a_network_with_a_setting_trains_answers_and_exports(cli, refused, home):
    train = ["train", "--data", home / "prepared", *SMALL, "--include", ATTENTION, "--max-steps", 2]
    assert cli(*train, "--network", "self-attention", "--heads", 4, "--name", "run").code == 0
    assert torch.load("checkpoints/run/best.pt")["config"]["own"] == {"heads": 4}
    assert "--heads means nothing to the bidaf network" in refused(*train, "--heads", 4)
    assert "cannot become 2" in refused(*train, "--resume", "--heads", 2)
    assert cli("export", "newest", "m.onnx", "--include", ATTENTION).code == 0

    del NETWORKS["self-attention"]
    Path("mill.txt").write_text(MILL)
    ask = ["ask", "Who?", "mill.txt", "--checkpoint"]
    assert "needs the network self-attention; pass --include" in refused(*ask, "newest")
    assert cli(*ask, "m.onnx").code == 0
    assert cli(*ask, "newest", "--include", ATTENTION).code == 0


@pytest.mark.slow
def test_a_loss_of_ones_own_sees_each_questions_id(cli, home):
    flags = ["--network", "data-map", "--record", "map.jsonl", "--epochs", 3]
    assert (
        cli("train", "--data", home / "prepared", *SMALL, "--include", DATA_MAP, *flags).code == 0
    )
    seen = [
        pair for line in Path("map.jsonl").read_text().splitlines() for pair in json.loads(line)
    ]
    assert sorted(name for name, _ in seen) == sorted("12345" * 3)
    runpy.run_path(str(DATA_MAP))["plot"]("map.jsonl", "map.png")
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")


def test_a_fault_in_the_file_gets_one_line(refused, home):
    Path("mine.py").write_text("\n1 / 0\n")
    assert "mine.py, line 2: ZeroDivisionError" in refused("test", "--include", "mine.py")
    assert "no such .py file" in refused("train", "--include", "other.py")
    Path("empty.py").write_text("")
    assert "adds nothing" in refused("check", "empty.py")


@pytest.mark.slow
def test_what_cannot_be_exported_gets_one_line(cli, home):
    Path("mine.py").write_text(MINE.format("x + 0 * torch.special.zeta(x + 3, 2).detach()"))
    cli(
        "train", "--data", home / "prepared", "--include=mine.py", "--network=mine", "--max-steps=1"
    )
    result = cli("export", "checkpoints/mine-concat", "m.onnx", "--include", "mine.py")
    assert (result.out, result.err.count("\n"), result.code) == ("", 1, 1)


@pytest.mark.slow
def test_check_passes_the_example(cli):
    result = cli("check", ATTENTION)
    assert (result.code, result.out.count("  ok  ")) == (0, len(checks.CHECKS))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (
            "x * self.scale + x.mean(1, True)",
            "question: padding gets in within the layer `contextual`",
        ),
        ("x", "weight: contextual.scale gets none"),
        ("x * self.scale * self.unsaved", "saving and loading: the logits change"),
        ("x[:, :, 1:]", "shapes: mine.py: RuntimeError"),
        ("x.view(-1, 7)", "shapes: mine.py, line 17: RuntimeError"),
        ("x * self.scale", "by heart: after 10 steps"),
    ],
)
def test_check_names_the_fault(cli, line, fault, monkeypatch):
    monkeypatch.setattr(checks, "MAX_STEPS", 10)
    Path("mine.py").write_text(MINE.format(line))
    result = cli("check", "mine.py")
    assert result.code == 1
    assert fault in result.out


def test_check_keeps_to_one_thread_so_that_a_busy_core_cannot_stall_it(cli, monkeypatch):
    seen, before = [], torch.get_num_threads()
    probe = {"threads": lambda subject: seen.append(torch.get_num_threads())}
    monkeypatch.setattr("bidaf.training.checks.CHECKS", probe)
    Path("same.py").write_text(
        "from bidaf.model.embedding import FUSIONS, Concat\nFUSIONS['same'] = Concat\n"
    )
    assert cli("check", "same.py").code == 0
    assert seen == [1] and torch.get_num_threads() == before
