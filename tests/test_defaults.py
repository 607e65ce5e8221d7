"""What the default run makes of the data."""

from pathlib import Path

import numpy as np
import pytest
import torch
from exported import assert_exports_match
from scipy.io import wavfile
from scipy.ndimage import gaussian_filter
from toys import problem, raced

from nasx import NasxError
from nasx.pipeline.defaults import defaults_for
from nasx.pipeline.request import Request
from nasx.pipeline.traits import periodic_axes

NOISE = np.random.default_rng(0).standard_normal((40, 1, 16, 24))


def test_defaults_follow_the_data_and_the_budget_and_yield_to_the_user():
    def resolved(shape, **settings):
        posed, request = (
            problem((np.random.default_rng(0).random((400, *shape), np.float32), np.arange(400) % 2)),
            Request.of(None, settings),
        )
        return request.resolve(defaults_for(posed, request.before_the_data(), True, gpu=False))

    short, long, sound = (resolved((1, n)).backbone for n in (40, 1000, 16000))
    assert short.stride == 1 < long.stride and short.stages < long.stages and sound.hop and not long.hop
    assert (
        resolved((1, 40), budget="10s").backbone.growth < short.growth
        and short.width < resolved((1, 40), budget="2h").backbone.width
    )
    assert resolved((1, 1000), **{"backbone.width": 5}).backbone == long.changed(width=5)
    assert [resolved((1, *size)).backbone.stride for size in ((16, 52), (40, 100), (100, 100))] == [1, 2, 3]
    assert short.magnitudes and not short.differences and long.stages == 4
    Path("mine.yaml").write_text("kind: dash\nkernel_sizes: [5]\ndilations: [2]")
    own = resolved(
        (1, 40),
        space="mine.yaml",
        train={"optimizer": {"name": "sgd"}, "augment": {"shift": 0}},
        tune={"values": {"lr": [1, 2]}},
    )
    assert own.space.kernel_sizes == (5,) and own.train.optimizer.weight_decay == 0.01 and own.tune.count == 2
    assert "shift" not in own.race.variants["invariant"]["train"]["augment"]


def test_short_sounds_become_frequency_bands():
    for index, length in enumerate(range(2000, 3600, 100)):
        Path(f"sounds/{index % 2}").mkdir(parents=True, exist_ok=True)
        wavfile.write(f"sounds/{index % 2}/{index}.wav", 8000, np.sin(np.arange(length) * (1 + index % 2), dtype="f4"))
    run = raced("sounds", space="none", search={"steps": None}, train={"steps": 30})
    assert run.record.backbone["hop"] == 64 and run.predict("sounds").tolist() == ["0"] * 8 + ["1"] * 8
    moved, placed = (own["train"]["augment"] for own in run.config.race.variants.values())
    assert moved["stretch"] and "stretch" not in placed
    bands = run.model.network.gaps.train()(torch.ones(50, 49, 7))
    assert 0.1 < (bands == 0).all(2).float().mean() == (bands == 0).float().mean() < 0.3


def test_a_place_in_an_image_is_measured_without_moving_the_image():
    random = np.random.default_rng(0)
    places = random.uniform(6, 22, (200, 2))
    x = np.exp(-np.square(np.mgrid[:28, :28] - places[..., None, None]).sum(1, keepdims=True) / 8)
    run = raced((x, places), space="none", search={"steps": None}, race={"steps": 40}, train={"steps": 60})
    assert run.record.winner == "backbone positional" and run.record.backbone["norm"] == "none"
    assert run.config.race.variants["positional"]["train"]["augment"] == {"shift": 0}
    assert np.abs(run.predict(x) - places).mean() < 0.7


@pytest.mark.parametrize("length", [800, 4200])
def test_long_sequences_of_letters_are_pooled_and_never_become_bands(length):
    x = np.eye(4, dtype=bool)[np.random.default_rng(0).integers(4, size=(16, length))].swapaxes(1, 2)
    run = raced((x, np.arange(16) % 2), race={"finalists": ["derived"]})
    backbone = run.record.backbone
    assert backbone["pool"] > 1 == backbone["stride"] and not backbone["hop"] and run.predict(x).shape == (16,)


def blurred(*modes):
    return gaussian_filter(NOISE, 2, mode=modes, axes=(2, 3))


@pytest.mark.parametrize(
    ("field", "axes"),
    [
        (blurred("wrap", "wrap"), [0, 1]),
        (blurred("reflect", "wrap") + np.arange(16)[:, None], [1]),
        (blurred("reflect", "constant"), []),
        (blurred("reflect", "reflect") + 9 * NOISE[..., :1, :1], []),
        (blurred("wrap", "wrap") * np.sin(np.linspace(0, np.pi, 24)), [0]),
        (NOISE, []),
    ],
    ids=["torus", "channel", "box", "offsets", "fixed ends", "noise"],
)
def test_periodic_axes_are_found_in_the_targets(field, axes):
    assert periodic_axes(problem((NOISE, field))) == axes


def test_a_periodic_field_gets_kernels_that_wrap():
    small = {"coordinates": False, "stages": 2}
    run = raced((NOISE, blurred("wrap", "wrap")), race={"finalists": ["derived"]}, backbone=small)
    assert run.config.race.variants["rolled"]["train"]["augment"]["roll"] == [0, 1]
    x = torch.tensor(NOISE[:3]).float()
    torch.testing.assert_close(run.model(x.roll(6, 3)), run.model(x).roll(6, 3))
    assert_exports_match(run, x.numpy())
    with pytest.raises(NasxError, match="counts axes from 0"):
        raced((NOISE, blurred("wrap", "wrap")), train={"augment": {"roll": [2]}})


def test_each_output_of_a_long_field_sees_most_of_it():
    field = np.random.default_rng(0).standard_normal((8, 1, 4096))
    posed, request = problem((field, field)), Request.of(None, {})
    backbone = request.resolve(defaults_for(posed, request.resolve(), True, gpu=False)).backbone
    x = torch.randn(1, 1, 4096, dtype=torch.double, requires_grad=True)
    backbone.network(posed.task.signature).double()(x)[0, 0, 2048].backward()
    assert x.grad.count_nonzero() > 4000


def test_only_amounts_from_smooth_signals_go_without_normalisation():
    def norm(x, y):
        return defaults_for(problem((x, y)), Request.of(None, {}).resolve(), True, gpu=False)["backbone"].get("norm")

    smooth, noisy, amounts = blurred("wrap", "wrap")[:, :, 0], NOISE[:, :, 0], NOISE[:, 0, 0, 0]
    assert [norm(smooth, amounts), norm(noisy, amounts), norm(smooth, amounts > 0)] == ["none", None, None]


@pytest.mark.parametrize(("samples", "integrals", "differences"), [(40, 1, 0), (40, 2, 2), (600, 1, 2)])
def test_few_samples_get_no_differences_that_are_noise(samples, integrals, differences):
    x = np.random.default_rng(0).standard_normal((samples, 1, 64))
    for _ in range(integrals):
        x = x.cumsum(2)
    posed = problem((x, np.arange(samples) % 2))
    assert defaults_for(posed, Request.of(None, {}).resolve(), True, False)["backbone"]["differences"] == differences


@pytest.mark.parametrize("ragged", [False, True])
def test_few_sequences_are_stretched_if_their_lengths_differ(ragged):
    data = {"x": blurred("wrap", "wrap")[:, :, 0], "y": np.arange(40) % 2}
    posed = problem(data | ({"lengths": 20 + np.arange(40) % 5} if ragged else {}))
    variants = defaults_for(posed, Request.of(None, {}).resolve(), True, gpu=False)["race"]["variants"]
    assert ["stretch" in own["train"]["augment"] for own in variants.values()] == [False, ragged]


def test_a_smooth_signal_is_forecast_by_its_changes():
    x = np.sin(np.arange(40) / 5 + 3 * NOISE[:, :, 0, :1])
    settings = {"task": {"kind": "next_step"}, "space": "none", "search": {"steps": None}, "race": {"steps": 30}}
    run = raced((x, None), train={"steps": 100}, **settings)
    assert run.record.backbone["changes"] and run.record.backbone["dropout"] == 0
    assert np.abs(run.predict(x)[..., :-1] - x[..., 1:]).mean() < np.abs(np.diff(x)).mean() / 3
    assert run.export("forecast.py") < 1e-5
    assert not raced((NOISE[:, 0, :2], None), **settings).record.backbone["changes"]
