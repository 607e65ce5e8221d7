"""Independent trainings shared out among the processes of a team, through a queue in Optuna's storage."""

from collections.abc import Callable, Mapping
from pathlib import Path

import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from nasx.core.errors import NasxError
from nasx.pipeline.folder import Trial
from nasx.stages.tune import quiet_optuna
from nasx.training.team import Team


def spread(team: Team, folder: Path, jobs: Mapping[str, Callable[[], Trial]]) -> dict[str, Trial]:
    """Each process takes the next waiting job, until none is left. Jobs that an earlier command finished are kept."""
    path = folder / "trials.log"
    team.from_leader(lambda: _enqueue(path, list(jobs)))
    if not all(team.gathered(path.exists())):
        raise NasxError(f"Tuning on several machines needs {folder} on a file system that all of them share.")
    with quiet_optuna():
        study = _study(path)
        while (name := (trial := study.ask()).user_attrs.get("job")) is not None:
            trial.set_user_attr("result", jobs[name]().model_dump(mode="json"))
            study.tell(trial, 0)
        team.gathered(None)
    results = team.from_leader(lambda: _results(_study(path)))
    return {name: results[name] for name in jobs}


def _enqueue(path: Path, names: list[str]) -> None:
    # The leader holds the run's lock, so a lock on the queue is one that a killed process left.
    Path(f"{path}.lock").unlink(missing_ok=True)
    if path.exists():
        with path.open("rb+") as file:
            file.truncate(file.read().rfind(b"\n") + 1)
    study = _study(path)
    waiting = {trial.user_attrs.get("job") for trial in study.get_trials(states=[TrialState.WAITING])}
    for name in (name for name in names if name not in waiting | _results(study).keys()):
        study.enqueue_trial({}, user_attrs={"job": name})


def _study(path: Path) -> optuna.Study:
    storage = JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))
    with quiet_optuna():
        return optuna.create_study(storage=storage, study_name="trials", load_if_exists=True)


def _results(study: optuna.Study) -> dict[str, Trial]:
    finished = (trial.user_attrs for trial in study.get_trials(states=[TrialState.COMPLETE]))
    return {own["job"]: Trial.model_validate(own["result"]) for own in finished}
