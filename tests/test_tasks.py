import numpy as np
import pytest
import torch
from sklearn import metrics
from torch.utils.data import TensorDataset
from toys import KINDS, toy

from nasx import NasxError
from nasx.data.settings import TaskSettings
from nasx.data.sources import read_data
from nasx.tasks.metrics import METRICS, Outcome
from nasx.tasks.predictor import Preprocess
from nasx.tasks.problem import pose

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.standard_normal((200, 2, 16)), np.arange(200) % 4


def problem(data, test=None, **settings):
    settings = TaskSettings.parse({key.removeprefix("task."): value for key, value in settings.items()})
    return pose(read_data(data, test, settings), settings, 0)


@pytest.mark.parametrize("name", KINDS)
def test_the_kind_is_inferred(name):
    data, settings = toy(name)
    assert problem(data, **settings).task.kind == KINDS[name]


def test_every_way_of_giving_the_data_poses_the_same_problem():
    np.savez("plain.npz", x=X, y=Y)
    np.savez("cased.npz", X_Train=X.astype(">f8"), Y_Train=Y)
    np.savez("reversed.npz", train_x=np.asfortranarray(X), train_y=Y.astype(np.uint8))
    expected = problem((X, Y))
    dataset = TensorDataset(torch.tensor(X), torch.tensor(Y))
    for source in ("plain.npz", "cased.npz", "reversed.npz", dataset, {"x": X.tolist(), "y": Y.astype(object)}):
        actual = problem(source)
        assert actual.task == expected.task
        assert actual.train.x.equal(expected.train.x) and actual.train.y.equal(expected.train.y)


def test_a_test_file_may_hold_other_splits_too():
    assert len(problem((X, Y), {"x": X, "y": Y, "x_test": X[:9], "y_test": Y[:9]}).test) == 9
    with pytest.raises(NasxError, match="both x and x_train"):
        problem({"x": X, "x_train": X, "y": Y})


def test_a_large_set_holds_out_no_more_than_is_needed():
    data = np.zeros((100_000, 2), np.uint8), np.arange(100_000) % 2
    assert len(problem(data).validation) == 10_000 and len(problem(data, validation=0.2).validation) == 20_000


def test_scales_come_from_the_training_part_alone():
    posed = problem((X, X.sum((1, 2))), (1e6 * X, Y + 0.5))
    inputs = Preprocess(posed.task)(posed.train.x)
    torch.testing.assert_close(inputs.mean((0, 2)), torch.zeros(2))
    torch.testing.assert_close(inputs.std((0, 2), correction=0), torch.ones(2))
    assert abs(posed.train.y.mean()) < 1e-6 < abs(posed.validation.y.mean())
    assert posed.task == problem((X, X.sum((1, 2)))).task


def test_validation_is_stratified_and_a_lone_sample_stays_in_training():
    y = np.repeat([0, 1, 2, 3], [139, 40, 20, 1])
    posed = problem((X, y))
    assert posed.validation.y.flatten().bincount().tolist() == [21, 6, 3]
    assert posed.train.y.flatten().bincount().tolist() == [118, 34, 17, 1]


@pytest.mark.parametrize("key", ["groups", "subject", "Patient"])
def test_no_group_is_on_both_sides(key):
    groups = np.arange(200) // 10
    x = np.broadcast_to(groups[:, None, None], X.shape)
    posed = problem({"x": x, "y": groups % 2, key: np.char.add("id", groups.astype(str))})
    train, validation = (set(split.x[:, 0, 0].tolist()) for split in (posed.train, posed.validation))
    assert not train & validation and len(validation) == 3
    assert len(posed.validation.y.unique()) == 2


def test_next_step_targets_are_shifted_and_padding_is_left_out():
    x = np.tile(np.arange(6.0), (8, 1)) + np.arange(8)[:, None]
    posed = problem({"x": x, "x_val": x[:2, :5], "lengths_val": [5, 3]}, kind="next_step")
    expected = torch.tensor([[1, 2, 3, 4, np.nan], [2, 3, np.nan, np.nan, np.nan]], dtype=torch.double)
    torch.testing.assert_close(posed.validation.truth[:, 0], expected, equal_nan=True)
    both = posed.train_and_validation()
    assert both.x.shape == (10, 6) and int((~both.y.isnan()).sum()) == 8 * 5 + 4 + 2
    assert posed.task.loss_of(both.y.nan_to_num(99), both.y) == 0


def with_nan(array, value=np.nan):
    array = array.astype(float)
    array[7] = value
    return array


@pytest.mark.parametrize(
    ("data", "settings", "cause"),
    [
        ((with_nan(X), Y), {}, "x in the data has NaN in sample 7"),
        ((with_nan(X, np.inf), Y), {}, "infinite"),
        ((X, with_nan(Y)), {}, "y in the data has NaN"),
        ((X, [None, *["a", "b"] * 99, "a"]), {}, "missing values"),
        ((X, Y[1:]), {}, "200 samples but y has 199"),
        ((X, 0 * Y), {}, "only one class, 0"),
        ((X, np.eye(4)[Y]), {}, "one-hot"),
        ((X, np.arange(200) // 2 + 18), {}, "classes or amounts"),
        ((X + 1e9, Y), {}, "Subtract its mean"),
        ((X, np.arange(200) < 1), {"metric": "auroc"}, "auroc is undefined"),
        ((X * 1j, Y), {}, "imaginary"),
        (([X[0], X[1, :, 1:]], [0, 1]), {}, "differ in shape"),
        ((X.transpose(0, 2, 1), Y), {}, "task.channels=last"),
        ((X[:0], Y[:0]), {}, "not empty"),
        ((X, Y), {"metric": "rmse"}, "not a metric for categorical"),
        ((X, Y), {"kind": "dense"}, "needs .samples, outputs, 16."),
        ((X, Y), {"kind": "multilabel"}, "0 or 1"),
        ((X, Y), {"groups": "site"}, "no site"),
        ((X, Y, 0 * Y), {}, "one group"),
        ({"signals": X, "y": Y}, {}, "holds signals, y"),
        ({"x": X}, {}, "no y"),
        ({"x": X, "y": Y, "x_test": X, "y_test": Y + 1}, {}, "label 4"),
        ({"x": X, "y": Y, "x_test": X[..., 1:], "y_test": Y}, {}, r"takes \(samples, 2, 16\)"),
    ],
)
def test_bad_data_is_named(data, settings, cause):
    with pytest.raises(NasxError, match=cause):
        problem(data, **settings)


def test_files_that_are_not_plain_arrays_are_refused(tmp_path):
    np.savez("pickled.npz", x=X, y=Y.astype(object))
    (tmp_path / "text.npz").write_text("1,2,3")
    for name, cause in {"pickled.npz": "Python objects", "text.npz": "numpy.savez", "gone.npz": "no file gone"}.items():
        with pytest.raises(NasxError, match=cause):
            problem(name)


def test_class_metrics_agree_with_scikit_learn():
    predicted = RANDOM.dirichlet([1] * 4, 200)
    y, chosen = RANDOM.integers(0, 4, 200), predicted.argmax(1)
    expected = {
        "accuracy": metrics.accuracy_score(y, chosen),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, chosen),
        "macro_f1": metrics.f1_score(y, chosen, average="macro"),
        "mean_iou": metrics.jaccard_score(y, chosen, average="macro"),
        "auroc": metrics.roc_auc_score(y, predicted, multi_class="ovr"),
        "nll": metrics.log_loss(y, predicted),
    }
    for outcome in (
        Outcome(predicted, y[:, None], "categorical"),
        Outcome(predicted.T[None], y[None, None], "categorical"),
    ):
        assert {name: METRICS[name].compute(outcome) for name in expected} == pytest.approx(expected)


def test_multilabel_metrics_agree_with_scikit_learn():
    predicted, y = RANDOM.random((200, 3)), RANDOM.integers(0, 2, (200, 3)).astype(float)
    expected = {
        "macro_f1": metrics.f1_score(y, predicted > 0.5, average="macro"),
        "auroc": metrics.roc_auc_score(y, predicted),
        "average_precision": metrics.average_precision_score(y, predicted),
        "nll": 3 * metrics.log_loss(y.ravel(), predicted.ravel()),
    }
    assert {name: METRICS[name].compute(Outcome(predicted, y, "binary")) for name in expected} == pytest.approx(
        expected
    )


def test_relative_l2_by_hand():
    true, predicted = np.array([[[3.0, 4, np.nan]], [[0, 2, 0]]]), np.array([[[3.0, 3, 9]], [[0, 1, 0]]])
    assert METRICS["relative_l2"].compute(Outcome(predicted, true, "continuous")) == pytest.approx((1 / 5 + 1 / 2) / 2)
