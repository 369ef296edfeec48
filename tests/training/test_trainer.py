import json
import pickle
import sys

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from safetensors.torch import save_file  # noqa: E402

from meshwright.cli.app import main  # noqa: E402
from meshwright.errors import InputError  # noqa: E402
from meshwright.neural import trainer  # noqa: E402
from meshwright.neural.checkpoint import Card, read_checkpoint  # noqa: E402
from meshwright.neural.layers import Mlp  # noqa: E402
from meshwright.neural.trainer import Run, seeded, train  # noqa: E402

CARD = Card("toy", "shape", {"widths": (1, 16, 1)}, "squares")


def fit(run, before=lambda step, model: None, card=CARD):
    with seeded(run.seed):
        model = Mlp([1, 16, 1])

    def losses(step):
        before(step, model)
        x = torch.randn(32, 1) + step.rng.normal(scale=0.1)
        return {"error": (model(x) - x**2).square().mean()}

    history = train(model, losses, card, run, rate=0.03, validate=lambda: {"at 1": at_one(model)})
    return model, history


def at_one(model):
    return model(torch.ones(1)).item()


def interrupt_at(index):
    def before(step, model):
        if step.index == index:
            raise KeyboardInterrupt

    return before


def test_a_seed_fixes_the_run_and_leaves_the_callers_state_alone():
    state = torch.get_rng_state()
    (first, history), (second, _), (other, _) = (fit(Run(steps=150, seed=s)) for s in (1, 1, 2))
    assert at_one(first) == at_one(second) != at_one(other)
    assert history.figures["at 1"] == at_one(first) == pytest.approx(1, abs=0.3)
    assert torch.equal(state, torch.get_rng_state())


def test_ctrl_c_saves_and_the_resumed_run_ends_as_an_unbroken_one(tmp_path):
    run = Run(steps=40, checkpoint=tmp_path / "toy.safetensors")
    with pytest.raises(KeyboardInterrupt):
        fit(run, interrupt_at(17))
    assert read_checkpoint(run.checkpoint).history.steps == 17
    assert at_one(fit(run, interrupt_at(3))[0]) == at_one(fit(Run(steps=40))[0])


def test_the_clock_ends_the_run():
    ticks = iter(range(1000))
    assert fit(Run(minutes=0.5, clock=lambda: next(ticks)))[1].steps == 30


@pytest.mark.parametrize("value", [np.nan, 1e30])
def test_a_diverged_run_keeps_the_last_good_checkpoint(tmp_path, monkeypatch, value):
    monkeypatch.setattr(trainer, "SECONDS_BETWEEN_CHECKS", 10)
    ticks = iter(range(1000))
    run = Run(steps=99, checkpoint=tmp_path / "toy.safetensors", clock=lambda: next(ticks))

    def spoil(step, model):
        if step.index == 25:
            model.layers[0].weight.data.fill_(value)

    with pytest.raises(FloatingPointError, match=r"diverged at step 25.*last good"):
        fit(run, spoil)
    kept = read_checkpoint(run.checkpoint)
    assert kept.history.steps == 21
    assert all(tensor.abs().max() < 100 for tensor in kept.weights.values())


@pytest.mark.parametrize("card", [Card("other", "shape"), Card("toy", "shape", CARD.config, "b")])
def test_another_runs_checkpoint_is_not_overwritten(tmp_path, card):
    run = Run(steps=2, checkpoint=tmp_path / "toy.safetensors")
    fit(run)
    before = run.checkpoint.read_bytes()
    with pytest.raises(InputError, match=r"toy\.safetensors"):
        fit(run, card=card)
    assert run.checkpoint.read_bytes() == before


class Trap:
    def __reduce__(self):
        return sys.exit, ("unpickled",)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path, good: path.write_bytes(good[:-9]), "damaged"),
        (lambda path, good: path.write_bytes(good[:-1] + bytes([good[-1] ^ 1])), "checksum"),
        (lambda path, good: path.write_bytes(good.replace(b"squares", b"circles")), "checksum"),
        (lambda path, good: path.write_bytes(b""), "not a safetensors"),
        (lambda path, good: path.write_bytes(pickle.dumps(Trap())), "not a safetensors"),
        (lambda path, good: torch.save(Trap(), path), "not a safetensors"),
        (lambda path, good: save_file({"a": torch.ones(1)}, path), "not one of meshwright's"),
        (lambda path, good: save_file({}, path, {"meshwright_format": "2"}), "later meshwright"),
        (lambda path, good: None, "not a method"),
    ],
)
def test_a_damaged_or_foreign_checkpoint_gets_status_2(tmp_path, capsys, spoil, cause):
    path = tmp_path / "toy.safetensors"
    fit(Run(steps=1, checkpoint=path))
    spoil(path, path.read_bytes())
    with pytest.raises(SystemExit) as end:
        main(["predict", str(path), "-o", str(tmp_path / "out.ply")])
    assert end.value.code == 2
    assert cause in capsys.readouterr().err


def test_the_format_is_as_documented(tmp_path):
    fit(Run(steps=1, checkpoint=tmp_path / "toy.safetensors"))
    raw = (tmp_path / "toy.safetensors").read_bytes()
    header = json.loads(raw[8 : 8 + int.from_bytes(raw[:8], "little")])
    assert header["__metadata__"]["meshwright_format"] == "1"
    assert json.loads(header["__metadata__"]["facts"])["card"]["method"] == "toy"
    assert header["weights/layers.0.weight"]["shape"] == [16, 1]
