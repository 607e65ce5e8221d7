import numpy as np
import pytest
import torch
from sklearn import metrics
from torch.utils.data import TensorDataset
from toys import KINDS, problem, toy

from nasx import NasxError
from nasx.tasks.losses import mean_loss
from nasx.tasks.metrics import METRICS
from nasx.tasks.outcome import Outcome
from nasx.tasks.predictor import Preprocess

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.standard_normal((200, 2, 16)), np.arange(200) % 4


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
        torch.testing.assert_close(actual.train.everything(), expected.train.everything(), atol=0, rtol=0)


def test_a_test_file_may_hold_other_splits_too():
    assert len(problem((X, Y), {"x": X, "y": Y, "x_test": X[:9], "y_test": Y[:9]}).test) == 9
    with pytest.raises(NasxError, match="both x and x_train"):
        problem({"x": X, "x_train": X, "y": Y})


def test_a_large_set_holds_out_no_more_than_is_needed():
    data = np.zeros((100_000, 2), np.uint8), np.arange(100_000) % 2
    assert len(problem(data).validation) == 10_000 and len(problem(data, validation=0.2).validation) == 20_000


def test_scales_come_from_the_training_part_alone():
    posed = problem((X, X.sum((1, 2))), (1e6 * X, Y + 0.5))
    inputs = Preprocess(posed.task)(posed.train.everything()[0])
    torch.testing.assert_close(inputs.mean((0, 2)), torch.zeros(2))
    torch.testing.assert_close(inputs.std((0, 2), correction=0), torch.ones(2))
    assert abs(posed.train.everything()[1].mean()) < 1e-6 < abs(posed.validation.everything()[1].mean())
    assert posed.task == problem((X, X.sum((1, 2)))).task


def test_validation_is_stratified_and_a_lone_sample_stays_in_training():
    y = np.repeat([0, 1, 2, 3], [139, 40, 20, 1])
    posed = problem((X, y))
    assert posed.validation.everything()[1].flatten().bincount().tolist() == [21, 6, 3]
    assert posed.train.everything()[1].flatten().bincount().tolist() == [118, 34, 17, 1]


@pytest.mark.parametrize("key", ["groups", "subject", "Patient"])
def test_no_group_is_on_both_sides(key):
    groups = np.arange(200) // 10
    x = np.broadcast_to(groups[:, None, None], X.shape)
    posed = problem({"x": x, "y": groups % 2, key: np.char.add("id", groups.astype(str))})
    train, validation = (set(split.samples.x[:, 0, 0].tolist()) for split in (posed.train, posed.validation))
    assert not train & validation and len(validation) == 3
    assert len(posed.validation.everything()[1].unique()) == 2


def test_next_step_targets_are_shifted_and_padding_is_left_out():
    x = np.tile(np.arange(6.0), (8, 1)) + np.arange(8)[:, None]
    posed = problem({"x": x, "x_val": x[:2, :5], "lengths_val": [5, 3]}, kind="next_step")
    expected = torch.tensor([[1, 2, 3, 4, np.nan], [2, 3, np.nan, np.nan, np.nan]], dtype=torch.double)
    torch.testing.assert_close(posed.task.true_values(posed.validation.samples)[:, 0], expected, equal_nan=True)
    x, y = posed.whole.everything()
    assert x.shape == (10, 6) and int((~y.isnan()).sum()) == 8 * 5 + 4 + 2
    assert mean_loss(posed.task, y.nan_to_num(99), y) == 0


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
        (([X[0], X[1, 1:, 1:]], [0, 1]), {}, "differ in shape"),
        ((np.zeros((200, 500, 12)), Y), {}, "task.channels=last"),
        ((X, Y), {"also": ["accuracy_by_group"]}, "needs a group"),
        ((X, Y), {"positive_weight": 2}, "several labels"),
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


@pytest.mark.parametrize("digits", [1, 9], ids=["ties", "no ties"])
def test_multilabel_metrics_agree_with_scikit_learn(digits):
    predicted = RANDOM.uniform(0.1, 0.9, (200, 3)).round(digits)
    y = (RANDOM.random((200, 3)) < predicted).astype(float)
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


@pytest.mark.parametrize(
    ("x", "channels"),
    [
        (np.ones((200, 12, 20, 3), np.uint8), "last"),
        (np.ones((200, 16, 16, 4)), "last"),
        (np.ones((200, 30, 1)), "last"),
        (np.ones((200, 3, 16, 16)), "first"),
        (np.ones((200, 57, 8, 8)), "first"),
    ],
)
def test_channels_are_found_where_their_place_is_certain(x, channels):
    assert problem((x, Y)).task.input_channels == channels


def test_repeated_test_rows_and_classes_too_small_to_split_are_reported():
    y = np.where(np.arange(200) == 9, 7, Y)
    repeated, small = problem((X, y), (np.concatenate([X[:3], -X[:5]]).astype(np.float32), Y[:8])).notes
    assert repeated.startswith("3 of the 8 test samples") and small.endswith(": 7.")


def test_each_position_can_be_scaled_by_itself():
    x = X * np.arange(1, 17) + np.arange(16)
    posed = problem((x, 2 * x), input_scaling="position", target_scaling="position")
    raw, y = posed.train.everything()
    for values in (Preprocess(posed.task)(raw), y):
        torch.testing.assert_close(values.mean(0), torch.zeros(2, 16))
        torch.testing.assert_close(values.std(0, correction=0), torch.ones(2, 16), atol=0.02, rtol=0)


def test_losses_by_hand():
    outputs, y = torch.randn(6, 16), torch.rand(6, 16).round()
    task = problem((X, X[:, 0] > 0), kind="multilabel", positive_weight=4).task
    expected = torch.nn.functional.binary_cross_entropy_with_logits(outputs, y, pos_weight=torch.tensor(4.0))
    torch.testing.assert_close(mean_loss(task, outputs, y), expected)
    task = problem((X, X[:, 0]), kind="regression", loss="log_cosh").task
    torch.testing.assert_close(mean_loss(task, outputs, y), (outputs - y).cosh().log().mean())


def test_an_ignored_label_is_no_class_and_costs_nothing():
    y = np.where(X[:, 0] > 1, 255, X[:, 1] > 0)
    posed = problem((X, y), ignore=255)
    targets = posed.whole.everything()[1]
    assert posed.task.labels == (0, 1) and ((targets[:, 0] == -1).numpy() == (y == 255)).all()


def test_ranks_and_perplexity_agree_with_scikit_learn():
    predicted, y = RANDOM.dirichlet([1] * 9, 200), RANDOM.integers(0, 9, 200)
    outcome = Outcome(predicted, y[:, None], "categorical")
    assert METRICS["top5_accuracy"].compute(outcome) == metrics.top_k_accuracy_score(y, predicted, k=5)
    assert METRICS["perplexity"].compute(outcome) == pytest.approx(np.exp(metrics.log_loss(y, predicted)))


def test_metrics_by_group_by_hand():
    groups, true = np.array(list("aaabbcc")), np.array([0, 0, 0, 1, 1, 1, 1])
    # The votes are 0, then 1 and 0, as each tie goes to the class seen first.
    outcome = Outcome(np.eye(2)[[1, 0, 0, 1, 0, 0, 1]], true[:, None], "categorical", groups)
    assert METRICS["accuracy_by_group"].compute(outcome) == pytest.approx(2 / 3)
    assert METRICS["macro_f1_by_group"].compute(outcome) == pytest.approx(
        metrics.f1_score([0, 1, 1], [0, 1, 0], average="macro")
    )
    # By mean logit the order is a, c, b; by mean probability a would be last.
    logits = np.array([[20.0], [-1], [-1], [0.5], [0.5], [1], [1]])
    outcome = Outcome(1 / (1 + np.exp(-logits)), true[:, None].astype(float), "binary", groups)
    assert METRICS["average_precision_by_group"].compute(outcome) == pytest.approx((1 / 2 + 2 / 3) / 2)


def test_mae8_by_hand():
    true, predicted = np.full((2, 2, 64, 64), 20.0)
    true[0, 60:] = true[0, :, 60:] = true[1] = np.nan
    for (i, j), distance, upper, lower in [
        ((1, 40), 6, 8, 12),
        ((30, 54), 8, -5, 0),
        ((2, 25), 4, 9, 9),
        ((3, 50), 8.5, 1, 1),
    ]:
        true[0, i, j], predicted[0, i, j], predicted[0, j, i] = distance, upper, lower
    tiles = (v.reshape(2, 4, 16, 4, 16).swapaxes(2, 3).reshape(32, 1, 16, 16) for v in (predicted, true))
    outcome = Outcome(*tiles, "continuous")
    assert METRICS["mae8"].compute(outcome) == pytest.approx((4 + 7.99) / 2)
    assert METRICS["mae8_published"].compute(outcome) == pytest.approx((5 + 7.99) / 2)


def test_cosmics_published_metrics_by_hand():
    true, hit = np.array([[[1, 1, 1, 1, 0, 0, -1]]]), np.array([0.9, 0.7, 0.55, 0.1, 0.8, 0.2, 0.9])
    outcome = Outcome(np.stack([1 - hit, hit])[None], true, "categorical")
    expected = metrics.roc_auc_score([1, 1, 1, 1, 0, 0, 0], [1, 1, 0, 0, 1, 0, 0])
    assert METRICS["auroc_thresholded"].compute(outcome) == pytest.approx(expected)
    assert METRICS["false_negative_rate_by_batch"].compute(outcome) == 1 / 4
    assert METRICS["auroc"].compute(outcome) == pytest.approx(metrics.roc_auc_score(true[0, 0, :6], hit[:6]))


def test_means_of_batches_agree_with_scikit_learn():
    predicted, y = RANDOM.random((600, 2)), RANDOM.integers(0, 2, (600, 2)).astype(float)
    batches = np.split(np.random.default_rng(0).permutation(600), [512])
    expected = np.mean([metrics.roc_auc_score(y[rows], predicted[rows]) for rows in batches])
    assert METRICS["auroc_by_batch"].compute(Outcome(predicted, y, "binary")) == pytest.approx(expected)
    true, chosen = RANDOM.integers(0, 4, (2, 40))
    expected = metrics.f1_score(true, chosen, average="macro", sample_weight=np.array([6, 1, 2, 20])[true])
    assert METRICS["ecg_f1_by_batch"].compute(
        Outcome(np.eye(4)[chosen], true[:, None], "categorical")
    ) == pytest.approx(expected)
