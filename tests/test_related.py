"""ARUBA, FedEx and feature-map selection."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from opacus.accountants import RDPAccountant
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import FunctionTransformer
from torch import nn
from toys import quick_run, toy, weights

import nasx
from nasx.pipeline import journal
from nasx.pipeline.checkpoints import Checkpoints
from nasx.related import fedex
from nasx.related.aruba import TaskUpdate
from nasx.related.federation import FederationSettings
from nasx.related.privacy import Privacy

RANDOM = np.random.default_rng(0)


def line(*start):
    model = nn.Linear(len(start), 1, bias=False)
    model.weight.data = torch.tensor([start])
    return model


def linear_loss(outputs, y):
    """Its gradient is the input."""
    return outputs.sum()


GRADIENTS = [(torch.tensor([[1.0, 2]]), None), (torch.tensor([[1.0, -2]]), None)]


@pytest.mark.parametrize(
    ("rates", "b", "g"),
    [("coordinates", [[1.5 + 0.5, 1.5]], [[6.0 + 2, 6 + 8]]), ("isotropic", 1.5 + 0.5, 6.0 + 10), ("fixed", 1.0, 4.0)],
)
def test_aruba_is_algorithm_2(rates, b, g):
    aruba = nasx.Aruba(model := line(3.0, 3.0), lr=0.5, zeta=2, rates=rates)
    update = aruba.adapt(model, GRADIENTS, linear_loss)
    assert update.state["weight"].tolist() == [[2, 3]]
    aruba.update([update], step=0.25)
    torch.testing.assert_close([aruba.b["weight"], aruba.g["weight"]], [torch.tensor(b), torch.tensor(g)])
    assert aruba.start["weight"].tolist() == [[2.75, 3]]
    moved = aruba.start["weight"] - aruba.adapt(model, GRADIENTS[:1], linear_loss).state["weight"]
    torch.testing.assert_close(moved, (torch.tensor(b) / torch.tensor(g)).sqrt() * GRADIENTS[0][0])


def test_aruba_plus_plus_and_fedavg_by_hand():
    aruba = nasx.Aruba(model := line(0.0, 0.0), lr=0.5, zeta=2)
    optimizer = aruba.optimizer(model, plus=3)
    for x, _ in GRADIENTS:
        model.weight.grad = x
        optimizer.step()
    torch.testing.assert_close(model.weight.data, torch.tensor([[-0.5 - 7**-0.5, -1 + 2 / 4]]))
    aruba.update([TaskUpdate({"weight": torch.full((1, 2), v)}, optimizer.squares, n) for v, n in ((1.0, 1), (5.0, 3))])
    assert aruba.start["weight"].tolist() == [[4, 4]]


def test_average_regret_falls_as_convex_tasks_grow_more_alike():
    def regret(spread):
        torch.manual_seed(0)
        aruba, losses = nasx.Aruba(model := line(*[0.0] * 5), lr=0.3, zeta=1), []

        def loss(outputs, y):
            losses.append(value := F.l1_loss(outputs, y))
            return value

        for task in range(60):
            # The best weights have no loss, so the regret is the loss.
            best, x = 2 + spread * torch.randn(5, 1), torch.randn(10, 1, 5)
            aruba.update([aruba.adapt(model, zip(x, x @ best, strict=True), loss)], step=(task + 1) ** -0.5)
        return torch.stack(losses).mean().item()

    far, near, same = map(regret, (2, 0.5, 0))
    assert far > 1.5 * near and near > 1.5 * same


def test_private_steps_clip_each_sample_add_noise_and_are_accounted_for():
    def moved(noise):
        aruba, x = nasx.Aruba(model := line(0.0, 0.0), lr=1), torch.tensor([[300.0, 400], [0, 0.5]])
        Privacy(noise=noise).descend(model, aruba.optimizer(model), lambda rows: (x[rows], None), 2, 2, 1, linear_loss)
        return -model.weight.data[0]

    torch.testing.assert_close(moved(1e-9), torch.tensor([0.6, 0.8 + 0.5]) / 2)
    draws = torch.stack([(torch.manual_seed(0), moved(4))[1] for _ in range(400)])
    assert draws.std(0).mean() == pytest.approx(4 / 2, rel=0.2)
    accountant = RDPAccountant()
    for _ in range(30):
        accountant.step(noise_multiplier=1.5, sample_rate=0.1)
    assert Privacy(noise=1.5).epsilon(80, 8, 30) == accountant.get_epsilon(1e-5)


def subjects(count, each=24):
    """A class is a frequency, and each subject has an offset and a gain."""
    y, groups = np.arange(count * each) % 3, np.arange(count).repeat(each)
    waves = np.sin(np.arange(16) * (0.5 + y[:, None]) + RANDOM.uniform(0, 6, (len(y), 1))) + RANDOM.normal(
        0, 0.3, (len(y), 16)
    )
    return (
        (waves * RANDOM.uniform(0.7, 1.4, count)[groups, None] + RANDOM.normal(0, 0.3, count)[groups, None])[:, None],
        y,
        groups,
    )


OLD, NEW = subjects(5), subjects(1, 150)[:2]
FEW = NEW[0][:6], NEW[1][:6]


@pytest.mark.parametrize("space", ["none", "dash"])
def test_a_learned_start_adapts_from_a_few_samples(space):
    prior = nasx.meta(OLD, out="prior", quiet=True, space=space, meta={"rounds": 30}, backbone={"width": 8})
    run = nasx.run(FEW, NEW, quiet=True, start={"run": "prior", "plus": 1})
    assert run.scores["test"]["accuracy"] > 0.9 and run.task.input_scale == prior.task.input_scale
    assert (nasx.load(run.path).predict(NEW[0]) == NEW[1]).mean() == run.scores["test"]["accuracy"]
    if space == "dash":
        before, after = (own.model.network.stem.conv.choice.value for own in (prior, run))
        assert before.std() > 0 and not after.equal(before) and after.sum().item() == pytest.approx(1)
        assert run.export("model.py") < 1e-4


def test_any_run_can_be_adapted_to_other_classes_but_not_to_other_inputs(cli):
    x, y = toy("text labels")[0]
    old = quick_run((x, y), out="old")
    np.savez("new.npz", x=x, y=np.arange(48) % 4)
    assert cli("run", "new.npz", "--from", "old", "--out", "new", "train.steps=1", "train.optimizer.lr=1e-9")[0] == 0
    new = nasx.load("new")
    assert new.architecture == old.architecture and new.labels == [0, 1, 2, 3]
    torch.testing.assert_close(new.model.network.stem.state_dict(), old.model.network.stem.state_dict())
    with pytest.raises(nasx.NasxError, match="cannot be adapted"):
        nasx.run(FEW, start={"run": "old"})


def test_a_private_run_reports_epsilon_and_keeps_no_statistics(cli):
    for n in range(2):
        np.savez(f"site{n}.npz", x=OLD[0][OLD[2] == n], y=OLD[1][OLD[2] == n])
    settings = (
        "meta.privacy.noise=2",
        "meta.rounds=2",
        "meta.tasks=2",
        "meta.steps=3",
        "meta.batch_size=6",
        "meta.outer=fedavg",
    )
    status, printed, _ = cli("meta", "site0.npz", "site1.npz", "--out", "run", *settings)
    record = nasx.load("run").record
    assert status == 0 and "epsilon" in printed and record.learned["epsilon"] == Privacy(noise=2).epsilon(24, 6, 6)
    assert record.task.input_scale.mean == (0,) and not record.task.frequencies and not record.scores
    assert "may be on other data" in cli("meta", "site1.npz", "site0.npz", "--out", "run", *settings)[2]
    assert "not private" in cli("meta", "site0.npz", "site1.npz", "--out", "other", "backbone=wrn", *settings)[2]


@pytest.mark.parametrize("schedule", ["constant", "adaptive", "aggressive"])
def test_fedex_is_algorithm_8(schedule):
    server = fedex.FedEx(
        line(1.0), [{}] * 3, {"log10_lr": 0, "momentum": 0.5, "log10_decay": -1, "discount": 0.5}, schedule
    )
    theta, squares, rounds = np.full(3, 1 / 3), 0, [((0, 2.0), (1, 4.0)), ((2, 1.0), (2, 3.0)), ((0, 1.0), (1, 2.0))]
    for (first, second), baseline in zip(rounds, (0, 3.5, (0.5 * 3.5 + 2.5) / 1.5), strict=True):
        reports = [
            fedex.Report({"weight": torch.tensor([[w]])}, c, n, n, 9.0, loss)
            for (c, loss), n, w in ((first, 1, 0.0), (second, 3, 4.0))
        ]
        server.server_step(reports)
        gradient = np.bincount([first[0], second[0]], [first[1] - baseline, 3 * (second[1] - baseline)], 3) / 4 / theta
        squares += abs(gradient).max() ** 2
        scale = {"constant": 1, "adaptive": squares**0.5, "aggressive": abs(gradient).max()}[schedule]
        theta = softmax(np.log(theta) - math.sqrt(2 * math.log(3)) / scale * gradient).clip(1e-150)
        np.testing.assert_allclose(server.theta, theta, atol=1e-12)
    assert server.scores == {"global": 9, "personalised": 1.75}
    # The weights go 1, 3, 3.9, and then move by 0.81 * (0.5 - 0.9).
    assert server.state["weight"].item() == pytest.approx(3.9 - 0.81 * 0.4)


def test_local_perturbation_and_the_shares_of_the_rounds():
    first, *others = fedex.perturbed(50, 0.25, RANDOM)
    for key, (low, high) in fedex.LOCAL_RANGES.items():
        values = np.array([own[key] for own in others])
        assert low <= values.min() < values.max() <= high and abs(values - first[key]).max() <= (high - low) / 4
    plan = FederationSettings(rounds=130, final_rounds=30).plan()
    assert (
        len(plan) == 130 and sum(arm == 0 for _, arm in plan) == 30 and plan.count((9, 8)) == plan.count((3, 2)) == 10
    )


@pytest.mark.parametrize("objective", ["global", "personalised"])
def test_a_federation_learns_and_resumes(objective, monkeypatch):
    data = {
        f"{key}_{part}": values
        for part in ("train", "test")
        for key, values in zip(("x", "y", "groups"), OLD, strict=True)
    }
    settings = {
        "federation": {"rounds": 45, "final_rounds": 15, "clients": 2, "objective": objective},
        "backbone.width": 8,
    }
    whole, write = nasx.federate(data, out="whole", quiet=True, **settings), Checkpoints.write
    assert whole.scores["test" if objective == "global" else "personalised test"]["accuracy"] > 0.6

    def write_and_stop(checkpoints, state):
        if state["step"] == 30:
            write(checkpoints, state)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(journal, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Checkpoints, "write", write_and_stop)
        nasx.federate(data, out="broken", quiet=True, **settings)
    assert weights(nasx.federate(data, out="broken", quiet=True, **settings)) == weights(whole)


def test_each_round_of_algorithm_25_is_one_fit_and_keeps_the_better_half():
    x, fits = RANDOM.standard_normal((800, 8)), []

    class Counting(Ridge):
        def fit(self, X, y):
            fits.append(X.shape)
            return super().fit(X, y)

    maps = [FunctionTransformer(lambda x, n=n: x[:, [n]]) for n in range(8)]
    search = nasx.FeatureMapSearch(Counting(), maps, scoring="neg_mean_squared_error", random_state=0).fit(
        x, x[:, 5] + 0.1 * x[:, 2]
    )
    assert fits == [(600, 1)] * 3 + [(800, 1)] and [len(scores) for scores in search.scores_] == [8, 4, 2]
    assert set(search.scores_[1]) == {
        n for n, score in search.scores_[0].items() if score > np.median([*search.scores_[0].values()])
    }
    assert search.best_index_ == 5
    with pytest.raises(nasx.NasxError, match="one output width"):
        nasx.FeatureMapSearch(Ridge(), [RBFSampler(n_components=n) for n in (3, 4)]).fit(x, x[:, 0])


def test_the_fast_form_widens_each_round_and_works_on_text():
    words = RANDOM.choice(list("abcdefgh"), (600, 4))
    texts, y = (
        [" ".join([*row, *("not good" if n % 2 else "good not").split()]) for n, row in enumerate(words)],
        np.arange(600) % 2,
    )
    widths = []

    class Counting(RidgeClassifier):
        def fit(self, X, y):
            widths.append(X.shape[1])
            return super().fit(X, y)

    maps = [
        HashingVectorizer(n_features=256, analyzer=kind, ngram_range=(1, n))
        for kind in ("word", "char")
        for n in (1, 2)
    ]
    search = nasx.FeatureMapSearch(Counting(), maps, fast="n_features", random_state=0)
    assert cross_val_score(search, texts, y, cv=2).min() > 0.95 and widths[:3] == [182, 256, 256]
