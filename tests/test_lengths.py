"""Sequences of different lengths."""

from pathlib import Path

import numpy as np
import pytest
import torch
from exported import assert_exports_match
from scipy.io import wavfile
from toys import problem, quick_run

from nasx import NasxError
from nasx.tasks.predictor import Preprocess

RANDOM = np.random.default_rng(0)
SEQUENCES, Y = [RANDOM.standard_normal((2, 5 + n % 16)) + 3 for n in range(48)], np.arange(48) % 2


def padded(sequences, steps, value=np.nan):
    return np.stack([np.pad(own, ((0, 0), (0, steps - own.shape[1])), constant_values=value) for own in sequences])


def test_lists_nan_and_lengths_pose_the_same_problem():
    expected, lengths = problem((SEQUENCES, Y)), [own.shape[1] for own in SEQUENCES]
    assert expected.task.ragged and expected.task.input_shape == (2, 20)
    for source in ((padded(SEQUENCES, 20), Y), {"x": padded(SEQUENCES, 20, 99), "y": Y, "lengths": lengths}):
        actual = problem(source)
        assert actual.task == expected.task
        torch.testing.assert_close(actual.train.everything(), expected.train.everything(), equal_nan=True)
    assert problem(([own.T for own in SEQUENCES], Y)).task.input_channels == "last"


def test_a_short_sequence_is_padded_and_a_long_one_squeezed():
    task = problem((SEQUENCES, Y), length=5, input_scaling="none").task
    ramp = np.arange(9.0)[None].repeat(2, 0)
    fitted = Preprocess(task)(torch.tensor(padded([ramp[:, 1:4], ramp], 11)).float())
    assert fitted[:, 1:].tolist() == [[[1, 2, 3, 0, 0], [1, 1, 1, 0, 0]], [[0, 2, 4, 6, 8], [1, 1, 1, 1, 1]]]


def test_one_far_longer_sequence_does_not_set_the_length():
    posed = problem(([*SEQUENCES[1:], RANDOM.standard_normal((2, 5000))], Y))
    assert posed.task.signature.size == (60,) and "1 of the 48 training sequences are squeezed" in posed.notes[0]
    assert not problem((SEQUENCES, Y)).notes


@pytest.mark.parametrize("scaling", ["channel", "sample"])
def test_a_sequence_is_fitted_alike_however_far_it_is_padded(scaling):
    preprocess = Preprocess(problem((SEQUENCES, Y), input_scaling=scaling).task)
    torch.testing.assert_close(*(preprocess(torch.tensor(padded(SEQUENCES[:9], n)).float()) for n in (13, 40)))


def test_a_long_sound_keeps_its_loudest_stretch_in_training_and_in_every_export():
    sounds = [RANDOM.normal(0, 0.01, (1, length)).astype("f4") for length in (*range(1100, 1400, 20), 9000)]
    sounds[-1][:, 5000:7000] *= 30
    for index, sound in enumerate(sounds):
        Path(f"sounds/{index % 2}").mkdir(parents=True, exist_ok=True)
        wavfile.write(f"sounds/{index % 2}/{index:02}.wav", 8000, sound[0])
    posed = problem("sounds")
    (length,) = posed.task.signature.size
    assert length == 2 * sum(sound.size for sound in sounds) // 16 and "1 of the 16 training sounds" in posed.notes[0]
    start = np.convolve(np.abs(sounds[-1][0]), np.ones(length), "valid").argmax()
    np.testing.assert_array_equal(posed.whole.samples.x[-1], sounds[-1][:, start : start + length])
    assert problem("sounds", length=9000).whole.samples.lengths.max() == 9000

    run = quick_run("sounds", space="none", search={"steps": None}, backbone={"name": "convnet", "hop": 64})
    whole = padded([*sounds[::2], *sounds[1::2]], 9000)
    np.testing.assert_allclose(run.predict_proba("sounds"), run.predict_proba(whole), atol=1e-6)
    assert_exports_match(run, whole)


@pytest.mark.parametrize("space", ["dash", "xd"])
def test_a_prediction_does_not_depend_on_its_batch(space):
    new = [*SEQUENCES[:3], RANDOM.standard_normal((2, 50))]
    run = quick_run((SEQUENCES, Y), (new, Y[:4]), space=space, search={"steps": 3 if space == "dash" else None})
    alone = np.concatenate([run.predict_proba([own]) for own in new])
    for batch in (new, padded(new, 70)):
        np.testing.assert_allclose(run.predict_proba(batch), alone, atol=1e-6)
    if space == "dash":
        assert_exports_match(run, padded(new, 50))


def test_test_data_does_not_decide_that_lengths_differ():
    with pytest.raises(NasxError, match=r"Set task\.length"):
        problem(([own[:, :5] for own in SEQUENCES], Y), (SEQUENCES, Y))
